//! Assembles one tool call from an ACP agent's updates, and reports it and its result once each.

use serde_json::Value;

use super::protocol::{ToolCallStatus, ToolCallUpdate, ToolContent};
use crate::agents::Turn;
use crate::agents::content::Part;
use crate::goal::Activity;
use crate::model::lenient::{self, List, Text, lenient_structs};

#[derive(Clone, Copy, Default, PartialEq)]
enum Phase {
    #[default]
    Unreported,
    Reported,
    Ended,
}

#[derive(Default)]
pub struct ToolCall {
    phase: Phase,
    kind: Option<String>,
    title: Text,
    raw_input: Text,
    raw_output: Value,
    content: List<ToolContent>,
}

lenient_structs! {
    /// The protocol has no field for a command's exit code, but some agents put it here.
    struct RawOutput {
        metadata: Metadata,
    }

    struct Metadata {
        exit: Option<i64>,
    }
}

impl ToolCall {
    /// Replaces the fields that `update` has, and reports the call or its result if that is due.
    pub fn apply(&mut self, update: ToolCallUpdate, turn: &Turn<'_>) {
        if update.kind.is_some() {
            self.kind = update.kind;
        }
        if let Some(title) = update.title {
            self.title = title;
        }
        if let Some(raw_input) = update.raw_input {
            self.raw_input = raw_input;
        }
        if let Some(raw_output) = update.raw_output {
            self.raw_output = raw_output;
        }
        if let Some(content) = update.content {
            self.content = content;
        }
        // A pending call is not reported yet, because its input may still be arriving.
        match update.status {
            Some(ToolCallStatus::InProgress) => self.report(turn),
            Some(status @ (ToolCallStatus::Completed | ToolCallStatus::Failed))
                if !self.has_ended() =>
            {
                self.report(turn);
                turn.report_activity(self.result(status));
                // Only the phase is kept, so that a long turn does not hold every output in memory.
                *self = Self {
                    phase: Phase::Ended,
                    ..Self::default()
                };
            }
            _ => {}
        }
    }

    /// Reports the call, unless that has been done.
    pub fn report(&mut self, turn: &Turn<'_>) {
        if self.phase == Phase::Unreported {
            self.phase = Phase::Reported;
            turn.report_activity(Activity::ToolCall {
                name: self.name().to_owned(),
                input: self.input(),
            });
        }
    }

    pub fn has_ended(&self) -> bool {
        self.phase == Phase::Ended
    }

    pub fn name(&self) -> &str {
        self.kind.as_deref().unwrap_or("other")
    }

    pub fn input(&self) -> String {
        let input = format!("{} {}", self.title, self.raw_input);
        input.trim().to_owned()
    }

    /// A command that failed still has the status `completed`, so the output states its exit code.
    fn result(&self, status: ToolCallStatus) -> Activity {
        let exit_code = self.exit_code();
        let is_completed_command = status == ToolCallStatus::Completed && self.name() == "execute";
        let output = self.output();
        let output = match exit_code {
            None if is_completed_command => format!("{output}\n(exit code unknown)"),
            None | Some(0) => output,
            Some(code) => format!("{output}\n(exit code {code})"),
        };
        let failed = status == ToolCallStatus::Failed || exit_code.is_some_and(|code| code != 0);
        Activity::ToolResult { output, failed }
    }

    fn exit_code(&self) -> Option<i64> {
        if !self.raw_output.is_object() {
            return None;
        }
        lenient::parse::<RawOutput>(&self.raw_output)?.metadata.exit
    }

    fn output(&self) -> String {
        let parts: Vec<String> = self.content.iter().filter_map(describe).collect();
        if parts.is_empty() {
            Text::from(self.raw_output.clone()).0
        } else {
            parts.join("\n")
        }
    }
}

fn describe(part: &ToolContent) -> Option<String> {
    match part.r#type.as_str() {
        "content" => part.content.text().map(str::to_owned),
        "diff" => Some(format!("changed {}", part.path)),
        _ => None,
    }
}
