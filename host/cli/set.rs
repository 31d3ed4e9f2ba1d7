//! `set`, and `resume` for a goal that an agent's hook judges.

use anyhow::Result;

use super::args::Set;
use super::run::{self, Resumable};
use super::{terminal, trust};
use crate::config::Choices;
use crate::engine::{Deadline, Goal, Observer, Ready, Start, Stops, block_on};
use crate::goal::{Binding, Condition, Decision, HOOK_WORKER, Outcome, Progress};
use crate::hint::hinted;
use crate::hook::HookAgent;
use crate::plan::{Host, Location, Plan};

/// Who asks for the goal, and what they can do with it.
pub struct Caller {
    /// The conversation that it comes from.
    pub binding: Option<Binding>,
    /// Present inside a hook, which can also hand the agent its first prompt.
    pub deadline: Option<Deadline>,
    pub observer: Observer,
}

pub enum Armed {
    Active { prompt: Option<String> },
    Ended(Outcome),
}

pub fn set(location: &Location, args: Set, json: bool) -> Result<u8> {
    let condition = args
        .goal
        .condition
        .as_deref()
        .map(run::read_condition)
        .transpose()?;
    let observer = run::observer(json, Progress::default());
    let armed = arm(
        location,
        args,
        condition,
        Caller {
            binding: location.calling_conversation(),
            deadline: None,
            observer,
        },
    )?;
    Ok(say_what_is_next(location, &armed))
}

pub fn arm(
    location: &Location,
    Set {
        goal: args,
        judging,
    }: Set,
    condition: Option<Condition>,
    asker: Caller,
) -> Result<Armed> {
    let host = Host::new(location.clone())?;
    let (draft, condition) = run::draft(&host, &args.checks, args.goal, condition)?;
    // The evaluator is chosen as for a worker of the same vendor, if that vendor has one here.
    let choices = Choices::from(judging);
    if choices
        .limits
        .turn_timeout
        .is_some_and(|timeout| !timeout.is_zero())
    {
        return Err(hinted(
            "--turn-timeout cannot hold, because a hook cannot cut a turn short",
            "use --max-time",
        ));
    }
    let plan_for = |worker: &str| {
        Plan::new(
            &host,
            condition.clone(),
            &draft,
            Choices {
                worker: Some(worker.to_owned()),
                ..choices.clone()
            },
        )
    };
    let vendor = asker
        .binding
        .as_ref()
        .map_or(HOOK_WORKER, |binding| &binding.agent);
    let mut plan = plan_for(vendor).or_else(|_| plan_for(HOOK_WORKER))?;
    (plan.choices.worker, plan.skip_if_met) = (Some(HOOK_WORKER.to_owned()), args.skip_if_met);
    args.since
        .as_deref()
        .map(|revision| host.workspace.find_commit(revision))
        .transpose()?;
    let ready = Ready::new(
        &host,
        Plan {
            since: args.since,
            ..plan
        },
    )?;
    trust::ensure(location, &draft.grants, args.checks.trust)?;
    let owner = run::take_over(location, args.replace, asker.binding.as_ref())?;
    terminal::progress("Measuring the baseline…");
    block_on(async {
        let mut stops = Stops::listen(Some(&location.state))?;
        let begin = Deadline::keep(
            asker.deadline,
            Goal::begin(
                &host,
                &owner,
                ready,
                Start::for_flag(args.replace),
                asker.observer,
            ),
        );
        let goal = tokio::select! {
            goal = begin => goal?,
            _ = stops.next() => return Err(hinted("stopped before the goal was set", "nothing was changed")),
        };
        goal.bind(asker.binding)?;
        start(goal, asker.deadline, &mut stops).await
    })
}

/// `moved` takes the goal from the conversation that it was bound to.
pub fn rearm(
    Resumable {
        host,
        owner,
        folder,
        ready,
        reload,
        ..
    }: Resumable,
    moved: bool,
    asker: Caller,
) -> Result<Armed> {
    block_on(async {
        let mut stops = Stops::listen(Some(&host.location.state))?;
        let goal = Goal::resume(&host, &owner, folder, ready, reload, asker.observer)?;
        if moved {
            goal.bind(asker.binding)?;
        }
        start(goal, asker.deadline, &mut stops).await
    })
}

async fn start(mut goal: Goal<'_>, deadline: Option<Deadline>, stops: &mut Stops) -> Result<Armed> {
    Ok(match goal.arm(deadline, stops).await {
        Some(Decision::End(ending)) => Armed::Ended(ending.outcome),
        _ => Armed::Active {
            prompt: deadline.map(|_| goal.prompt_agent()).transpose()?,
        },
    })
}

/// Gives the exit code.
pub fn say_what_is_next(location: &Location, armed: &Armed) -> u8 {
    if let Armed::Ended(outcome) = armed {
        return outcome.exit_code();
    }
    terminal::tell(
        if HookAgent::all()
            .iter()
            .any(|agent| crate::agents::hook::is_installed(&location.root, *agent))
        {
            "\nThe goal is armed. Send a message to an agent started in the workspace's root: each stop is then judged."
        } else {
            "\nThe goal is armed, but no agent's settings here have the hook: run `goalpost hook install AGENT`."
        },
    );
    0
}
