//! `run` and `resume`.

use std::io::{IsTerminal, Read};

use anyhow::{Context, Result, bail};

use super::account::Account;
use super::args::{CheckFlags, Loop, Resume, Run};
use super::live::Live;
use super::notifier::Notifier;
use super::relay::Relay;
use super::replacement::Replacement;
use super::set::{self, Caller};
use super::wording::Detail;
use super::{keyboard, terminal, trust};
use crate::config::Choices;
use crate::engine::{Goal, Observer, Owner, Ready, Start, Stops, block_on};
use crate::goal::{Binding, Condition, Outcome, Progress, Record};
use crate::hint::hinted;
use crate::plan::{Draft, Host, Location, Plan, Repeat, Selection};
use crate::store::{GoalDir, Stop};
use crate::text::encoding::decode;
use crate::text::terminal::single_line;

/// Far more than the longest condition, in any encoding.
const MAX_STDIN_BYTES: u64 = 1 << 20;

pub fn run(location: Location, Run { goal: args, team }: Run, json: bool) -> Result<u8> {
    let condition = args.condition.as_deref().map(read_condition).transpose()?;
    let host = Host::new(location)?;
    let (draft, condition) = draft(&host, &args.checks, args.goal, condition)?;
    args.since
        .as_deref()
        .map(|revision| host.workspace.merge_base(revision))
        .transpose()?;
    let plan = Plan::new(&host, condition, &draft, team.into())?;
    let ready = Ready::new(
        &host,
        Plan {
            skip_if_met: args.skip_if_met,
            since: args.since,
            ..plan
        },
    )?;
    trust::ensure(&host.location, &draft.grants, args.checks.trust)?;
    begin(&host, ready, args.replace, json)
}

/// The checks, and the condition, which may be that of the saved `goal`.
pub fn draft(
    host: &Host,
    flags: &CheckFlags,
    goal: Option<String>,
    condition: Option<Condition>,
) -> Result<(Draft, Condition)> {
    let draft = Draft::resolve(
        host,
        flags.add_to(Selection {
            goal,
            ..Selection::default()
        }),
    )?;
    let condition = condition
        .or_else(|| draft.condition.clone())
        .context("a goal needs a condition")?;
    Ok((draft, condition))
}

pub fn repeat(location: Location, args: Loop, json: bool) -> Result<u8> {
    let prompt = read_condition(&args.prompt)?;
    let (host, flags) = (Host::new(location)?, Choices::from(args.team));
    let until_says = args.until_says.map(|phrase| phrase.trim().to_owned());
    if flags
        .evaluator
        .as_deref()
        .is_some_and(|evaluator| evaluator != "none")
    {
        return Err(hinted(
            "a loop has no evaluator",
            "use `goalpost run` for a goal that a model judges",
        ));
    } else if until_says
        .as_ref()
        .is_some_and(|phrase| phrase.lines().count() != 1)
    {
        return Err(hinted(
            "the phrase must be one line, and not an empty one",
            "try --until-says DONE",
        ));
    } else if until_says.is_none()
        && !(args.checks.commands.is_empty() && args.checks.policies.sources().is_empty())
    {
        return Err(hinted(
            "without --until-says a loop has no end that a check could hold back",
            "use `goalpost run --evaluator none` to work until a check passes",
        ));
    }
    let draft = if until_says.is_some() {
        Draft::resolve(&host, args.checks.add_to(Selection::default()))?
    } else {
        Draft::empty(Selection::default())
    };
    let plan = Plan::new(
        &host,
        prompt,
        &draft,
        Choices {
            evaluator: Some("none".to_owned()),
            ..flags
        },
    )?;
    let ready = Ready::new(
        &host,
        Plan {
            repeat: Some(Repeat {
                every: args.every,
                until_says,
            }),
            ..plan
        },
    )?;
    trust::ensure(&host.location, &draft.grants, args.checks.trust)?;
    begin(&host, ready, args.replace, json)
}

fn begin(host: &Host, ready: Ready, replace: bool, json: bool) -> Result<u8> {
    if ready.is_hosted() {
        return Err(hinted(
            "a hook is no worker that goalpost can run",
            "use `goalpost set CONDITION`",
        ));
    }
    let owner = take_over(&host.location, replace, None)?;
    let replacement = Replacement::watch(
        &host.location.state,
        watcher(host, json, Progress::default()),
    );
    let ending = block_on(async {
        let mut stops = Stops::listen(Some(&host.location.state))?;
        Ok(tokio::select! {
            goal = Goal::begin(host, &owner, ready, Start::for_flag(replace), replacement.observer()) => {
                goal?.drive(&mut stops, &keyboard::permit).await?
            }
            ending = stops.next() => {
                terminal::tell("Stopped before the goal was set.");
                ending
            }
        })
    })?;
    Ok(replacement.finish(owner, ending.outcome).exit_code())
}

/// A goal that this process has taken over, and may now resume.
pub struct Resumable {
    pub host: Host,
    pub owner: Owner,
    pub folder: GoalDir,
    pub ready: Ready,
    pub reload: bool,
    so_far: Progress,
}

pub fn resume(location: &Location, args: Resume, json: bool) -> Result<u8> {
    let moved = args.team.worker.is_some();
    let resumable = reopen(location.clone(), args)?;
    if resumable.ready.is_hosted() {
        let observer = observer(json, resumable.so_far.clone());
        let armed = set::rearm(
            resumable,
            moved,
            Caller {
                binding: location.calling_conversation(),
                deadline: None,
                observer,
            },
        )?;
        return Ok(set::say_what_is_next(location, &armed));
    }
    let Resumable {
        host,
        owner,
        folder,
        ready,
        reload,
        so_far,
    } = resumable;
    let replacement = Replacement::watch(&host.location.state, watcher(&host, json, so_far));
    let ending = block_on(async {
        let mut stops = Stops::listen(Some(&host.location.state))?;
        let goal = Goal::resume(&host, &owner, folder, ready, reload, replacement.observer())?;
        goal.drive(&mut stops, &keyboard::permit).await
    })?;
    Ok(replacement.finish(owner, ending.outcome).exit_code())
}

pub fn reopen(location: Location, args: Resume) -> Result<Resumable> {
    let folder = match &args.id {
        Some(id) => location.state.find(id)?,
        None => location.state.current()?.ok_or_else(|| {
            hinted(
                "this workspace has no goal to resume",
                "set one with `goalpost run CONDITION`",
            )
        })?,
    };
    ensure_resumable(&location.state.observe(&folder)?, args.id.is_some())?;
    let host = Host::new(location)?;
    let ready = Ready::new(
        &host,
        amended_plan(&host, &folder, &args.checks, args.reload, args.team.into())?,
    )?;
    let owner = take_over(&host.location, args.replace, None)?;
    // It may have been resumed, met or cleared while this process waited for an answer.
    let so_far = folder.progress()?;
    if so_far.ending.is_some() {
        ensure_resumable(&so_far, args.id.is_some())?;
    }
    Ok(Resumable {
        host,
        owner,
        folder,
        ready,
        reload: args.reload,
        so_far,
    })
}

fn amended_plan(
    host: &Host,
    folder: &GoalDir,
    flags: &CheckFlags,
    reload: bool,
    choices: Choices,
) -> Result<Plan> {
    let mut plan = Plan::load(host, folder)?;
    plan.choices = choices.or(plan.choices);
    let selection = flags.add_to(plan.selection.clone());
    if reload {
        let draft = Draft::resolve(host, selection)?;
        trust::ensure(&host.location, &draft.grants, flags.trust)?;
        plan.reload(host, &draft);
    } else {
        plan.select(host, selection)?;
    }
    Ok(plan)
}

fn ensure_resumable(progress: &Progress, named: bool) -> Result<()> {
    let id = &progress.id;
    match progress.ending.as_ref().map(|ending| ending.outcome) {
        None => Err(hinted(
            format!("goal {id} is running"),
            "`goalpost log --follow` shows it",
        )),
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

pub fn read_condition(argument: &str) -> Result<Condition> {
    if argument != "-" {
        return Condition::new(argument);
    }
    let mut bytes = Vec::new();
    if std::io::stdin()
        .take(MAX_STDIN_BYTES)
        .read_to_end(&mut bytes)? as u64
        == MAX_STDIN_BYTES
    {
        bail!(
            "the condition on stdin is far longer than the limit of {} characters",
            crate::goal::MAX_CHARACTERS
        );
    }
    Condition::new(&decode(&bytes))
}

/// `asking` is the conversation whose user asks, and who may replace its goal without more ado.
pub fn take_over(location: &Location, replace: bool, asking: Option<&Binding>) -> Result<Owner> {
    let running = location
        .state
        .current()?
        .and_then(|goal| location.state.observe(&goal).ok())
        .filter(|goal| goal.ending.is_none());
    let is_askers_own = |goal: &Progress| {
        goal.binding
            .as_ref()
            .zip(asking)
            .is_some_and(|(bound, asking)| bound.session == asking.session)
    };
    if running.as_ref().is_none_or(is_askers_own)
        && let Some(owner) = Owner::try_take(&location.state)?
    {
        return Ok(owner);
    }
    let state = if running.as_ref().is_some_and(Progress::awaits_hook) {
        "armed"
    } else {
        "running"
    };
    let which = running
        .map(|goal| format!(": {}", single_line(goal.condition.as_str(), 200)))
        .unwrap_or_default();
    if !replace
        && !terminal::confirm(&format!(
            "A goal is {state} here{which}\nStop it, and replace it?"
        ))?
    {
        return Err(hinted(
            format!("a goal is already {state} in this workspace{which}"),
            "pass --replace to stop it, or run `goalpost clear`",
        ));
    }
    Owner::take(&location.state, Stop::Replace)
}

/// For a command that returns while its goal goes on.
pub fn observer(json: bool, so_far: Progress) -> Observer {
    let mut account = Account::new(json, Detail::Brief, so_far);
    Box::new(move |record| {
        account.show(record);
    })
}

/// For a command that runs its goal to the end.
fn watcher(host: &Host, json: bool, so_far: Progress) -> Observer {
    let (mut account, mut notifier) = (
        Account::new(json, Detail::Brief, so_far),
        Notifier::new(host),
    );
    account.asks_here = terminal::has_person();
    let show: Box<dyn Fn(&Record)> = if !json && std::io::stdout().is_terminal() {
        let live = Live::new(account);
        Box::new(move |record| live.show(record))
    } else {
        let relay = Relay::new(account);
        Box::new(move |record| relay.send(record))
    };
    Box::new(move |record| {
        show(record);
        notifier.hear(record);
    })
}
