//! Says which fields hold free text. Only those are masked, so a secret that happens to spell a
//! tag, a name or a status cannot corrupt the journal.

use super::Attempt;
use super::{Activity, CheckResult, Driver, Ending, Event, GoalState, HostVerdict, RunSettings};

pub trait FreeText {
    /// Lets `edit` change each piece of text that came from a user, a worker, a plugin or a model.
    fn edit_text(&mut self, edit: &impl Fn(&mut String));
}

impl FreeText for CheckResult {
    fn edit_text(&mut self, edit: &impl Fn(&mut String)) {
        self.title.iter_mut().for_each(edit);
        edit(&mut self.summary);
        for finding in &mut self.findings {
            edit(&mut finding.message);
            finding.path.iter_mut().for_each(edit);
        }
        if let Some(offer) = &mut self.approval {
            edit(&mut offer.diff);
            offer.paths.iter_mut().for_each(edit);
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

impl FreeText for Attempt {
    fn edit_text(&mut self, edit: &impl Fn(&mut String)) {
        edit(&mut self.reason);
        edit(&mut self.description);
        self.paths.iter_mut().for_each(edit);
    }
}

impl FreeText for RunSettings {
    fn edit_text(&mut self, edit: &impl Fn(&mut String)) {
        if let Driver::Worker(worker) = &mut self.driver {
            edit_after_name(worker, edit);
        }
        edit_after_name(&mut self.evaluator, edit);
        if let Some(reviewer) = &mut self.reviewer {
            edit_after_name(reviewer, edit);
        }
        self.approvals.allowed_tests.iter_mut().for_each(edit);
        for approval in &mut self.approvals.approved {
            edit(&mut approval.summary);
            approval.paths.iter_mut().for_each(edit);
        }
    }
}

/// The first word of `spec` is a name, such as `cmd`. What follows it may be a whole script.
fn edit_after_name(spec: &mut String, edit: &impl Fn(&mut String)) {
    if let Some(end) = spec.find([':', ' ']) {
        let mut rest = spec.split_off(end + 1);
        edit(&mut rest);
        spec.push_str(&rest);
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
            | Self::UsageLimit { text, .. }
            | Self::GoalEnded {
                ending: Ending { reason: text, .. },
                ..
            } => edit(text),
            Self::Drafted {
                requirements,
                config,
            } => {
                requirements
                    .iter_mut()
                    .map(|it| &mut it.text)
                    .for_each(edit);
                edit(config);
            }
            Self::Reviewed(review) => review.unseen.iter_mut().for_each(edit),
            Self::Weighed(attempt) => attempt.edit_text(edit),
            Self::WorkLost(lost) => lost
                .restorable
                .iter_mut()
                .chain(&mut lost.unsaved)
                .for_each(edit),
            Self::BranchSwitched { switch } => {
                if let Some(switch) = switch {
                    edit(&mut switch.from);
                    edit(&mut switch.to);
                }
            }
            Self::PermissionAsked(request) => edit(&mut request.request),
            Self::PermissionDenied { denial, .. } => edit(&mut denial.request),
            Self::FilesChanged(changed) => {
                changed
                    .files
                    .iter_mut()
                    .map(|file| &mut file.path)
                    .chain(&mut changed.ignored)
                    .for_each(edit);
            }
            Self::TurnChanged { paths, .. } => paths.iter_mut().for_each(edit),
            Self::CheckResult { result, .. } => result.edit_text(edit),
            Self::Verdict { verdict, .. } => verdict.edit_text(edit),
            Self::PermissionAnswered { .. }
            | Self::Conversation(_)
            | Self::Bound { .. }
            | Self::Usage(_)
            | Self::TimeSkipped { .. }
            | Self::TurnEnded { .. }
            | Self::Unknown => {}
        }
    }
}

impl FreeText for GoalState {
    /// Edits the fields that a model is shown.
    fn edit_text(&mut self, edit: &impl Fn(&mut String)) {
        let Self {
            progress,
            transcript,
            ..
        } = self;
        edit(&mut progress.condition.0);
        for requirement in &mut progress.requirements {
            edit(&mut requirement.text);
        }
        for result in &mut progress.checks {
            result.edit_text(edit);
        }
        if let Some(verdict) = &mut progress.last_verdict {
            verdict.edit_text(edit);
        }
        for attempt in &mut progress.attempts.undone {
            attempt.edit_text(edit);
        }
        edit(&mut transcript.last_message);
        transcript.new_messages.iter_mut().for_each(edit);
        transcript.earlier_messages.iter_mut().for_each(edit);
        for (_, activity) in &mut transcript.recent {
            let (Activity::Message(text)
            | Activity::ToolCall { input: text, .. }
            | Activity::ToolResult { output: text, .. }) = activity;
            edit(text);
        }
    }
}
