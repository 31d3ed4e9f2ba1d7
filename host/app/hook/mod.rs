//! What goalpost does when an agent that the user runs calls its hook.

mod background;
mod call;
mod checks_only;
mod setup;
mod stop;

use std::path::Path;

use anyhow::Result;

pub use call::HookCall;

use crate::agents::hook::{HookEvent, HookReply};
use crate::app::notifier::Notifier;
use crate::engine::Owner;
use crate::goal::{Binding, Ending, Event, GoalState, Outcome};
use crate::store::Stop;
use crate::workspace::is_repository;
use call::OwnedGoal;

impl HookCall<'_> {
    pub fn answer(&self) -> Result<HookReply> {
        let is_stop = self.input.event() == HookEvent::Stop;
        let judged = if is_stop { self.goal()? } else { None };
        let reply = self.answer_event();
        if let Some((folder, _)) = judged
            && let Ok(GoalState { progress, .. }) = folder.read_state()
            && let Some(ending) = &progress.ending
        {
            Notifier::new(self.app, progress.condition.clone())?.notify_ending(ending);
        }
        reply
    }

    fn answer_event(&self) -> Result<HookReply> {
        let event = self.input.event();
        if event == HookEvent::AfterClear {
            self.clear_goal_of_cleared_conversation()?;
        }
        if self.checks_only && matches!(event, HookEvent::Cleared | HookEvent::Closed) {
            checks_only::forget(self);
        }
        if event == HookEvent::Stop
            && let Some(worktree) = self.other_worktree()
        {
            return self.refuse_to_judge(worktree);
        }
        let Some((_, goal)) = self.goal()? else {
            return if self.checks_only {
                checks_only::answer(self)
            } else {
                Ok(HookReply::Nothing)
            };
        };

        let binding = goal.binding.as_ref();
        let is_waiting = binding.is_some_and(|bound| bound.waiting_since.is_some());
        let has_heard_of_goal =
            goal.progress.run.turns > 0 || binding.is_some_and(|bound| bound.prompted);
        match event {
            HookEvent::Stop => stop::answer(self),
            HookEvent::Prompt(_) if is_waiting => {
                background::note_awake(self)?;
                Ok(HookReply::Nothing)
            }
            HookEvent::Prompt(_) if !has_heard_of_goal => {
                let condition = goal.progress.condition.as_str();
                self.send_prompt(format!("goalpost: working until this holds: {condition}"))
            }
            HookEvent::Failed if binding.is_some() => self.note_failure(),
            HookEvent::Resumed if binding.is_some() => self.continue_goal(),
            HookEvent::Cleared if binding.is_some() => {
                self.clear_goal()?;
                Ok(HookReply::Nothing)
            }
            _ => Ok(HookReply::Nothing),
        }
    }

    /// Whether the agent was let stop after an unmet turn, only so that the user could speak.
    pub fn owes_a_prompt(&self) -> Result<bool> {
        Ok(self.goal()?.is_some_and(|(_, goal)| goal.owes_a_prompt()))
    }

    /// Sends the goal's prompt to the model along with the user's message. The user sees `note`.
    pub fn send_prompt(&self, note: String) -> Result<HookReply> {
        let Some(OwnedGoal {
            owner,
            folder,
            state,
        }) = self.take_goal()?
        else {
            return Ok(HookReply::Nothing);
        };
        let goal = self.attach(&owner, folder)?;
        goal.bind(state.binding.or_else(|| Some(self.new_binding())))?;
        Ok(HookReply::AddContext {
            note,
            prompt: goal.take_prompt()?,
        })
    }

    /// A linked git worktree that the agent has moved into, which the checks do not measure.
    fn other_worktree(&self) -> Option<&Path> {
        let top = self
            .input
            .cwd
            .as_deref()?
            .ancestors()
            .find(|folder| is_repository(folder))?;
        let link = std::fs::read_to_string(top.join(".git")).ok()?;
        let holds_workspace = self.app.location.root.starts_with(top.canonicalize().ok()?);
        (link.contains("/worktrees/") && !holds_workspace).then_some(top)
    }

    fn refuse_to_judge(&self, worktree: &Path) -> Result<HookReply> {
        let reason = format!(
            "The agent works in the worktree {}, but the checks measure {}. \
             Bring the work there, or set the goal in the worktree.",
            worktree.display(),
            self.app.location.root.display()
        );
        match self.take_goal()? {
            Some(goal) => goal
                .owner
                .end_if_active(Ending::new(Outcome::Blocked, &reason))?,
            None if self.checks_only => {}
            None => return Ok(HookReply::Nothing),
        }
        Ok(HookReply::Notify(format!("nothing was judged. {reason}")))
    }

    /// A reopened conversation starts a new run, or a night away would use up `--max-time`.
    fn continue_goal(&self) -> Result<HookReply> {
        let Some(OwnedGoal { owner, state, .. }) = self.take_goal()? else {
            return Ok(HookReply::Nothing);
        };
        owner.record(state.progress.resumed())?;
        owner.record(Event::Bound {
            binding: Some(self.new_binding()),
        })?;
        let condition = state.progress.condition.as_str();
        Ok(HookReply::Notify(format!(
            "this goal is still active: {condition}"
        )))
    }

    /// The goal stays active, since the next message in the conversation goes on with it.
    fn note_failure(&self) -> Result<HookReply> {
        if let Some(OwnedGoal { owner, state, .. }) = self.take_goal()? {
            let cause = self.app.location.secrets().one_line(
                self.input.last_reply().unwrap_or("no reason was given"),
                300,
            );
            let text =
                format!("The agent stopped on an error, and waits for a message from you: {cause}");
            owner.record(Event::Notice { text: text.clone() })?;
            drop(owner);
            Notifier::new(self.app, state.progress.condition)?.notify("asks", &text);
        }
        Ok(HookReply::Nothing)
    }

    fn clear_goal(&self) -> Result<()> {
        let ending = Ending::new(Outcome::Cleared, "Its conversation was cleared.");
        Owner::take(self.state(), Stop::Clear)?.end_if_active(ending)
    }

    /// Not every agent says which conversation `/clear` ended. Then only its process tells.
    fn clear_goal_of_cleared_conversation(&self) -> Result<()> {
        let Some(folder) = self.state().current()? else {
            return Ok(());
        };
        let goal = folder.read_state()?;
        let here = self.conversation();
        let was_here = |bound: &Binding| {
            let is_same_process = here.process.is_some() && bound.process == here.process;
            bound.session == here.session || (self.agent.is_cleared_by_process() && is_same_process)
        };
        if goal.progress.awaits_hook() && goal.binding.as_ref().is_some_and(was_here) {
            self.clear_goal()?;
        }
        Ok(())
    }
}
