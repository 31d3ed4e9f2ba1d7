//! The rules of a goal. Nothing here does I/O or reads a clock.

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
mod progress;
mod round;
mod rule;
#[cfg(test)]
pub mod tests;
mod verdict;

pub use binding::{Binding, HOOK_WORKER};
pub use byproducts::Byproducts;
pub use check::{CheckResult, Finding, PlannedCheck, Status, all_required_pass};
pub use condition::{Condition, MAX_CHARACTERS};
pub use decide::{Decision, decide};
pub use event::{
    Activity, Changed, ChangedFile, Conversation, Denial, Event, FrozenPlugin, HostVerdict,
    JOURNAL_VERSION, PermissionRequest, Record, RunSettings, TurnEnd, Usage,
};
pub use fingerprint::Fingerprint;
pub use free_text::FreeText;
pub use history::{CheckHistory, History, trend};
pub use judge::{Arbiter, EarlierTurns, Input, Judge, JudgePlan, Purpose, Step};
pub use limits::{LimitChoices, Limits, format_duration};
pub use progress::Progress;
pub use round::{ChangeKind, FileChange, Files, Observation, Round};
pub use rule::{Ruling, rule};
pub use verdict::{Ending, EvaluatorVerdict, Outcome, Part, Verdict};

/// `1 turn`, `2 turns`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}
