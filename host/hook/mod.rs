//! The front door for an agent that the user runs: its hooks call goalpost, and not the other way round.

mod checks_only;

mod stop;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

pub use crate::agents::hook::{HookAgent, HookEvent, HookInput, HookReply};
pub use checks_only::ensure_guarding;

use crate::config::Environment;
use crate::engine::{Deadline, Goal, Owner, Ready, block_on};
use crate::goal::{Binding, Ending, Event, Outcome, Progress};
use crate::plan::{Host, Location, Plan};
use crate::process::GOAL_VARIABLE;
use crate::store::{GoalDir, State};

/// Longer than any command holds the lock merely to write an event.
const LOCK_WAIT: Duration = Duration::from_secs(5);

/// One call of the hook.
pub struct Call {
    pub location: Location,
    pub input: HookInput,
    pub agent: HookAgent,
    pub deadline: Deadline,
    pub checks_only: bool,
}

/// Whether the caller is one of goalpost's own workers, evaluators or check commands, all of which may be
/// agents that read the same settings.
pub fn is_own_child(environment: &Environment) -> bool {
    environment
        .variables
        .keys()
        .any(|name| name == GOAL_VARIABLE || name.starts_with("GOALPOST_RUN_"))
}

impl Call {
    pub fn new(
        location: Location,
        input: HookInput,
        agent: Option<HookAgent>,
        timeout: Option<Duration>,
        checks_only: bool,
    ) -> Self {
        let agent = agent.unwrap_or_else(|| HookAgent::default());
        let deadline = Deadline::after(timeout.unwrap_or(Duration::from_mins(10)));
        Self {
            location,
            input,
            agent,
            deadline,
            checks_only,
        }
    }

    /// This conversation, as a goal that begins now would be bound to it.
    pub fn fresh_binding(&self) -> Binding {
        let read_to = self
            .input
            .transcript_path
            .as_deref()
            .map(crate::agents::hook::transcript_length);
        Binding {
            read_to,
            ..self.conversation()
        }
    }

    fn conversation(&self) -> Binding {
        Binding::new(
            self.agent.name(),
            &self.input.session_id,
            self.agent.process(&self.location.environment),
        )
    }

    /// The goal of `state`, if it is active and either this conversation's or nobody's yet.
    pub fn goal_in(&self, state: &State) -> Result<Option<(GoalDir, Progress)>> {
        let Some(folder) = state.current()? else {
            return Ok(None);
        };
        let progress = folder.progress()?;
        let free = progress
            .binding
            .as_ref()
            .is_none_or(|bound| bound.is_of(&self.input.session_id));
        Ok((free && progress.awaits_hook()).then_some((folder, progress)))
    }

    /// Takes the lock, and looks again, since the goal may have changed before it was taken.
    fn own_goal_in(&self, state: &State) -> Result<Option<(Owner, GoalDir, Progress)>> {
        let started = Instant::now();
        while self.goal_in(state)?.is_some() {
            if let Some(owner) = Owner::try_take(state)? {
                return Ok(self
                    .goal_in(state)?
                    .map(|(folder, progress)| (owner, folder, progress)));
            } else if started.elapsed() > LOCK_WAIT.min(self.deadline.left()) {
                bail!("another goalpost process is busy with this goal");
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(None)
    }

    pub fn answer(&self) -> Result<HookReply> {
        let event = self.input.event();
        if event == HookEvent::AfterClear {
            self.end_goal_of_cleared_conversation()?;
        }
        if self.checks_only && matches!(event, HookEvent::Cleared | HookEvent::Closed) {
            checks_only::forget(self);
        }
        if let Some(worktree) = self.other_worktree().filter(|_| event == HookEvent::Stop) {
            return self.refuse_to_judge(worktree);
        }
        let Some((_, progress)) = self.goal_in(&self.location.state)? else {
            return if self.checks_only {
                checks_only::answer(self)
            } else {
                Ok(HookReply::Nothing)
            };
        };
        let bound = progress.binding.as_ref();
        match event {
            HookEvent::Stop => stop::judge(self, &self.location),
            HookEvent::Prompt(_) if bound.is_some_and(|bound| bound.waiting_since.is_some()) => {
                stop::note_awake(self, &self.location.state).map(|()| HookReply::Nothing)
            }
            // The agent has yet to hear of this goal.
            HookEvent::Prompt(_)
                if progress.run.turns == 0 && bound.is_none_or(|bound| !bound.prompted) =>
            {
                self.prompt(format!(
                    "goalpost: working until this holds: {}",
                    progress.condition.as_str()
                ))
            }
            HookEvent::Continued if bound.is_some() => self.carry_on(),
            HookEvent::Cleared if bound.is_some() => self.clear().map(|()| HookReply::Nothing),
            _ => Ok(HookReply::Nothing),
        }
    }

    /// A linked worktree that the agent has moved into, which the workspace's checks do not measure.
    fn other_worktree(&self) -> Option<&Path> {
        let top = self
            .input
            .cwd
            .as_deref()?
            .ancestors()
            .find(|folder| crate::workspace::is_repository(folder))?;
        let is_linked = std::fs::read_to_string(top.join(".git"))
            .is_ok_and(|link| link.contains("/worktrees/"));
        (is_linked && !self.location.root.starts_with(top.canonicalize().ok()?)).then_some(top)
    }

    fn refuse_to_judge(&self, worktree: &Path) -> Result<HookReply> {
        let (worktree, root) = (worktree.display(), self.location.root.display());
        let reason =
            format!("The agent works in the worktree {worktree}, but the checks measure {root}.");
        let reason = reason + " Bring the work there, or set the goal in the worktree.";
        match self.own_goal_in(&self.location.state)? {
            Some((owner, ..)) => {
                drop(owner.end_current(Ending::new(Outcome::Blocked, &reason), |_| false)?)
            }
            None if self.checks_only => {}
            None => return Ok(HookReply::Nothing),
        }
        Ok(HookReply::Tell(format!("nothing was judged. {reason}")))
    }

    /// For the hook that runs beside the one for Stop, and sleeps while background tasks run.
    pub fn wake(&self) -> Result<HookReply> {
        if self.checks_only && self.goal_in(&self.location.state)?.is_none() {
            return stop::wake(self, &checks_only::location(self).state);
        }
        stop::wake(self, &self.location.state)
    }

    /// Sends the goal's prompt along with the user's message.
    pub fn prompt(&self, note: String) -> Result<HookReply> {
        let Some((owner, folder, progress)) = self.own_goal_in(&self.location.state)? else {
            return Ok(HookReply::Nothing);
        };
        let host = Host::new(self.location.clone())?;
        let goal = attach(&host, &owner, folder)?;
        goal.bind(progress.binding.or_else(|| Some(self.fresh_binding())))?;
        Ok(HookReply::Begin {
            note,
            prompt: goal.prompt_agent()?,
        })
    }

    /// Counts start again, as for `resume`, or a night away would use up `--max-time`.
    fn carry_on(&self) -> Result<HookReply> {
        let Some((owner, _, progress)) = self.own_goal_in(&self.location.state)? else {
            return Ok(HookReply::Nothing);
        };
        let note = format!("this goal is still active: {}", progress.condition.as_str());
        owner.record(progress.resumed())?;
        owner.record(Event::Bound {
            binding: Some(self.fresh_binding()),
        })?;
        Ok(HookReply::Tell(note))
    }

    fn clear(&self) -> Result<()> {
        let owner = Owner::take(&self.location.state, crate::store::Stop::Clear)?;
        owner
            .end_current(
                Ending::new(Outcome::Cleared, "Its conversation was cleared."),
                |_| false,
            )
            .map(drop)
    }

    /// Codex does not say which conversation `/clear` ended, so it is known by its process.
    fn end_goal_of_cleared_conversation(&self) -> Result<()> {
        let Some(progress) = self
            .location
            .state
            .current()?
            .map(|goal| goal.progress())
            .transpose()?
        else {
            return Ok(());
        };
        let here = self.conversation();
        let was_here = |bound: &Binding| {
            bound.session == here.session
                || (self.agent.is_cleared_by_process()
                    && here.process.is_some()
                    && bound.process == here.process)
        };
        if progress.awaits_hook() && progress.binding.as_ref().is_some_and(was_here) {
            self.clear()?;
        }
        Ok(())
    }
}

/// A goal that cannot be taken up, as when its evaluator's key is missing, ends as an error.
fn attach<'a>(host: &'a Host, owner: &Owner, folder: GoalDir) -> Result<Goal<'a>> {
    let ready = Plan::load(host, &folder).and_then(|plan| Ready::new(host, plan));
    ready
        .and_then(|ready| Goal::attach(host, owner, folder, ready, Box::new(|_| {})))
        .inspect_err(|error| {
            let reason = host.location.masked(&crate::hint::explain(error));
            let _ = owner.end_current(Ending::new(Outcome::Error, reason), |_| false);
        })
}
