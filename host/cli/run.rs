//! `run` and `resume`.

use std::io::Read;

use anyhow::{Context, Result, bail};

use super::account::Account;
use super::args::{Resume, Run};
use super::wording::{Detail, short};
use super::{block_on, terminal, trust};
use crate::config::Choices;
use crate::engine::{Goal, Observer, Owner, Ready, Stops};
use crate::goal::{Condition, Outcome, Progress};
use crate::hint::hinted;
use crate::plan::{Draft, Host, Plan, Selection, Site};
use crate::store::{GoalDir, JournalReader, Stop};
use crate::transcript::decode;

/// Far more than the longest condition, in any encoding.
const MAX_STDIN_BYTES: u64 = 1 << 20;

pub fn run(site: Site, args: Run, json: bool) -> Result<u8> {
    let condition = args.condition.as_deref().map(read_condition).transpose()?;
    let host = Host::new(site)?;
    let draft = Draft::resolve(&host, args.checks.add_to(Selection { goal: args.goal, ..Selection::default() }))?;
    let condition = condition.or_else(|| draft.condition.clone()).context("a goal needs a condition")?;
    let plan = Plan { skip_if_met: args.skip_if_met, ..Plan::new(&host, condition, &draft, args.team.into())? };
    let ready = Ready::new(&host, plan)?;
    args.since.as_deref().map(|revision| host.workspace.find_commit(revision)).transpose()?;
    trust::ensure(&host.site, &draft.grants, args.checks.trust)?;
    let owner = take_over(&host.site, args.replace)?;
    terminal::progress("Measuring the baseline…");
    block_on(async {
        let mut stops = Stops::listen(Some(&host.site.state))?;
        let ending = tokio::select! {
            goal = Goal::begin(&host, &owner, ready, args.since, observer(json, Progress::default())) => goal?.drive(&mut stops).await?,
            ending = stops.next() => {
                terminal::tell("Stopped before the goal was set.");
                ending
            }
        };
        Ok(ending.outcome.exit_code())
    })
}

pub fn resume(site: Site, args: Resume, json: bool) -> Result<u8> {
    let folder = match &args.id {
        Some(id) => site.state.find(id)?,
        None => site
            .state
            .current()?
            .ok_or_else(|| hinted("this workspace has no goal to resume", "set one with `goalpost run CONDITION`"))?,
    };
    ensure_resumable(&site.state.observe(&folder)?, args.id.is_some())?;
    let host = Host::new(site)?;
    let ready = Ready::new(&host, amended_plan(&host, &folder, &args.checks, args.reload, args.team.into())?)?;
    let owner = take_over(&host.site, args.replace)?;
    // It may have been resumed, met or cleared while this process waited for an answer.
    let so_far = JournalReader::open(&folder.journal())?.fold()?;
    if so_far.ending.is_some() {
        ensure_resumable(&so_far, args.id.is_some())?;
    }
    block_on(async {
        let mut stops = Stops::listen(Some(&host.site.state))?;
        let goal = Goal::resume(&host, &owner, folder, ready, args.reload, observer(json, so_far))?;
        Ok(goal.drive(&mut stops).await?.outcome.exit_code())
    })
}

fn amended_plan(
    host: &Host,
    folder: &GoalDir,
    flags: &super::args::CheckFlags,
    reload: bool,
    choices: Choices,
) -> Result<Plan> {
    let mut plan = Plan::load(host, folder)?;
    plan.choices = choices.or(plan.choices);
    let selection = flags.add_to(plan.selection.clone());
    if reload {
        let draft = Draft::resolve(host, selection)?;
        trust::ensure(&host.site, &draft.grants, flags.trust)?;
        plan.reload(host, &draft);
    } else {
        plan.select(host, selection)?;
    }
    Ok(plan)
}

fn ensure_resumable(progress: &Progress, named: bool) -> Result<()> {
    let id = &progress.id;
    match progress.ending.as_ref().map(|ending| ending.outcome) {
        None => Err(hinted(format!("goal {id} is running"), "`goalpost log --follow` shows it")),
        Some(Outcome::Met) => Err(hinted(
            format!("goal {id} is met, so there is nothing to resume"),
            "set a new one with `goalpost run CONDITION`",
        )),
        Some(outcome) if !named && !outcome.is_unfinished() => Err(hinted(
            format!("the last goal ended as {outcome}"),
            format!("to take it up all the same, run `goalpost resume {id}`"),
        )),
        Some(_) => Ok(()),
    }
}

fn read_condition(argument: &str) -> Result<Condition> {
    if argument != "-" {
        return Condition::new(argument);
    }
    let mut bytes = Vec::new();
    if std::io::stdin().take(MAX_STDIN_BYTES).read_to_end(&mut bytes)? as u64 == MAX_STDIN_BYTES {
        bail!("the condition on stdin is far longer than the limit of 4000 characters");
    }
    Condition::new(&decode(&bytes))
}

fn take_over(site: &Site, replace: bool) -> Result<Owner> {
    if let Some(owner) = Owner::try_take(&site.state)? {
        return Ok(owner);
    }
    let running =
        site.state.current()?.map(|goal| site.state.observe(&goal)).transpose()?.filter(|goal| goal.ending.is_none());
    let which = running.map(|goal| format!(": {}", short(goal.condition.as_str(), 200))).unwrap_or_default();
    if !replace && !terminal::confirm(&format!("A goal is running here{which}\nStop it, and replace it?"))? {
        return Err(hinted(
            format!("a goal is already running in this workspace{which}"),
            "pass --replace to stop it, or run `goalpost clear`",
        ));
    }
    Owner::take(&site.state, Stop::Replace)
}

fn observer(json: bool, so_far: Progress) -> Observer {
    let mut account = Account::new(json, Detail::Brief, so_far);
    Box::new(move |record| {
        account.show(record);
    })
}
