//! The rules of a goal. Nothing here does I/O or reads a clock.

mod binding;
mod check;
mod condition;
mod decide;
mod event;
mod history;
mod limits;
mod novelty;
mod progress;
#[cfg(test)]
pub mod tests;
mod verdict;

pub use binding::{Binding, HOOK_WORKER};
pub use check::{CheckResult, Finding, Status, all_required_pass};
pub use condition::{Condition, MAX_CHARACTERS};
pub use decide::{Decision, Ruling, decide, rule};
pub use event::{
    Activity, Asking, Changed, ChangedFile, Conversation, Denial, Event, FrozenPlugin, JOURNAL_VERSION, Record, Ruled,
    Terms, TurnEnd, Usage,
};
pub use history::{Course, History, trend};
pub use limits::{LimitChoices, Limits, format_duration};
pub use novelty::Mark;
pub use progress::Progress;
pub use verdict::{Ending, Judgement, Outcome, Part, Verdict};

/// `1 turn`, `2 turns`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    match count.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}
