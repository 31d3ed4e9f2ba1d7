//! Prints a goal's events, as JSON or as text that a person can follow, live or afterwards.

use jiff::Timestamp;

use crate::goal::{
    Attempt, CheckResult, Condition, Ending, Event, GoalState, History, HostVerdict, Record,
    Requirement, RunSettings, Status, Verdict,
};
use crate::text::terminal::{indented, single_line};
use crate::view::terminal::{BAD, BOLD, DIM, GOOD, UNSURE, paint, print, print_json, wrapped};
use crate::view::wording::{self, Detail, field};
use crate::view::{Output, tool_call};

/// The column at which the text after a label starts.
const INDENT: usize = 10;

pub struct EventPrinter {
    output: Output,
    detail: Detail,
    /// The goal before the event that is being printed.
    so_far: GoalState,
    history: History,
    /// The checks that pass just as they did before. They get one line, before the next that is printed.
    unchanged: Vec<String>,
    /// A request for permission is then shown by the question itself, and not as an event.
    pub asks_at_terminal: bool,
}

impl EventPrinter {
    /// `so_far` is the goal before the first event that this will be shown.
    pub fn new(output: &Output, detail: Detail, so_far: GoalState) -> Self {
        let mut history = History::default();
        for check in &so_far.progress.checks {
            history.add(check);
        }
        Self {
            output: output.clone(),
            detail,
            so_far,
            history,
            unchanged: Vec::new(),
            asks_at_terminal: false,
        }
    }

    pub fn goal(&self) -> &GoalState {
        &self.so_far
    }

    /// Returns false once nobody is reading.
    pub fn show(&mut self, record: &Record) -> bool {
        if self.output.json {
            return matches!(record.event, Event::Unknown) || print_json(record);
        }
        self.history.apply(record);
        let lines = self.lines_with_folded_checks(record);
        self.so_far.apply(record);
        lines.is_empty() || print(&wrapped(&lines.join("\n")))
    }

    fn lines_with_folded_checks(&mut self, Record { event, time }: &Record) -> Vec<String> {
        if let Event::CheckResult { result, .. } = event {
            self.unchanged.retain(|name| *name != result.name);
            let is_same = self.so_far.progress.checks.contains(result);
            if self.detail == Detail::Brief && is_same && result.status == Status::Pass {
                self.unchanged.push(result.name.clone());
                return Vec::new();
            }
            return self.lines(event, *time);
        }
        let mut lines = self.lines(event, *time);
        if !lines.is_empty() && !self.unchanged.is_empty() {
            let names = single_line(&std::mem::take(&mut self.unchanged).join(", "), 2000);
            lines.insert(
                0,
                format!("  {} as before: {names}", paint(GOOD, "pass   ")),
            );
        }
        lines
    }

    /// Turning detail on also repeats the last verdict and the newest turn, in full.
    pub fn toggle_detail(&mut self) {
        if self.detail == Detail::Full {
            self.detail = Detail::Brief;
            print(&paint(DIM, "Detail is off."));
            return;
        }
        self.detail = Detail::Full;
        let GoalState {
            progress,
            transcript,
            ..
        } = &self.so_far;
        let mut lines = vec![paint(DIM, "Detail is on, until the next Ctrl+O.")];
        if let Some(verdict) = &progress.last_verdict {
            lines.extend(self.verdict(verdict));
        }
        for (turn, activity) in &transcript.recent {
            if *turn == progress.turn.number {
                lines.extend(self.lines(&activity.clone().into_event(*turn), Timestamp::now()));
            }
        }
        print(&wrapped(&lines.join("\n")));
    }

    fn lines(&self, event: &Event, time: Timestamp) -> Vec<String> {
        let is_full = self.detail == Detail::Full;
        let labelled = |label: &str, text: &str| {
            let label = paint(DIM, format!("{label:<7}"));
            format!("  {label} {}", self.detail.text(text, INDENT))
        };
        match event {
            Event::GoalStarted {
                id,
                condition,
                settings,
                ..
            } => opening(&format!("goal {id}"), condition, settings),
            Event::GoalResumed {
                id,
                condition,
                reloaded,
                settings,
                ..
            } => {
                let how = if *reloaded {
                    ", with its config reloaded"
                } else {
                    ""
                };
                opening(&format!("goal {id} resumed{how}"), condition, settings)
            }
            Event::Drafted {
                requirements,
                config,
            } => {
                let mut lines = requirement_lines(requirements);
                if is_full && !config.is_empty() {
                    lines.push(labelled("checks", config));
                }
                lines
            }
            Event::Reviewed(review) => vec![format!(
                "  {} {}",
                paint(DIM, "review "),
                indented(&wording::review(review), INDENT)
            )],
            Event::TurnStarted { prompt, .. } => {
                let turn = self.so_far.progress.lifetime_turns() + 1;
                let mut lines = vec![heading(&format!("turn {turn}"))];
                if is_full && !prompt.is_empty() {
                    lines.push(labelled("prompt", prompt.trim_end()));
                }
                lines
            }
            Event::WorkerMessage { text, .. } => vec![labelled("worker", text)],
            Event::UserMessage { text } => vec![String::new(), labelled("you", text)],
            Event::ToolCall { name, input, .. } => {
                let call = if is_full {
                    format!("{name} {input}")
                } else {
                    tool_call::headline(name, input)
                };
                vec![labelled("tool", &call)]
            }
            Event::ToolResult { output, failed, .. } if is_full => {
                vec![labelled(if *failed { "failed" } else { "result" }, output)]
            }
            Event::PermissionAsked(asked) if !self.asks_at_terminal => {
                vec![labelled("asks", &asked.request)]
            }
            Event::PermissionAnswered {
                allowed: Some(allowed),
            } => vec![labelled(
                "you",
                if *allowed { "allowed it" } else { "denied it" },
            )],
            Event::PermissionDenied { denial, .. } => vec![labelled("denied", &denial.request)],
            Event::CheckResult { turn, result } => self.check_result(*turn, result),
            Event::FilesChanged(changed) => self.newly_ignored(&changed.ignored),
            Event::TurnChanged { total, paths, .. } => {
                vec![labelled("changed", &wording::changed_files(*total, paths))]
            }
            Event::Weighed(attempt) => vec![labelled(attempt_label(attempt), &attempt.reason)],
            Event::WorkLost(lost) => lost
                .sentences(&self.so_far.progress.id)
                .iter()
                .map(|text| note(text))
                .collect(),
            Event::BranchSwitched { switch } => {
                switch.iter().map(|it| note(&it.sentence())).collect()
            }
            Event::Verdict { verdict, .. } => self.verdict(verdict),
            Event::Notice { text } | Event::UsageLimit { text, .. } => vec![note(text)],
            Event::GoalEnded { ending, waived, .. } => self.ending(ending, waived, time),
            Event::ToolResult { .. }
            | Event::PermissionAsked(_)
            | Event::PermissionAnswered { allowed: None }
            | Event::Bound { .. }
            | Event::Conversation(_)
            | Event::Usage(_)
            | Event::TimeSkipped { .. }
            | Event::TurnEnded { .. }
            | Event::Unknown => Vec::new(),
        }
    }

    fn newly_ignored(&self, ignored: &[String]) -> Vec<String> {
        let is_new = !ignored.is_empty() && ignored != self.so_far.display.changed.ignored;
        Vec::from_iter(is_new.then(|| note(&wording::ignored(ignored))))
    }

    fn check_result(&self, turn: u32, result: &CheckResult) -> Vec<String> {
        let checks = &self.so_far.progress.checks;
        let mut lines = Vec::new();
        if turn == 0 && checks.is_empty() {
            // A goal that inherits its baseline starts from later results than the baseline's.
            let is_continued = self.so_far.display.continues.is_some();
            lines.push(heading(if is_continued { "start" } else { "baseline" }));
        }
        let earlier = checks.iter().find(|check| check.name == result.name);
        let history = self.history.checks.get(&result.name);
        lines.push(wording::check(result, earlier.zip(history), self.detail));
        lines
    }

    fn verdict(&self, verdict: &HostVerdict) -> Vec<String> {
        let name = match verdict.verdict {
            Verdict::Met => paint(GOOD.bold(), "met"),
            Verdict::NotMet => paint(BAD.bold(), "not met"),
            other => paint(BAD.bold(), other),
        };
        let reason = match self.detail {
            Detail::Brief => single_line(&verdict.reason, 600),
            Detail::Full => indented(&verdict.reason, INDENT),
        };
        let overruled = if verdict.overruled {
            paint(DIM, "  (the evaluator said met)")
        } else if verdict.reviewed {
            paint(DIM, "  (the reviewer)")
        } else {
            String::new()
        };
        let label = paint(DIM, "verdict");
        let mut lines = vec![format!("  {label} {name}: {reason}{overruled}")];
        if self.detail == Detail::Full {
            for part in &verdict.parts {
                let tick = if part.met { "x" } else { " " };
                let text = format!("{}: {}", part.requirement, part.evidence);
                lines.push(format!(
                    "{:INDENT$}[{tick}] {}",
                    "",
                    indented(&text, INDENT + 4)
                ));
            }
        }
        lines
    }

    fn ending(&self, ending: &Ending, waived: &[String], time: Timestamp) -> Vec<String> {
        let progress = &self.so_far.progress;
        let outcome = paint(wording::outcome_style(ending.outcome), ending.outcome);
        let spent = wording::spent_in_all(progress, time);
        let mut lines = vec![
            format!("\n{outcome} ({spent})"),
            format!("  {}", indented(&ending.reason, 2)),
        ];
        if !waived.is_empty() {
            lines.push(format!("  Waived: {}.", indented(&waived.join(", "), 2)));
        }
        for (label, text) in wording::approvals(&progress.settings.approvals) {
            lines.push(format!("  You {label} {}.", indented(&text, 2)));
        }
        let invocation = &self.output.invocation;
        let mut ended = self.so_far.clone();
        ended.progress.ending = Some(ending.clone());
        lines.push(match wording::approval_request(&ended, invocation) {
            Some(request) => format!("\n{request}"),
            None => format!(
                "  {}",
                wording::next_step(ending.outcome, &progress.settings, invocation)
            ),
        });
        lines
    }
}

fn opening(title: &str, condition: &Condition, settings: &RunSettings) -> Vec<String> {
    let mut lines = vec![paint(BOLD, title), field("condition", condition.as_str())];
    lines.extend(wording::settings(settings));
    lines
}

fn requirement_lines(requirements: &[Requirement]) -> Vec<String> {
    let mut lines = vec![heading("requirements")];
    lines.extend(
        requirements
            .iter()
            .map(|it| format!("  - {}", single_line(&it.to_string(), 700))),
    );
    lines
}

fn attempt_label(attempt: &Attempt) -> &'static str {
    match (attempt.kept, attempt.paths.is_empty()) {
        (true, true) => "best",
        (true, false) => "kept",
        (false, true) => "same",
        (false, false) => "undone",
    }
}

fn heading(text: &str) -> String {
    format!("\n{}", paint(BOLD, text))
}

fn note(text: &str) -> String {
    format!("  {} {}", paint(UNSURE, "note   "), indented(text, INDENT))
}
