//! `--checks-only`: each conversation gets a goal of its own, with no evaluator, which is taken up again at
//! every stop. It is kept apart from the workspace's goal, which it never replaces.

use anyhow::Result;

use super::stop::{self, Heard};
use super::{Call, HookReply, block_on};
use crate::agents::hook::{HookEvent, is_from_user};
use crate::config::Choices;
use crate::engine::{Deadline, Goal, Owner, Ready, Start};
use crate::goal::{Condition, HOOK_WORKER, LimitChoices, Outcome, all_required_pass};
use crate::hint::hinted;
use crate::plan::{Draft, Host, Location, Plan, Selection};
use crate::store::{self, Durability};

const CONDITION: &str = "Every required check passes.";

/// Names the checks and the commit that a baseline was taken for.
const ORIGIN_FILE: &str = "origin";

pub fn location(call: &Call) -> Location {
    call.location.of_conversation(&call.input.session_id)
}

/// A baseline that the checks fail against is kept for `--continue`: a new one would make the damage the norm.
pub fn forget(call: &Call) {
    let goal = location(call).state.current().ok().flatten();
    if call.input.event() == HookEvent::Cleared || !goal.is_some_and(|goal| is_failing(&goal)) {
        call.location
            .state
            .forget_conversation(&call.input.session_id);
    }
}

fn is_failing(goal: &store::GoalDir) -> bool {
    goal.progress()
        .is_ok_and(|progress| !all_required_pass(&progress.checks))
}

pub fn answer(call: &Call) -> Result<HookReply> {
    let location = location(call);
    match call.input.event() {
        HookEvent::Prompt(text) => {
            stop::note_awake(call, &location.state)?;
            // Only a message from the user lets the checks change, so no turn can loosen its own.
            if is_from_user(text) {
                take_baseline(call, &location, false)?;
            }
            Ok(HookReply::Nothing)
        }
        HookEvent::Stop => {
            match location.state.current()? {
                Some(_) => reopen(&location)?,
                None => take_baseline(call, &location, true)?,
            }
            Ok(match stop::hear(call, &location)? {
                Heard::Ended(ending) if ending.outcome == Outcome::Met => HookReply::Nothing,
                Heard::Ended(ending) => HookReply::Tell(format!(
                    "the agent may stop, but the checks have not passed. {}",
                    ending.reason
                )),
                Heard::GoesOn(reply) => reply,
            })
        }
        _ => Ok(HookReply::Nothing),
    }
}

/// Nobody can be asked for trust from inside a hook.
pub fn ensure_guarding(location: &Location, draft: &Draft) -> Result<()> {
    if !draft.checks.iter().any(|check| check.required) {
        return Err(hinted(
            "--checks-only has no required check to run",
            "add one to goalpost.toml",
        ));
    } else if !location.untrusted(&draft.grants)?.is_empty() {
        return Err(hinted(
            "this workspace's checks are not trusted",
            "approve them with `goalpost trust`",
        ));
    }
    Ok(())
}

/// Keeps the baseline that there is, unless the checks have changed, or the commit has while they pass. After work has been done,
/// the last commit is the best baseline left.
fn take_baseline(call: &Call, location: &Location, after_work: bool) -> Result<()> {
    let Some(owner) = Owner::try_take(&location.state)? else {
        return Ok(());
    };
    let host = Host::new(location.clone())?;
    let draft = Draft::resolve(&host, Selection::default())?;
    ensure_guarding(&call.location, &draft)?;
    let head = host.workspace.head()?;
    let checks = store::digest(format!("{:?}", draft.checks).as_bytes());
    let origin = format!("{checks} {head:?}");
    let earlier = location.state.current()?;
    let stands = |goal: &store::GoalDir| {
        let was = std::fs::read_to_string(goal.file(ORIGIN_FILE)).unwrap_or_default();
        was == origin || (was.starts_with(&checks) && is_failing(goal))
    };
    if earlier.as_ref().is_some_and(stands) {
        return Ok(());
    }
    let choices = Choices {
        worker: Some(HOOK_WORKER.to_owned()),
        evaluator: Some("none".to_owned()),
        // Its clock would run while the user is away, and what the agent spends here is the user's own affair.
        limits: LimitChoices {
            max_time: Some(std::time::Duration::ZERO),
            max_tokens: Some(0),
            max_cost: Some(0.0),
            ..LimitChoices::default()
        },
        ..Choices::default()
    };
    let since = (after_work && head.is_some()).then(|| "HEAD".to_owned());
    let plan = Plan::new(&host, Condition::new(CONDITION)?, &draft, choices)?;
    let plan = Plan {
        skip_if_met: true,
        checks_only: true,
        since,
        ..plan
    };
    let begin = Goal::begin(
        &host,
        &owner,
        Ready::new(&host, plan)?,
        Start::Afresh,
        Box::new(|_| {}),
    );
    block_on(Deadline::keep(Some(call.deadline), begin))?;
    earlier.iter().for_each(store::GoalDir::discard);
    let Some(goal) = location.state.current()? else {
        return Ok(());
    };
    store::replace_file(
        &goal.file(ORIGIN_FILE),
        origin.as_bytes(),
        Durability::Unsynced,
    )
}

/// Each run of refused stops has the guards against looping to itself.
fn reopen(location: &Location) -> Result<()> {
    let Some((owner, goal)) = Owner::try_take(&location.state)?.zip(location.state.current()?)
    else {
        return Ok(());
    };
    let progress = goal.progress()?;
    if progress.ending.is_some() {
        owner.record(progress.resumed())?;
    }
    Ok(())
}
