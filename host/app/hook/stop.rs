//! The agent wants to stop: judge its turn, or postpone that while its background tasks run.

use anyhow::Result;
use jiff::Timestamp;

use super::HookCall;
use super::call::OwnedGoal;
use crate::agents::hook::{HookAgent, HookReply, TranscriptSlice};
use crate::app::{BRIEF_LINES, describe_awaiting};
use crate::engine::{Owner, PastTurn, Stops, block_on};
use crate::goal::{Activity, Binding, Decision, Ending, Event, Outcome, counted, format_duration};
use crate::hint::explain;

pub(super) enum Judged {
    Ended(Ending),
    StillActive(HookReply),
}

pub(super) fn answer(call: &HookCall<'_>) -> Result<HookReply> {
    Ok(match judge(call)? {
        Judged::Ended(ending) => {
            HookReply::Notify(describe(&ending, awaiting_approval(call), call.agent))
        }
        Judged::StillActive(reply) => reply,
    })
}

pub(super) fn judge(call: &HookCall<'_>) -> Result<Judged> {
    let tell = |text: &str| Judged::StillActive(HookReply::Notify(text.to_owned()));
    let Some(OwnedGoal {
        owner,
        folder,
        state,
    }) = call.take_goal()?
    else {
        return Ok(Judged::StillActive(HookReply::Nothing));
    };
    let here = call.conversation();
    let mut binding = Binding {
        process: here.process,
        ..state.binding.unwrap_or(here)
    };

    let tasks = call.input.running_tasks();
    let max_wait = state.progress.settings.limits.max_wait;
    binding.update_wait(&tasks, max_wait, Timestamp::now());
    if binding.waiting_since.is_some() {
        let tasks = counted(tasks.len(), "background task");
        let text = match max_wait {
            Some(max) => format!(
                "Judging waits for {tasks}, for up to {}.",
                format_duration(max)
            ),
            None => format!("Judging waits for {tasks}."),
        };
        owner.record(Event::Bound {
            binding: Some(binding),
        })?;
        owner.record(Event::Notice { text: text.clone() })?;
        return Ok(tell(&text));
    }

    let turn_start = binding.read_to;
    let slice = read_or_give_notice(call, turn_start, &owner)?;
    binding.read_to = slice.as_ref().map(|slice| slice.end);
    let turn = past_turn(
        slice.unwrap_or_default(),
        &state.transcript.last_message,
        call.input.last_reply(),
    );
    let mut goal = call.attach(&owner, folder)?;
    let decision = block_on(async {
        let mut stops = Stops::listen(Some(call.state()))?;
        goal.judge_turn(turn, binding, call.deadline, &mut stops)
            .await
    })?;

    Ok(match decision {
        None => tell("judging was interrupted. The goal is still active."),
        Some(Decision::End(ending)) => Judged::Ended(ending),
        Some(Decision::Continue)
            if !goal.has_message_for_agent() && has_queued_message(call, turn_start) =>
        {
            tell(
                "not met yet. Your message comes first, and the work goes on after the next reply.",
            )
        }
        Some(Decision::Continue) => {
            Judged::StillActive(HookReply::KeepWorking(goal.take_prompt()?))
        }
    })
}

/// `None` if the agent names no transcript.
fn read_transcript(call: &HookCall<'_>, from: Option<u64>) -> Result<Option<TranscriptSlice>> {
    let path = call.input.transcript_path.as_deref();
    path.map(|path| TranscriptSlice::read(call.agent, path, from))
        .transpose()
}

/// The checks can judge a turn without its transcript, so an unreadable one is only a notice.
fn read_or_give_notice(
    call: &HookCall<'_>,
    from: Option<u64>,
    owner: &Owner,
) -> Result<Option<TranscriptSlice>> {
    read_transcript(call, from).or_else(|error| {
        let cause = call.app.location.mask(&explain(&error));
        let text = format!("Only the worker's last message is known of this turn: {cause}");
        owner.record(Event::Notice { text })?;
        Ok(None)
    })
}

/// The transcript is read again, since the user may have typed while the checks ran.
fn has_queued_message(call: &HookCall<'_>, from: Option<u64>) -> bool {
    let slice = read_transcript(call, from).ok().flatten();
    slice.is_some_and(|slice| slice.queued > 0)
}

/// An agent may call its hook before it has written its last message to the transcript. So
/// `last_reply` may be missing from `slice`, and `previous_reply` may turn up at its start.
fn past_turn(slice: TranscriptSlice, previous_reply: &str, last_reply: Option<&str>) -> PastTurn {
    let tokens = slice.tokens();
    let TranscriptSlice {
        mut activity,
        from_user,
        ..
    } = slice;
    if activity.len() > 1 && activity[0] == Activity::Message(previous_reply.to_owned()) {
        activity.remove(0);
    }
    if let Some(reply) = last_reply.filter(|reply| !reply.trim().is_empty()) {
        let is_written = match activity.last() {
            Some(Activity::Message(written)) => reply.trim().ends_with(written.trim()),
            _ => false,
        };
        if !is_written {
            activity.push(Activity::Message(reply.to_owned()));
        }
    }
    PastTurn {
        activity,
        tokens,
        from_user,
    }
}

/// Held-out findings are left out, since the agent keeps this in a file that the model can read.
fn awaiting_approval(call: &HookCall<'_>) -> Option<String> {
    let mut goal = call.state().current().ok()??.read_state().ok()?;
    goal.withhold_details();
    describe_awaiting(&goal, BRIEF_LINES)
}

fn describe(
    Ending { outcome, reason }: &Ending,
    awaiting: Option<String>,
    agent: HookAgent,
) -> String {
    if *outcome == Outcome::Met {
        return format!("the goal is met. {reason}");
    }
    let ended = format!("the goal is not met, and ended as {outcome}. {reason}");
    let program = if agent.has_slash_command() {
        "/goalpost"
    } else {
        "goalpost"
    };
    match awaiting {
        Some(awaiting) => format!(
            "{ended}\n\n{awaiting}\n\n\
             `{program} approve` accepts this, and `{program} resume` sends the worker back to it."
        ),
        None if outcome.is_unfinished() => {
            format!("{ended}\n`{program} resume` goes on from here.")
        }
        None => ended,
    }
}
