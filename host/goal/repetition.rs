//! Tells progress from noise, in a turn that changed no file.
//!
//! A worker can make progress outside the workspace, such as by draining a queue, and then only a
//! check's result changes. But a result also changes when it holds a clock or a random number. So
//! the check runs again with no work in between, and a change counts only if it is repeated.

use std::collections::HashSet;

use super::{CheckResult, Fingerprint, PlannedCheck, Round, Status};

pub struct EarlierTurns {
    /// The states of the files that the goal has been through.
    pub seen: HashSet<Fingerprint>,
    /// The results of the turn before this one.
    pub results: Vec<CheckResult>,
}

impl EarlierTurns {
    /// The parts of `result` that differ from a turn ago. A check with no command reads only
    /// files, so it has none that count.
    pub(super) fn changed_parts(
        &self,
        check: &PlannedCheck,
        result: &CheckResult,
    ) -> Vec<Fingerprint> {
        if !check.has_commands || result.status == Status::Skipped {
            return Vec::new();
        }
        let before = self
            .results
            .iter()
            .find(|before| before.name == result.name);
        let before = before.map(Fingerprint::of_parts).unwrap_or_default();
        let mut parts = Fingerprint::of_parts(result);
        parts.retain(|part| !before.contains(part));
        parts
    }
}

/// One fingerprint for those of the `changed` parts that `repetition` has too, if there are any.
pub(super) fn confirmed_progress<F>(
    mut changed: Vec<Fingerprint>,
    repetition: &Round<F>,
) -> Option<Fingerprint> {
    let repeated: HashSet<Fingerprint> = repetition
        .results()
        .flat_map(Fingerprint::of_parts)
        .collect();
    changed.retain(|part| repeated.contains(part));
    (!changed.is_empty()).then(|| Fingerprint::of(changed))
}
