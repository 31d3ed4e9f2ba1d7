//! Which fields hold free text. Only those are masked, so no secret can garble a tag, a name or a status.

use super::{Activity, CheckResult, Ending, Event, HostVerdict, Progress, RunSettings};

pub trait FreeText {
    /// Lets `edit` change each piece of text that came from a user, a worker, a plugin or a model.
    fn edit_text(&mut self, edit: &impl Fn(&mut String));
}

impl FreeText for CheckResult {
    fn edit_text(&mut self, edit: &impl Fn(&mut String)) {
        edit(&mut self.summary);
        for finding in &mut self.findings {
            edit(&mut finding.message);
            finding.path.iter_mut().for_each(edit);
        }
    }
}

impl FreeText for HostVerdict {
    fn edit_text(&mut self, edit: &impl Fn(&mut String)) {
        edit(&mut self.reason);
        for part in &mut self.parts {
            edit(&mut part.requirement);
            edit(&mut part.evidence);
        }
    }
}

impl FreeText for RunSettings {
    /// The first word is a name, such as `hook` or `cmd`. What follows it may be a whole script.
    fn edit_text(&mut self, edit: &impl Fn(&mut String)) {
        for spec in [&mut self.worker, &mut self.evaluator] {
            if let Some(end) = spec.find([':', ' ']) {
                let mut rest = spec.split_off(end + 1);
                edit(&mut rest);
                spec.push_str(&rest);
            }
        }
    }
}

impl FreeText for Event {
    fn edit_text(&mut self, edit: &impl Fn(&mut String)) {
        match self {
            Self::GoalStarted {
                condition,
                settings,
                ..
            }
            | Self::GoalResumed {
                condition,
                settings,
                ..
            } => {
                edit(&mut condition.0);
                settings.edit_text(edit);
            }
            Self::TurnStarted { prompt: text, .. }
            | Self::WorkerMessage { text, .. }
            | Self::ToolCall { input: text, .. }
            | Self::ToolResult { output: text, .. }
            | Self::UserMessage { text }
            | Self::Notice { text }
            | Self::GoalEnded {
                ending: Ending { reason: text, .. },
                ..
            } => edit(text),
            Self::PermissionAsked(asking) => edit(&mut asking.request),
            Self::PermissionDenied { denial, .. } => edit(&mut denial.request),
            Self::FilesChanged(changed) => {
                changed
                    .files
                    .iter_mut()
                    .map(|file| &mut file.path)
                    .chain(&mut changed.ignored)
                    .for_each(edit);
            }
            Self::CheckResult { result, .. } => result.edit_text(edit),
            Self::Verdict { ruled, .. } => ruled.edit_text(edit),
            Self::PermissionAnswered { .. }
            | Self::Conversation(_)
            | Self::Bound { .. }
            | Self::Usage(_)
            | Self::TurnEnded { .. }
            | Self::Unknown => {}
        }
    }
}

impl FreeText for Progress {
    /// Covers what a model is shown.
    fn edit_text(&mut self, edit: &impl Fn(&mut String)) {
        edit(&mut self.condition.0);
        edit(&mut self.last_message);
        self.new_messages
            .iter_mut()
            .chain(&mut self.earlier_messages)
            .for_each(edit);
        self.checks
            .iter_mut()
            .for_each(|result| result.edit_text(edit));
        self.last_verdict
            .iter_mut()
            .for_each(|ruled| ruled.edit_text(edit));
        for (_, activity) in &mut self.recent {
            let (Activity::Message(text)
            | Activity::ToolCall { input: text, .. }
            | Activity::ToolResult { output: text, .. }) = activity;
            edit(text);
        }
    }
}
