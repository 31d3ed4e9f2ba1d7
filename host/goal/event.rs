//! The journal's events, which are also the lines of `run --json`.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Attempt, BranchSwitch, LostWork};
use super::{
    Binding, ChangeKind, CheckResult, Condition, Ending, HostVerdict, Requirement, Review,
    RunSettings,
};

/// This goes up when an older goalpost would misread a journal. New events and fields do not
/// raise it, because readers skip what they do not know.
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
        /// The checks that the reload changed. Their earlier results measured something else.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        redefined: Vec<String>,
        /// The checks that `--check` has just added.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        added: Vec<String>,
        #[serde(flatten)]
        settings: RunSettings,
    },
    /// The reviewer has divided the condition, and given it these `[checks.*]` tables.
    Drafted {
        requirements: Vec<Requirement>,
        config: String,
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
    /// A message from `say` is being handed to the worker.
    UserMessage {
        text: String,
    },
    /// The worker waits for the user to allow or deny something.
    PermissionAsked(PermissionRequest),
    /// `allowed` is null when nobody answered.
    PermissionAnswered {
        allowed: Option<bool>,
    },
    /// The list of files that differ from the baseline has changed.
    FilesChanged(ChangeSummary),
    /// The turn changed `total` files, of which `paths` are the first few.
    TurnChanged {
        turn: u32,
        total: usize,
        paths: Vec<String>,
    },
    /// The worker was denied something, because nobody was there to ask.
    PermissionDenied {
        turn: u32,
        #[serde(flatten)]
        denial: Denial,
    },
    /// The worker's conversation has begun, or its usage totals have changed.
    Conversation(Conversation),
    /// A hook goal's binding to a conversation was made, updated or removed.
    Bound {
        binding: Option<Binding>,
    },
    /// What the worker or a judging model has just spent.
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
    Reviewed(Review),
    /// Under `--minimize` or `--maximize`, a turn was kept or undone.
    Weighed(Attempt),
    /// The list of the user's files that the worker has destroyed has changed.
    WorkLost(LostWork),
    /// `switch` is null once the checkout is back on the branch that the goal was set on.
    BranchSwitched {
        switch: Option<BranchSwitch>,
    },
    Verdict {
        turn: u32,
        #[serde(flatten)]
        verdict: HostVerdict,
    },
    /// Something that a person watching would want to know, such as a retry.
    Notice {
        text: String,
    },
    /// The worker or a model has reached a usage limit, and is tried again at `until`.
    UsageLimit {
        until: Timestamp,
        text: String,
    },
    /// This much time has just passed that does not count, as when the machine has slept.
    TimeSkipped {
        seconds: f64,
    },
    GoalEnded {
        #[serde(flatten)]
        ending: Ending,
        turns: u32,
        tokens: u64,
        waived: Vec<String>,
    },
    /// An event that a later release wrote.
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    /// The ID by which the agent resumes it.
    pub id: String,
    /// Agents report running totals, so the last ones are kept to work out what is new.
    pub reported: Usage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Denial {
    pub request: String,
    /// A sentence that names the flag which would allow it.
    #[serde(rename = "way_out")]
    pub remedy: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PermissionRequest {
    /// An answer carries this ID, so that a late answer cannot approve the next request.
    pub id: String,
    pub request: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ChangeSummary {
    pub total: usize,
    /// The first few of the `total` files.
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
    /// The user wrote to the agent in this turn, so the turn does not count toward a stall.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub from_user: bool,
}
