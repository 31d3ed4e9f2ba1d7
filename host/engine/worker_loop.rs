//! The loop of `run`, `resume` and `loop`: prompt the worker, judge its turn, and go again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::on_ctrl_z;
use super::worker_turn::WorkerTurn;
use super::{Approvers, Goal, Stops};
use crate::agents::{Approver, Worker};
use crate::goal::{Decision, Ending, Outcome, TurnEnd};
use crate::hint::explain;
use crate::model::ModelError;
use crate::process::within;

/// Runs until the goal ends, and leaves nothing running.
pub async fn drive(
    mut goal: Goal,
    worker: &mut dyn Worker,
    approvers: &Approvers<'_>,
    stops: &mut Stops,
) -> Ending {
    let limits = goal.plan.limits().clone();
    let approver = |request| approvers.ask(request);
    let reaper = &Arc::clone(&goal.reaper);
    let suspend_worker = || {
        let was_suspended = reaper.is_suspended();
        reaper.suspend();
        move || {
            if !was_suspended {
                reaper.resume();
            }
        }
    };
    let turns = within(limits.max_time, take_turns(&mut goal, worker, &approver));
    let ending = tokio::select! {
        biased;
        ending = stops.next() => ending,
        error = on_ctrl_z(suspend_worker) => Ending::new(Outcome::Error, explain(&error)),
        ended = turns => match ended {
            Some(Ok(ending)) => ending,
            Some(Err(error)) if ModelError::is_usage_limit(&error) => {
                Ending::new(Outcome::Limit, explain(&error))
            }
            Some(Err(error)) => Ending::new(Outcome::Error, explain(&error)),
            None => limits.out_of_time(Duration::MAX).expect("only a limit runs out"),
        },
    };
    if ending.outcome == Outcome::Met {
        // The worker is killed while it is still suspended, so it cannot write on its way out.
        goal.reaper.reap();
    }
    goal.reaper.resume();
    worker.stop().await;
    goal.end(&ending)
}

async fn take_turns(
    goal: &mut Goal,
    worker: &mut dyn Worker,
    approver: Approver<'_>,
) -> Result<Ending> {
    goal.judge.ensure_files_seen(&goal.recorder).await?;
    if let Decision::End(ending) = goal.judge_first_if_due().await? {
        return Ok(ending);
    }
    loop {
        let started = Instant::now();
        let end = take_turn(goal, worker, approver).await?;
        if let Decision::End(ending) = goal.finish_turn(end).await? {
            return Ok(ending);
        }
        if let Some(every) = goal.plan.mode().repeat().and_then(|repeat| repeat.every) {
            tokio::time::sleep(every.saturating_sub(started.elapsed())).await;
        }
    }
}

async fn take_turn(
    goal: &Goal,
    worker: &mut dyn Worker,
    approver: Approver<'_>,
) -> Result<TurnEnd> {
    goal.reaper.resume();
    goal.deliver_messages()?;
    let recap = goal.prompts().recap(&goal.judge.changed_paths());
    let mut prompt = goal.prompts().for_turn(goal.plan.mode().repeat());
    let is_fresh = goal.plan.inputs().choices.fresh;
    if is_fresh {
        prompt.insert_str(0, &recap);
    }
    let number = goal.start_turn(prompt.clone())?;
    let turn = WorkerTurn {
        number,
        prompt,
        recap,
        is_fresh,
        limits: goal.plan.limits(),
        retry_policy: goal.plan.inputs().choices.retry_policy(),
        recorder: &goal.recorder,
        approver,
    };
    turn.run(worker).await
}
