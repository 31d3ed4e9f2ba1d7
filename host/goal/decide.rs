//! Whether the goal goes on.

use std::time::Duration;

use super::rule::names;
use super::{CheckResult, Ending, Outcome, Progress, Status, Verdict};

/// Turns in a row after which more of the same is not worth paying for.
const MAX_REPEATS: u32 = 3;

#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Continue,
    End(Ending),
}

/// The ending that the standing verdict calls for, if it calls for one.
pub(super) fn final_verdict(progress: &Progress) -> Option<Ending> {
    let ruled = progress.standing_verdict()?;
    if let (Some(denial), false) = (&progress.run.denial, ruled.verdict == Verdict::Met) {
        let what = format!(
            "The worker needs a permission, and nobody was there to give it: {}",
            denial.request
        );
        return Some(Ending::new(
            Outcome::Blocked,
            format!("{what}\n{}", denial.way_out),
        ));
    }
    let outcome = match ruled.verdict {
        Verdict::NotMet => return None,
        Verdict::Met => Outcome::Met,
        Verdict::Impossible => Outcome::Impossible,
        Verdict::Blocked => Outcome::Blocked,
        Verdict::Limit => Outcome::Limit,
    };
    Some(Ending::new(outcome, &ruled.reason))
}

/// Whether to pay for another turn.
pub fn decide(progress: &Progress, elapsed: Duration) -> Decision {
    final_verdict(progress)
        .or_else(|| {
            progress
                .settings
                .limits
                .reached(progress.run.turns, progress.run.usage, elapsed)
        })
        .or_else(|| going_nowhere(progress))
        .map_or(Decision::Continue, Decision::End)
}

fn going_nowhere(
    Progress {
        run,
        checks,
        last_verdict,
        ..
    }: &Progress,
) -> Option<Ending> {
    let way_out = "If a check is wrong, correct it and run `goalpost resume --reload`, or turn it off with `goalpost resume --waive NAME`.";
    let last_reason = last_verdict.as_ref().map_or("", |ruled| &ruled.reason);
    let (outcome, reason) = if run.timed_out_turns >= MAX_REPEATS {
        (
            Outcome::Limit,
            format!("{MAX_REPEATS} turns in a row were stopped by --turn-timeout."),
        )
    } else if run.same_error.turns >= MAX_REPEATS {
        let names = names(checks, |status| status == Status::Error);
        (
            Outcome::Blocked,
            format!("{MAX_REPEATS} turns in a row hit the same check error: {names}. {way_out}"),
        )
    } else if run.same_overruling.turns >= MAX_REPEATS {
        let way_out = if checks.iter().any(CheckResult::blocks) {
            way_out
        } else {
            "Deal with that and run `goalpost resume`, with another --evaluator if this one is at fault."
        };
        let what = format!(
            "{MAX_REPEATS} turns in a row the evaluator said met, and the same results overruled it."
        );
        (Outcome::Blocked, format!("{what} {last_reason} {way_out}"))
    } else if run.idle_turns >= MAX_REPEATS {
        let what = format!(
            "{MAX_REPEATS} turns in a row brought no new file contents, tool call or repeatable check result."
        );
        (
            Outcome::Stalled,
            format!("{what} The last verdict: {last_reason}"),
        )
    } else {
        return None;
    };
    Some(Ending::new(outcome, reason))
}
