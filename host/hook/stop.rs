//! The agent wants to stop: judge its turn, or put that off while its background tasks run.

use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use super::{Call, HookAgent, HookReply, attach, block_on};
use crate::agents::hook::TranscriptSlice;
use crate::engine::{PastTurn, Stops};
use crate::goal::{
    Activity, Binding, Decision, Ending, Event, Outcome, Progress, counted, format_duration,
};
use crate::hint::explain;
use crate::plan::{Host, Location};
use crate::store::State;

/// How long the hook that wakes the agent gives the one beside it to begin a wait.
const HEAD_START: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(500);

pub fn judge(call: &Call, location: &Location) -> Result<HookReply> {
    Ok(match hear(call, location)? {
        Heard::Ended(ending) => HookReply::Tell(account(&ending, call.agent)),
        Heard::GoesOn(reply) => reply,
    })
}

pub enum Heard {
    Ended(Ending),
    GoesOn(HookReply),
}

pub fn hear(call: &Call, location: &Location) -> Result<Heard> {
    let Some((owner, folder, progress)) = call.own_goal_in(&location.state)? else {
        return Ok(Heard::GoesOn(HookReply::Nothing));
    };
    let here = call.conversation();
    let mut binding = Binding {
        process: here.process,
        ..progress.binding.clone().unwrap_or(here)
    };
    let (tasks, max_wait) = (
        call.input.running_tasks(),
        progress.settings.limits.max_wait,
    );
    if binding.waits_for(&tasks, max_wait, Timestamp::now()) {
        let bound = max_wait
            .map(|max| format!(", for up to {}", format_duration(max)))
            .unwrap_or_default();
        let text = format!(
            "Judging waits for {}{bound}.",
            counted(tasks.len(), "background task")
        );
        owner.record(Event::Bound {
            binding: Some(binding),
        })?;
        owner.record(Event::Notice { text: text.clone() })?;
        return Ok(Heard::GoesOn(HookReply::Tell(text)));
    }

    let read = |from| {
        call.input
            .transcript_path
            .as_deref()
            .map(|path| TranscriptSlice::read(call.agent, path, from))
            .transpose()
    };
    let read_from = binding.read_to;
    let stretch = read(read_from).or_else(|error| {
        let text = format!(
            "Only the worker's last message is known of this turn: {}",
            location.masked(&explain(&error))
        );
        owner.record(Event::Notice { text }).map(|()| None)
    })?;
    binding.read_to = stretch.as_ref().map(|stretch| stretch.end);
    let turn = past_turn(call, stretch.unwrap_or_default(), &progress);

    let host = Host::new(location.clone())?;
    let mut goal = attach(&host, &owner, folder)?;
    let decision = block_on(async {
        goal.hear(
            turn,
            binding,
            call.deadline,
            &mut Stops::listen(Some(&location.state))?,
        )
        .await
    })?;
    // Read again, since the user may have typed while the checks ran.
    let user_waits =
        || read(read_from).is_ok_and(|stretch| stretch.is_some_and(|stretch| stretch.queued > 0));
    Ok(Heard::GoesOn(match decision {
        Some(Decision::End(ending)) => return Ok(Heard::Ended(ending)),
        Some(Decision::Continue) if user_waits() => HookReply::Tell(
            "not met yet. Your message comes first, and the work goes on after the next reply."
                .to_owned(),
        ),
        Some(Decision::Continue) => HookReply::KeepWorking(goal.prompt_agent()?),
        None => HookReply::Tell("judging was interrupted. The goal is still active.".to_owned()),
    }))
}

/// An agent may call its hook before it has written its last message down, and write that later.
fn past_turn(call: &Call, stretch: TranscriptSlice, earlier: &Progress) -> PastTurn {
    let tokens = stretch.tokens();
    let TranscriptSlice {
        mut activity,
        from_user,
        ..
    } = stretch;
    if activity.len() > 1 && activity[0] == Activity::Message(earlier.last_message.clone()) {
        activity.remove(0);
    }
    let written = match activity.last() {
        Some(Activity::Message(text)) => Some(text.trim()),
        _ => None,
    };
    let last = call.input.last_reply();
    let unwritten = |last: &&str| written.is_none_or(|written| !last.trim().ends_with(written));
    activity.extend(
        last.filter(|last| !last.trim().is_empty())
            .filter(unwritten)
            .map(str::to_owned)
            .map(Activity::Message),
    );
    PastTurn {
        activity,
        tokens,
        from_user,
    }
}

fn account(Ending { outcome, reason }: &Ending, agent: HookAgent) -> String {
    let resume = if agent.has_slash_command() {
        "/goalpost resume"
    } else {
        "goalpost resume"
    };
    match outcome {
        Outcome::Met => format!("the goal is met. {reason}"),
        _ if outcome.is_unfinished() => {
            format!(
                "the goal is not met, and ended as {outcome}. {reason}\n`{resume}` goes on from here."
            )
        }
        _ => format!("the goal is not met, and ended as {outcome}. {reason}"),
    }
}

/// The end of a task rouses the agent by itself. This does so for tasks that never end.
pub fn wake(call: &Call, state: &State) -> Result<HookReply> {
    if call.input.running_tasks().is_empty()
        || !(call.checks_only || call.goal_in(state)?.is_some())
    {
        return Ok(HookReply::Nothing);
    }
    let waiting = |progress: &Progress| {
        let binding = progress
            .binding
            .clone()
            .filter(|binding| binding.waiting_since.is_some() && !binding.woken)?;
        Some((
            binding.wait_is_over(progress.settings.limits.max_wait, Timestamp::now()),
            binding,
        ))
    };
    let (started, mut has_waited) = (Instant::now(), false);
    while !call.deadline.left().is_zero() {
        match call
            .goal_in(state)?
            .and_then(|(_, progress)| waiting(&progress))
        {
            Some((true, _)) => break,
            Some((false, binding)) if binding.process.is_none_or(is_alive) => has_waited = true,
            None if !has_waited && started.elapsed() < HEAD_START => {}
            _ => return Ok(HookReply::Nothing),
        }
        std::thread::sleep(POLL);
    }
    // Each stop that was put off left one of these hooks asleep, and only the first may speak.
    let Some((owner, _, progress)) = call.own_goal_in(state)? else {
        return Ok(HookReply::Nothing);
    };
    let Some((true, binding)) = waiting(&progress) else {
        return Ok(HookReply::Nothing);
    };
    owner.record(Event::Bound {
        binding: Some(Binding {
            woken: true,
            ..binding
        }),
    })?;
    Ok(HookReply::Wake(
        "goalpost has waited as long as it may for your background tasks. Look at how they stand, stop any that \
         hang, and end your turn: the work is then judged as it is."
            .to_owned(),
    ))
}

/// A finished task or the user has roused the agent, so nothing else should, in the middle of its work.
pub fn note_awake(call: &Call, state: &State) -> Result<()> {
    let Some((owner, _, progress)) = call.own_goal_in(state)? else {
        return Ok(());
    };
    let Some(binding) = progress
        .binding
        .filter(|binding| binding.waiting_since.is_some())
    else {
        return Ok(());
    };
    owner.record(Event::Bound {
        binding: Some(Binding {
            woken: true,
            ..binding
        }),
    })
}

fn is_alive(process: i32) -> bool {
    rustix::process::Pid::from_raw(process)
        .is_some_and(|id| rustix::process::test_kill_process(id).is_ok())
}
