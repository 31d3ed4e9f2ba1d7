//! What the [`Judge`](super::Judge) starts from, what it asks its caller to do, and the answers
//! that it takes.

use std::time::Duration;

use super::{EarlierTurns, EvaluatorVerdict, HostVerdict, PlannedCheck, Round};

pub struct JudgePlan {
    /// Waived checks are left out.
    pub checks: Vec<PlannedCheck>,
    pub verdict_source: VerdictSource,
    pub has_reviewer: bool,
    /// How long to wait for pending checks. `None` is no limit.
    pub max_wait: Option<Duration>,
    /// A flag replaced the condition's own turn limit, so the evaluator may not enforce that one.
    pub overrides_condition: bool,
    /// A worker may have left a process running that still writes files.
    pub has_worker: bool,
    /// This is present when the turn seems idle, but may have done work that only a check can see.
    pub earlier: Option<EarlierTurns>,
}

/// Who says whether the condition holds, before that is weighed against the checks.
#[derive(Clone, Debug)]
pub enum VerdictSource {
    Model,
    /// The required checks are the condition.
    Checks,
    /// The verdict is known already, as for a loop that ends on a phrase.
    Given(EvaluatorVerdict),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Wait for `delay`, measure these checks, and answer with [`Input::Measured`].
    Measure {
        checks: Vec<String>,
        delay: Duration,
        purpose: Purpose,
    },
    /// Show the evaluator the judge's results and files, and answer with [`Input::Judged`].
    Evaluate,
    /// Show the reviewer the same, with this verdict, and answer with [`Input::Reviewed`].
    Review(EvaluatorVerdict),
    /// Wait for `delay`, suspend the worker until the next step, and answer with [`Input::Files`].
    Snapshot {
        delay: Duration,
    },
    Done(HostVerdict),
}

/// Why some checks are to be measured.
#[derive(Clone, Debug, PartialEq)]
pub enum Purpose {
    /// They have not run yet.
    First,
    /// They were pending.
    Poll,
    /// These `paths` changed after they began. With `suspend`, the worker is to be suspended
    /// meanwhile, so that any write must be a check command's.
    Recheck { paths: String, suspend: bool },
    /// They did not pass while the worker was suspended, and may need a server that it runs.
    Retry,
    /// They run again to tell progress from noise. These results do not replace the earlier ones.
    Repeat,
}

pub enum Input<F> {
    Measured(Round<F>),
    Judged(EvaluatorVerdict),
    Reviewed(EvaluatorVerdict),
    Files(F),
}
