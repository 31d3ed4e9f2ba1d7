//! The rules for changes that only the user can excuse, such as the correction of a wrong test.

use serde::{Deserialize, Serialize};

use super::{CheckResult, Decision, Ending, Outcome, Progress, Status};

/// Says that the user may approve a check's failure, or has done so.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    /// A hash of the check's name, the reasons for its failure, and the content of the files.
    pub fingerprint: String,
    pub approved: bool,
    /// The first of the files that the failure is about.
    pub paths: Vec<String>,
    /// How those files have changed since the baseline. It is empty once it is approved.
    pub diff: String,
}

/// The user's yes to one failure of one check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub check: String,
    pub fingerprint: String,
    /// The summary of the result that the user was shown.
    pub summary: String,
    /// This is empty for a held-out check, because a worker can read a goal's approvals.
    pub paths: Vec<String>,
}

impl Approval {
    /// `None` unless `result` awaits approval.
    pub fn of(result: &CheckResult) -> Option<Self> {
        let mut result = result.clone();
        result.withhold_details();
        let offer = result.open_offer()?.clone();
        Some(Self {
            check: result.name,
            fingerprint: offer.fingerprint,
            summary: result.summary,
            paths: offer.paths,
        })
    }

    /// Whether its check fails, which it would not if it had found what the user was shown.
    fn has_lapsed(&self, results: &[CheckResult]) -> bool {
        results
            .iter()
            .any(|result| result.name == self.check && result.status == Status::Fail)
    }
}

/// All that the user has excused in one goal. No other goal inherits it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Approvals {
    /// The globs of `--allow-tests`.
    pub allowed_tests: Vec<String>,
    /// Each check has at most one.
    pub approved: Vec<Approval>,
}

impl Approvals {
    /// Adds `approval`, in place of an earlier one for the same check.
    pub fn add(&mut self, approval: Approval) {
        self.approved.retain(|old| old.check != approval.check);
        self.approved.push(approval);
    }

    /// Turns a failure into a pass, if it is the very one that the user has approved.
    pub fn apply_to(&self, result: &mut CheckResult) {
        let Some(offer) = &mut result.approval else {
            return;
        };
        let is_for_this = |approval: &Approval| {
            approval.check == result.name && approval.fingerprint == offer.fingerprint
        };
        if result.status == Status::Fail && self.approved.iter().any(is_for_this) {
            offer.approved = true;
            offer.diff.clear();
            result.status = Status::Pass;
            result.summary = format!("approved by the user: {}", result.summary);
        }
    }
}

impl Progress {
    /// The results that `approve` would show. An active, met or cleared goal has none.
    pub fn awaiting_approval(&self) -> Vec<&CheckResult> {
        if self.ending.is_none() || !self.is_unmet() {
            return Vec::new();
        }
        let results = self.checks.iter();
        results.filter(|it| it.open_offer().is_some()).collect()
    }

    /// The same, with those that object in the same words to the same change put together. A drafted
    /// check often repeats a default one.
    pub fn awaiting_by_objection(&self) -> Vec<Vec<&CheckResult>> {
        fn objection(result: &CheckResult) -> impl PartialEq {
            (
                &result.summary,
                &result.findings,
                result.open_offer().map(|offer| &offer.diff),
            )
        }
        let mut groups: Vec<Vec<&CheckResult>> = Vec::new();
        for result in self.awaiting_approval() {
            match groups
                .iter_mut()
                .find(|group| objection(group[0]) == objection(result))
            {
                Some(group) => group.push(result),
                None => groups.push(vec![result]),
            }
        }
        groups
    }

    /// The fingerprints of the failures that the next prompt offers the worker to stand by.
    pub(super) fn offers_to_worker(&self) -> Vec<String> {
        // A loop's checks matter, and reach its prompt, only when the worker says that it is done.
        let mut parts = self.last_verdict.iter().flat_map(|verdict| &verdict.parts);
        if self.settings.is_loop && !parts.any(|part| part.met) {
            return Vec::new();
        }
        let offers = self.checks.iter().filter_map(CheckResult::open_offer);
        offers.map(|offer| offer.fingerprint.clone()).collect()
    }
}

/// Ends the goal if the worker was told of every failure that is left, and has kept its changes.
pub(super) fn ending_by_standing(progress: &Progress) -> Option<Ending> {
    let has_answered = progress.run.turns > 0 && !progress.turn.timed_out;
    let offers = progress.offers_to_worker();
    let was_told = offers.iter().all(|it| progress.told_offers.contains(it));
    // A final check is skipped until the others pass, so it says nothing yet.
    let names: Vec<&str> = progress
        .checks
        .iter()
        .filter(|check| check.blocks() && check.status != Status::Skipped)
        .map(|check| check.name.as_str())
        .collect();
    let all_offer = !offers.is_empty() && offers.len() == names.len();
    (has_answered && all_offer && was_told).then(|| {
        let reason = format!(
            "The worker stands by a change that only you can accept. \
             These checks object to it: {}.",
            names.join(", ")
        );
        Ending::new(Outcome::Blocked, reason)
    })
}

/// How a goal ends when it has been judged again, with no turn, after the user gave `approvals`.
pub fn ending_after_approval(
    progress: &Progress,
    decision: Decision,
    approvals: &[Approval],
) -> Ending {
    let mut ending = match decision {
        Decision::End(ending) => ending,
        Decision::Continue => {
            let reason = progress.last_reason().unwrap_or_default();
            Ending::new(
                Outcome::Blocked,
                format!("The goal is not met yet. {reason}"),
            )
        }
    };
    let lapsed: Vec<&str> = approvals
        .iter()
        .filter(|approval| approval.has_lapsed(&progress.checks))
        .map(|approval| approval.check.as_str())
        .collect();
    if !lapsed.is_empty() {
        ending.reason = format!(
            "Your approval does not cover {}: the files or the findings have changed since what \
             you were shown. {}",
            lapsed.join(", "),
            ending.reason
        );
    }
    ending
}
