//! The journal's events, which are also the lines of `run --json`.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Binding, ChangeKind, CheckResult, Condition, Ending, Fingerprint, Limits, Part, Verdict,
};

/// Raised when an older goalpost would misread a journal. New events and fields do not raise it.
pub const JOURNAL_VERSION: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    #[serde(flatten)]
    pub event: Event,
    pub time: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Event {
    GoalStarted {
        version: u32,
        id: String,
        condition: Condition,
        /// The unfinished goal whose baseline this one goes on from.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        continues: Option<String>,
        #[serde(flatten)]
        settings: RunSettings,
    },
    GoalResumed {
        id: String,
        condition: Condition,
        reloaded: bool,
        /// The checks that the reload has changed, whose earlier results measured something else.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        redefined: Vec<String>,
        #[serde(flatten)]
        settings: RunSettings,
    },
    TurnStarted {
        turn: u32,
        prompt: String,
    },
    WorkerMessage {
        turn: u32,
        text: String,
    },
    ToolCall {
        turn: u32,
        name: String,
        input: String,
    },
    ToolResult {
        turn: u32,
        output: String,
        failed: bool,
    },
    /// From `say`.
    UserMessage {
        text: String,
    },
    /// The worker waits for a person.
    PermissionAsked(PermissionRequest),
    /// `allowed` is null when nobody answered.
    PermissionAnswered {
        allowed: Option<bool>,
    },
    /// What differs from the baseline, whenever that is no longer what was last said.
    FilesChanged(Changed),
    /// The worker was denied something, and no person was asked.
    PermissionDenied {
        turn: u32,
        #[serde(flatten)]
        denial: Denial,
    },
    /// The worker's conversation has begun, or its totals have moved.
    Conversation(Conversation),
    /// A goal that a hook judges has been tied to a conversation, has got further in it, or has been set free.
    Bound {
        binding: Option<Binding>,
    },
    /// What the worker or the evaluator has just spent.
    Usage(Usage),
    TurnEnded {
        turn: u32,
        #[serde(flatten)]
        end: TurnEnd,
    },
    CheckResult {
        turn: u32,
        #[serde(flatten)]
        result: CheckResult,
    },
    Verdict {
        turn: u32,
        #[serde(flatten)]
        ruled: HostVerdict,
    },
    /// Something that a person watching would want to know, such as a retry.
    Notice {
        text: String,
    },
    GoalEnded {
        #[serde(flatten)]
        ending: Ending,
        turns: u32,
        tokens: u64,
        waived: Vec<String>,
    },
    /// Written by a later release.
    #[serde(other)]
    Unknown,
}

/// Who works, who judges, and within what. A `resume` may change these.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunSettings {
    pub worker: String,
    pub evaluator: String,
    pub limits: Limits,
    pub waived: Vec<String>,
    #[serde(default)]
    pub policies: Vec<String>,
    #[serde(default)]
    pub plugins: Vec<FrozenPlugin>,
    pub auto: bool,
    /// It is a `loop`, where a turn that brings nothing new is no stall.
    pub repeats: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    /// The agent's own name for it.
    pub id: String,
    /// The running totals that the agent last gave, so that none of it is counted twice.
    pub reported: Usage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Denial {
    pub request: String,
    /// A sentence that names the flag which would allow it.
    pub way_out: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FrozenPlugin {
    pub name: String,
    pub sha256: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PermissionRequest {
    /// An answer names it, so that a late one is not taken for the next request's.
    pub id: String,
    pub request: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Changed {
    pub total: usize,
    /// The first of them.
    pub files: Vec<ChangedFile>,
    /// New files and folders that an ignore rule keeps from the checks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: String,
    pub change: ChangeKind,
}

/// One thing that a worker said or did.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Activity {
    Message(String),
    ToolCall { name: String, input: String },
    ToolResult { output: String, failed: bool },
}

impl Activity {
    pub fn into_event(self, turn: u32) -> Event {
        match self {
            Self::Message(text) => Event::WorkerMessage { turn, text },
            Self::ToolCall { name, input } => Event::ToolCall { turn, name, input },
            Self::ToolResult { output, failed } => Event::ToolResult {
                turn,
                output,
                failed,
            },
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub tokens: u64,
    /// In US dollars, where it is reported.
    pub cost: f64,
}

impl Usage {
    pub fn tokens(tokens: u64) -> Self {
        Self { tokens, cost: 0.0 }
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        self.tokens = self.tokens.saturating_add(more.tokens);
        self.cost += more.cost;
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TurnEnd {
    pub timed_out: bool,
    /// The user wrote to the agent in this turn, which therefore is no stall.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub from_user: bool,
}

/// A verdict after the rules.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HostVerdict {
    pub verdict: Verdict,
    pub reason: String,
    pub parts: Vec<Part>,
    /// The evaluator said `met`, and the rules did not agree.
    pub overruled: bool,
    /// Stands for the workspace as the worker left it, to tell whether a turn brought anything new.
    pub files: Fingerprint,
    /// Stands for the progress that only the checks saw, as in a queue outside the workspace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub results: Option<Fingerprint>,
}
