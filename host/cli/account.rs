//! A goal's events as an account that a person can follow, live or afterwards.

use super::terminal::{BAD, BOLD, DIM, GOOD, UNSURE, paint, print, print_json, wrapped};
use super::wording::{self, Detail, field};
use crate::goal::{Event, History, HostVerdict, Progress, Record, Verdict};
use crate::text::terminal::hanging;

pub struct Account {
    /// `None` prints the events as JSON.
    detail: Option<Detail>,
    so_far: Progress,
    history: History,
    /// A question at this terminal shows the request itself.
    pub asks_here: bool,
}

impl Account {
    /// `so_far` is the goal before the first event that this will be shown.
    pub fn new(json: bool, detail: Detail, so_far: Progress) -> Self {
        let mut history = History::default();
        so_far.checks.iter().for_each(|check| history.add(check));
        Self {
            detail: (!json).then_some(detail),
            so_far,
            history,
            asks_here: false,
        }
    }

    pub fn progress(&self) -> &Progress {
        &self.so_far
    }

    /// False once nobody is reading.
    pub fn show(&mut self, record: &Record) -> bool {
        let is_read = match self.detail {
            None => matches!(record.event, Event::Unknown) || print_json(record),
            Some(detail) => {
                self.history.apply(record);
                let lines = self.lines(record, detail);
                lines.is_empty() || print(&wrapped(&lines.join("\n")))
            }
        };
        self.so_far.apply(record.clone());
        is_read
    }

    /// Turning detail on also shows in full what was last shown in brief.
    pub fn toggle_detail(&mut self) {
        if self.detail.replace(Detail::Brief) == Some(Detail::Full) {
            print(&paint(DIM, "Detail is off."));
            return;
        }
        self.detail = Some(Detail::Full);
        let Progress {
            last_verdict,
            recent,
            turn,
            ..
        } = &self.so_far;
        let mut lines = vec![paint(DIM, "Detail is on, until the next Ctrl+O.")];
        lines.extend(
            last_verdict
                .iter()
                .flat_map(|ruled| verdict(ruled, Detail::Full)),
        );
        for (turn, activity) in recent.iter().filter(|(of, _)| of == turn) {
            let record = Record {
                event: activity.clone().into_event(*turn),
                time: self.so_far.started,
            };
            lines.extend(self.lines(&record, Detail::Full));
        }
        print(&wrapped(&lines.join("\n")));
    }

    fn lines(&self, Record { event, time }: &Record, detail: Detail) -> Vec<String> {
        let heading = |text: &str| format!("\n{}", paint(BOLD, text));
        let said = |label: &str, text: &str| {
            vec![format!(
                "  {} {}",
                paint(DIM, format!("{label:<7}")),
                detail.text(text, 10)
            )]
        };
        match event {
            Event::GoalStarted {
                id,
                condition,
                settings,
                ..
            } => [
                vec![
                    paint(BOLD, format!("goal {id}")),
                    field("condition", condition.as_str()),
                ],
                wording::settings(settings),
            ]
            .concat(),
            Event::GoalResumed {
                id,
                condition,
                reloaded,
                settings,
                ..
            } => {
                let title = format!(
                    "goal {id} resumed{}",
                    if *reloaded {
                        ", with its config reloaded"
                    } else {
                        ""
                    }
                );
                [
                    vec![paint(BOLD, title), field("condition", condition.as_str())],
                    wording::settings(settings),
                ]
                .concat()
            }
            Event::TurnStarted { turn, prompt } => {
                let prompt = if detail == Detail::Full && !prompt.is_empty() {
                    said("prompt", prompt.trim_end())
                } else {
                    Vec::new()
                };
                [vec![heading(&format!("turn {turn}"))], prompt].concat()
            }
            Event::WorkerMessage { text, .. } => said("worker", text),
            Event::UserMessage { text } => [vec![String::new()], said("you", text)].concat(),
            Event::PermissionDenied { denial, .. } => said("denied", &denial.request),
            Event::ToolCall { name, input, .. } => said("tool", &format!("{name} {input}")),
            Event::ToolResult { output, failed, .. } if detail == Detail::Full => {
                said(if *failed { "failed" } else { "result" }, output)
            }
            Event::CheckResult { turn, result } => {
                let earlier = self
                    .so_far
                    .checks
                    .iter()
                    .find(|check| check.name == result.name);
                let first = *turn == 0 && self.so_far.checks.is_empty();
                first
                    .then(|| {
                        heading(if self.so_far.continues.is_some() {
                            "start"
                        } else {
                            "baseline"
                        })
                    })
                    .into_iter()
                    .chain([wording::check(
                        result,
                        earlier.zip(self.history.checks.get(&result.name)),
                        detail,
                    )])
                    .collect()
            }
            Event::Verdict { ruled, .. } => verdict(ruled, detail),
            Event::Notice { text } => vec![format!(
                "  {} {}",
                paint(UNSURE, "note   "),
                hanging(text, 10)
            )],
            Event::GoalEnded {
                ending,
                turns,
                waived,
                ..
            } => {
                let spent =
                    wording::spent(*turns, self.so_far.run.usage, self.so_far.elapsed(*time));
                let mut lines = vec![format!(
                    "\n{} ({spent})",
                    paint(wording::outcome_style(ending.outcome), ending.outcome)
                )];
                lines.push(format!("  {}", hanging(&ending.reason, 2)));
                lines.extend(
                    (!waived.is_empty())
                        .then(|| format!("  Waived: {}.", hanging(&waived.join(", "), 2))),
                );
                lines.push(format!("  {}", wording::next_step(ending.outcome)));
                lines
            }
            Event::PermissionAnswered {
                allowed: Some(allowed),
            } => said("you", if *allowed { "allowed it" } else { "denied it" }),
            Event::PermissionAsked(asking) if !self.asks_here => said("asks", &asking.request),
            Event::FilesChanged(changed)
                if !changed.ignored.is_empty()
                    && changed.ignored != self.so_far.changed.ignored =>
            {
                vec![format!(
                    "  {} {}",
                    paint(UNSURE, "note   "),
                    hanging(&wording::ignored(&changed.ignored), 10)
                )]
            }
            Event::ToolResult { .. }
            | Event::PermissionAsked(_)
            | Event::PermissionAnswered { .. }
            | Event::FilesChanged(_)
            | Event::Bound { .. }
            | Event::Conversation(_)
            | Event::Usage(_)
            | Event::TurnEnded { .. }
            | Event::Unknown => Vec::new(),
        }
    }
}

fn verdict(ruled: &HostVerdict, detail: Detail) -> Vec<String> {
    let style = if ruled.verdict == Verdict::Met {
        GOOD
    } else {
        BAD
    };
    let overruled = if ruled.overruled {
        paint(DIM, "  (the evaluator said met)")
    } else {
        String::new()
    };
    let name = paint(style.bold(), ruled.verdict.to_string().replace('_', " "));
    let mut lines = vec![format!(
        "  {} {name}: {}{overruled}",
        paint(DIM, "verdict"),
        match detail {
            Detail::Brief => crate::text::terminal::short(&ruled.reason, 600),
            Detail::Full => hanging(&ruled.reason, 10),
        }
    )];
    if detail == Detail::Full {
        let part = |part: &crate::goal::Part| {
            format!(
                "          [{}] {}",
                if part.met { "x" } else { " " },
                hanging(&format!("{}: {}", part.requirement, part.evidence), 14)
            )
        };
        lines.extend(ruled.parts.iter().map(part));
    }
    lines
}
