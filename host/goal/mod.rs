//! The rules of a goal. Nothing here does I/O, reads a clock or formats for a terminal.

mod approval;
#[cfg(test)]
mod approval_tests;
mod binding;
mod byproducts;
mod check;
mod condition;
mod decide;
mod event;
mod fingerprint;
mod free_text;
mod freshness;
mod history;
mod judge;
#[cfg(test)]
mod judge_tests;
mod limits;
mod lost_work;
mod objective;
mod progress;
mod repetition;
mod requirement;
mod review;
mod round;
mod rule;
mod settings;
mod stall;
mod state;
mod step;
#[cfg(test)]
pub mod tests;
mod transcript;
mod trends;
mod verdict;

pub use approval::{Approval, Approvals, Offer, ending_after_approval};
pub use binding::Binding;
pub use byproducts::Byproducts;
pub use check::{CheckResult, Finding, PlannedCheck, Status, all_required_pass};
pub use condition::{Condition, MAX_CHARACTERS};
pub use decide::{Decision, decide};
pub use event::{
    Activity, ChangeSummary, ChangedFile, Conversation, Denial, Event, JOURNAL_VERSION,
    PermissionRequest, Record, TurnEnd, Usage,
};
pub use fingerprint::Fingerprint;
pub use free_text::FreeText;
pub use history::{CheckHistory, History, TurnHistory, trend};
pub use judge::Judge;
pub use limits::{LimitChoices, Limits, format_duration};
pub use lost_work::{BranchSwitch, LostWork, first_few};
pub use objective::{Attempt, Attempts, Direction, NOISE_SUFFIX, Objective};
pub use progress::{Phase, Progress};
pub use repetition::EarlierTurns;
pub use requirement::{Requirement, SettledBy, Settlement};
pub use review::{Review, ReviewCost};
pub use round::{ChangeKind, FileChange, Files, Observation, Round};
pub use rule::{by_phrase, find_objection};
pub use settings::{Driver, FrozenPlugin, RunSettings};
pub use state::GoalState;
pub use step::{Input, JudgePlan, Purpose, Step, VerdictSource};
pub use transcript::Transcript;
pub use trends::Trends;
pub use verdict::{Ending, EvaluatorVerdict, HostVerdict, Outcome, Part, Verdict};

/// A number with its noun, as in `1 turn` and `2 turns`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}
