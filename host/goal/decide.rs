//! Whether the goal goes on.

use std::time::Duration;

use super::approval::ending_by_standing;
use super::rule::required_names;
use super::{CheckResult, Ending, Outcome, Progress, Status, Verdict};

/// After this many turns in a row with the same fault, another is not worth paying for.
const MAX_REPEATS: u32 = 3;

const CHECK_HINT: &str = "If a check is wrong, correct it and run `goalpost resume --reload`, or \
    turn it off with `goalpost resume --waive NAME`.";
const EVALUATOR_HINT: &str = "Deal with that and run `goalpost resume`, with another --evaluator \
    if this one is at fault.";

#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Continue,
    End(Ending),
}

/// Whether to pay for another turn.
pub fn decide(progress: &Progress, elapsed: Duration) -> Decision {
    let Progress { settings, run, .. } = progress;
    ending_by_verdict(progress)
        .or_else(|| settings.limits.reached(run.turns, run.usage, elapsed))
        .or_else(|| ending_by_stall(progress))
        .map_or(Decision::Continue, Decision::End)
}

/// The ending that the current verdict calls for, if it calls for one.
pub(super) fn ending_by_verdict(progress: &Progress) -> Option<Ending> {
    let current = progress.current_verdict()?;
    if current.verdict != Verdict::Met
        && let Some(denial) = &progress.stall.denial
    {
        let reason = format!(
            "The worker needs a permission, and nobody was there to give it: {}\n{}",
            denial.request, denial.remedy
        );
        return Some(Ending::new(Outcome::Blocked, reason));
    }
    let outcome = match current.verdict {
        Verdict::NotMet => return ending_by_standing(progress),
        Verdict::Met => Outcome::Met,
        Verdict::Impossible => Outcome::Impossible,
        Verdict::Blocked => Outcome::Blocked,
        Verdict::Limit => Outcome::Limit,
    };
    Some(Ending::new(outcome, &current.reason))
}

fn ending_by_stall(
    Progress {
        stall,
        checks,
        last_verdict,
        ..
    }: &Progress,
) -> Option<Ending> {
    let last_reason = last_verdict.as_ref().map_or("", |verdict| &verdict.reason);
    if stall.review_refusals >= MAX_REPEATS {
        let reason = format!(
            "The reviewer has sent the work back {MAX_REPEATS} times. The last time it said: {last_reason}\n\
             If it is wrong, `goalpost resume --reviewer none` judges the work without it."
        );
        return Some(Ending::new(Outcome::Blocked, reason));
    }
    let (outcome, what) = if stall.timed_out_turns >= MAX_REPEATS {
        (Outcome::Limit, "were stopped by --turn-timeout.".to_owned())
    } else if stall.same_error.turns >= MAX_REPEATS {
        let names = required_names(checks, |status| status == Status::Error);
        let what = format!("hit the same check error: {names}. {CHECK_HINT}");
        (Outcome::Blocked, what)
    } else if stall.same_overruling.turns >= MAX_REPEATS {
        let hint = if checks.iter().any(CheckResult::blocks) {
            CHECK_HINT
        } else {
            EVALUATOR_HINT
        };
        let what = format!(
            "the evaluator said met, and the same results overruled it. {last_reason} {hint}"
        );
        (Outcome::Blocked, what)
    } else if stall.idle_turns >= MAX_REPEATS {
        let what = format!(
            "brought no new file contents, tool call or repeatable check result. \
             The last verdict: {last_reason}"
        );
        (Outcome::Stalled, what)
    } else {
        return None;
    };
    Some(Ending::new(
        outcome,
        format!("{MAX_REPEATS} turns in a row {what}"),
    ))
}
