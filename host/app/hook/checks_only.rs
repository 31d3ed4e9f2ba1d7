//! `hook --checks-only`: with no goal set, refuse a stop while a required check fails.
//!
//! Each conversation gets a goal of its own for this, with no evaluator, which is resumed at every
//! stop. It is stored apart from the workspace's goal, and never replaces that.

use std::time::Duration;

use anyhow::Result;

use super::stop::{self, Judged};
use super::{HookCall, background};
use crate::agents::hook::{HookEvent, HookReply, is_from_user};
use crate::app::App;
use crate::app::begin::{BaselineChoice, NewGoal};
use crate::app::validate::ValidatedPlan;
use crate::config::Choices;
use crate::engine::{HookDeadline, Owner, block_on};
use crate::evaluator::EvaluatorSpec;
use crate::goal::{Condition, Driver, LimitChoices, Outcome, all_required_pass};
use crate::hint::hinted;
use crate::plan::{ConfiguredChecks, PlanInputs, Selection};
use crate::store::{self, Durability, GoalDir};

const CONDITION: &str = "Every required check passes.";
/// Holds the commit that was checked out when the baseline was taken, and is empty without one.
const COMMIT_FILE: &str = "commit";

#[derive(Clone, Copy, PartialEq)]
enum Timing {
    BeforeWork,
    /// The agent has changed files already, so the last commit is the best baseline left.
    AfterWork,
}

/// Runs `work` with the conversation's own goal in place of the workspace's.
pub(super) fn in_conversation<T>(call: &HookCall<'_>, work: impl FnOnce(&HookCall<'_>) -> T) -> T {
    let location = call.app.location.of_conversation(&call.input.session_id);
    let app = App::new(location, call.app.console);
    work(&HookCall { app: &app, ..*call })
}

/// Deletes the conversation's goal. A closed conversation whose checks fail keeps it, or else a
/// reopened one would take the damaged files for its baseline.
pub(super) fn forget(call: &HookCall<'_>) {
    let session = &call.input.session_id;
    let goal = call
        .state()
        .of_conversation(session)
        .current()
        .ok()
        .flatten();
    if call.input.event() == HookEvent::Cleared || !goal.is_some_and(|goal| is_failing(&goal)) {
        call.state().forget_conversation(session);
    }
}

fn is_failing(goal: &GoalDir) -> bool {
    goal.read_state()
        .is_ok_and(|goal| !all_required_pass(&goal.progress.checks))
}

pub(super) fn answer(call: &HookCall<'_>) -> Result<HookReply> {
    in_conversation(call, |call| match call.input.event() {
        HookEvent::Prompt(text) => {
            background::note_awake(call)?;
            // Only a message from the user lets the checks change, so no turn can loosen its own.
            if is_from_user(text) {
                ensure_baseline(call, Timing::BeforeWork)?;
            }
            Ok(HookReply::Nothing)
        }
        HookEvent::Stop => judge(call),
        _ => Ok(HookReply::Nothing),
    })
}

fn judge(call: &HookCall<'_>) -> Result<HookReply> {
    match call.state().current()? {
        Some(_) => resume_if_ended(call)?,
        None => ensure_baseline(call, Timing::AfterWork)?,
    }
    Ok(match stop::judge(call)? {
        Judged::Ended(ending) if ending.outcome == Outcome::Met => HookReply::Nothing,
        Judged::Ended(ending) => HookReply::Notify(format!(
            "the agent may stop, but the checks have not passed. {}",
            ending.reason
        )),
        Judged::StillActive(reply) => reply,
    })
}

/// A new run starts the counts for the turn limit and for stalls again.
fn resume_if_ended(call: &HookCall<'_>) -> Result<()> {
    let Some(owner) = Owner::try_take(call.state())? else {
        return Ok(());
    };
    let Some(goal) = call.state().current()? else {
        return Ok(());
    };
    let progress = goal.read_state()?.progress;
    if progress.ending.is_some() {
        owner.record(progress.resumed())?;
    }
    Ok(())
}

/// The workspace's checks. They must be trusted already, since a hook can ask nobody.
pub(super) fn trusted_checks(app: &App) -> Result<ConfiguredChecks> {
    let configured = ConfiguredChecks::resolve(&app.context()?.resolver, Selection::default())?;
    if !configured.checks.iter().any(|check| check.required) {
        return Err(hinted(
            "--checks-only has no required check to run",
            "add one to goalpost.toml",
        ));
    }
    if !app
        .location
        .trust()
        .untrusted(&configured.grants)?
        .is_empty()
    {
        return Err(hinted(
            "this workspace's checks are not trusted",
            "approve them with `goalpost trust`",
        ));
    }
    Ok(configured)
}

/// Sets a new goal for the conversation, unless the baseline of its present one still holds.
fn ensure_baseline(call: &HookCall<'_>, timing: Timing) -> Result<()> {
    let app = call.app;
    let Some(owner) = Owner::try_take(call.state())? else {
        return Ok(());
    };
    let context = app.context()?;
    let configured = trusted_checks(app)?;
    let commit = context.workspace.head()?.unwrap_or_default();
    let earlier = call.state().current()?;
    if earlier
        .as_ref()
        .is_some_and(|goal| baseline_holds(app, goal, &configured, &commit))
    {
        return Ok(());
    }

    let starts_at_commit = timing == Timing::AfterWork && !commit.is_empty();
    let choices = context.choices(choices());
    let plan = ValidatedPlan::new(
        context,
        PlanInputs {
            skip_if_met: true,
            checks_only: true,
            since: starts_at_commit.then(|| "HEAD".to_owned()),
            ..PlanInputs::new(
                Condition::new(CONDITION)?,
                &configured,
                choices,
                context.user.limits(),
            )
        },
    )?;
    let new = NewGoal {
        baseline: BaselineChoice::New,
        is_trusted: false,
    };
    let begin = Box::pin(app.begin(&owner, plan, new, Some(call.deadline), Box::new(|_| {})));
    let goal = block_on(HookDeadline::enforce(Some(call.deadline), begin))?;
    if let Some(earlier) = earlier {
        earlier.discard();
    }
    store::replace_file(
        &goal.folder().file(COMMIT_FILE),
        commit.as_bytes(),
        Durability::Unsynced,
    )
}

/// A baseline holds until the checks change, or a commit is made while they pass.
fn baseline_holds(app: &App, goal: &GoalDir, configured: &ConfiguredChecks, commit: &str) -> bool {
    // An unreadable plan is not taken for changed checks, which would forgive any damage.
    let frozen = PlanInputs::load(goal, &app.location.secrets());
    let has_same_checks = frozen.map_or(true, |frozen| frozen.checks == configured.checks);
    let has_same_commit =
        std::fs::read_to_string(goal.file(COMMIT_FILE)).is_ok_and(|then| then == commit);
    has_same_checks && (has_same_commit || is_failing(goal))
}

fn choices() -> Choices {
    Choices {
        worker: Some(Driver::Hook.into()),
        evaluator: Some(EvaluatorSpec::NONE.to_owned()),
        // These limits are lifted. The clock would run while the user is away, and what the agent
        // spends in an ordinary conversation is the user's own affair.
        limits: LimitChoices {
            max_time: Some(Duration::ZERO),
            max_tokens: Some(0),
            max_cost: Some(0.0),
            ..LimitChoices::default()
        },
        ..Choices::default()
    }
}
