//! Performs the [`Judge`]'s steps for `goalpost check`, which has no worker, model or journal.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::judge::{recheck_notice, wait};
use crate::checks::{Baseline, Checks, Round};
use crate::goal::{
    Byproducts, CheckResult, HostVerdict, Input, Judge, JudgePlan, PlannedCheck, Purpose, Step,
    VerdictSource,
};
use crate::notice;

/// Judges the workspace by the `planned` checks alone, and does not wait for a pending one.
pub async fn check_once(
    checks: &Checks,
    planned: Vec<PlannedCheck>,
    baseline: &Arc<Baseline>,
    byproducts: Byproducts,
) -> Result<(Vec<CheckResult>, HostVerdict)> {
    let plan = JudgePlan {
        checks: planned,
        verdict_source: VerdictSource::Checks,
        has_reviewer: false,
        max_wait: Some(Duration::ZERO),
        overrides_condition: false,
        has_worker: false,
        earlier: None,
    };
    let started = Instant::now();
    let (mut judge, mut step) = Judge::start(plan, Arc::clone(baseline.files.files()), byproducts);
    loop {
        let input = match step {
            Step::Measure {
                checks: names,
                purpose,
                ..
            } => {
                let _task = match purpose {
                    Purpose::Recheck { paths, .. } => {
                        Some(notice::begin(&recheck_notice(&paths), true))
                    }
                    _ => None,
                };
                let round = checks.round(baseline, &names).await?;
                Input::Measured(Round {
                    is_exclusive: true,
                    ..round
                })
            }
            Step::Snapshot { delay } => {
                wait(delay).await;
                Input::Files(checks.snapshot(baseline).await?)
            }
            Step::Evaluate | Step::Review(_) => bail!("`check` has no model to ask"),
            Step::Done(verdict) => return Ok((judge.results().to_vec(), verdict)),
        };
        step = judge.feed(input, started.elapsed());
    }
}
