//! The front door for an agent that the user runs. It reads the agent's call from stdin, and writes
//! the reply to stdout.

mod bell;
mod slash;

use std::io::IsTerminal;
use std::path::Path;

use anyhow::Result;

use crate::agents::hook::{HookAgent, HookEvent, HookInput, HookReply, calling_sessions};
use crate::app::{App, HookCall, Location};
use crate::config::Environment;
use crate::engine::HookDeadline;
use crate::flags::HookFlags;
use crate::hint::{explain, hinted};
use crate::process::{GEMINI_MARKER, GOAL_VARIABLE};
use crate::view::{log, terminal};

/// To an agent this exit code is an order to keep working, so no failure may exit with it.
const WAKE: u8 = 2;
/// An agent shows the error to the user, and carries on.
pub const FAILED: u8 = 1;

/// Answers one call from an agent, and returns the exit code. `folder` is the value of `-C`.
pub fn answer(folder: Option<&Path>, flags: &HookFlags) -> u8 {
    let deadline = HookDeadline::after(flags.timeout);
    let (app, input) = match receive(folder, flags) {
        Ok(Some(received)) => received,
        Ok(None) => return 0,
        Err(error) => {
            terminal::print_error(&error);
            return FAILED;
        }
    };
    let call = HookCall {
        app: &app,
        input: &input,
        agent: flags.agent,
        deadline,
        checks_only: flags.checks_only,
    };
    let reply = if flags.wake {
        call.wake_when_due().unwrap_or(HookReply::Nothing)
    } else {
        reply_to(&call)
    };
    // This kills what the checks have left running, before the agent goes back to work.
    drop(app);
    if let HookReply::Wake(text) = &reply {
        terminal::tell(text);
        return WAKE;
    }
    let mut json = reply.json(flags.agent);
    bell::ring_if_due(flags.agent, &mut json);
    if let Some(json) = json {
        terminal::print_json(&json);
    }
    0
}

fn reply_to(call: &HookCall<'_>) -> HookReply {
    let describe = |error| call.app.location().mask(&explain(&error));
    match call
        .input
        .command()
        .filter(|_| call.agent.has_slash_command())
    {
        Some(text) => slash::answer(call, text).unwrap_or_else(|error| {
            HookReply::BlockPrompt(format!("goalpost: {}", describe(error)))
        }),
        None => call.answer().unwrap_or_else(|error| {
            HookReply::Notify(format!("nothing was judged: {}", describe(error)))
        }),
    }
}

/// `None` for a call that is to be ignored.
fn receive(folder: Option<&Path>, flags: &HookFlags) -> Result<Option<(App, HookInput)>> {
    if std::io::stdin().is_terminal() {
        return Err(hinted(
            "`goalpost hook` is for an agent to call",
            "set that up with `goalpost hook install AGENT`",
        ));
    }
    let input = HookInput::parse(flags.agent, &std::io::read_to_string(std::io::stdin())?)?;
    let environment = Environment::read()?;
    if is_started_by_goalpost(&environment) {
        return Ok(None);
    }
    let mut location = find_workspace(folder, flags.agent, &input, &environment)?;

    // The agent gives its hooks the project's folder, and its shell only the conversation's ID.
    let is_from_agents_shell = flags.agent.project_folder(&environment).is_none()
        && calling_sessions(&environment)
            .first()
            .is_some_and(|(_, session)| *session == input.session_id);
    let speaks_for_user = matches!(
        input.event(),
        HookEvent::Prompt(_) | HookEvent::Cleared | HookEvent::AfterClear
    );
    if is_from_agents_shell && speaks_for_user {
        return Ok(None);
    }
    // The model reads the stderr of a hook that wakes it, and the output of its own shell.
    if !flags.wake && !is_from_agents_shell {
        log::start(&mut location);
        input.log();
    }
    Ok(Some((App::new(location, &bell::CONSOLE), input)))
}

/// A goal's own workers, evaluators and check commands may be agents that read the same settings.
fn is_started_by_goalpost(environment: &Environment) -> bool {
    let is_marker = |name: &String| {
        name == GOAL_VARIABLE || name == GEMINI_MARKER || name.starts_with("GOALPOST_RUN_")
    };
    environment.variables.keys().any(is_marker)
}

/// The agent's shell may have left the project that the agent was started in. That project is
/// still the workspace, unless only the shell's present folder has a goal for this conversation.
fn find_workspace(
    folder: Option<&Path>,
    agent: HookAgent,
    input: &HookInput,
    environment: &Environment,
) -> Result<Location> {
    let find = |folder: &Path| Location::find(folder, environment.clone());
    if let Some(folder) = folder {
        return find(folder);
    }
    let here = find(input.cwd.as_deref().unwrap_or(Path::new(".")));
    let Some(project) = agent.project_folder(environment) else {
        return here;
    };
    let project = find(&project)?;
    match here {
        Ok(here) if here.state.has_open_goal() && !has_goal_of(&project, &input.session_id) => {
            Ok(here)
        }
        _ => Ok(project),
    }
}

fn has_goal_of(location: &Location, session: &str) -> bool {
    let folder = location.state.current().ok().flatten();
    let Some(goal) = folder.and_then(|folder| folder.read_state().ok()) else {
        return false;
    };
    goal.progress.awaits_hook() && goal.binding.is_some_and(|bound| bound.is_of(session))
}
