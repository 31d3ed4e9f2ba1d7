//! `hook`, `hook install` and `hook uninstall`.

use std::io::IsTerminal;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use super::args::{Hook, HookSetup};
use super::slash;
use super::terminal::{self, print, print_json};
use crate::config::Environment;
use crate::hint::{explain, hinted};
use crate::hook::{self, Call, HookAgent, HookEvent, HookInput, HookReply};
use crate::plan::{Draft, Host, Location, Selection};
use crate::text::terminal::short;

/// To an agent this is an order to keep working, so no failure may exit with it.
const WAKE: u8 = 2;
/// An agent shows this to the user, and carries on.
pub const FAILED: u8 = 1;

/// Answers one call from an agent. Gives the exit code.
pub fn serve(folder: Option<&Path>, args: &Hook) -> u8 {
    let call = match receive(folder, args) {
        Ok(Some(call)) => call,
        Ok(None) => return 0,
        Err(error) => {
            terminal::complain(&error);
            return FAILED;
        }
    };
    let explain = |error: &anyhow::Error| call.location.masked(&explain(error));
    let reply = match call
        .input
        .command()
        .filter(|_| call.agent == HookAgent::Claude)
    {
        _ if args.wake => call.wake().unwrap_or(HookReply::Nothing),
        Some(text) => slash::answer(&call, text)
            .unwrap_or_else(|error| HookReply::Answer(format!("goalpost: {}", explain(&error)))),
        None => call.answer().unwrap_or_else(|error| {
            HookReply::Tell(format!("nothing was judged: {}", explain(&error)))
        }),
    };
    if let HookReply::Wake(text) = &reply {
        terminal::tell(text);
        return WAKE;
    }
    reply.json(call.agent).as_ref().map(print_json);
    0
}

/// `None` for a caller that is to be left alone.
fn receive(folder: Option<&Path>, args: &Hook) -> Result<Option<Call>> {
    if std::io::stdin().is_terminal() {
        return Err(hinted(
            "`goalpost hook` is for an agent to call",
            "set that up with `goalpost hook install AGENT`",
        ));
    }
    let input = HookInput::parse(
        args.agent.unwrap_or_default(),
        &std::io::read_to_string(std::io::stdin())?,
    )?;
    let environment = Environment::read()?;
    if hook::is_own_child(&environment) {
        return Ok(None);
    }
    // The agent's shell may have left the folder that it was started in.
    let started_in = args.agent.unwrap_or_default().project_folder(&environment);
    let find = |folder: &Path| Location::find(folder, environment.clone());
    let here = find(folder.or(input.cwd.as_deref()).unwrap_or(Path::new(".")));
    let is_bound = |location: &Location| {
        let goal = location
            .state
            .current()
            .ok()
            .flatten()
            .and_then(|goal| goal.progress().ok());
        goal.is_some_and(|goal| {
            goal.awaits_hook()
                && goal
                    .binding
                    .is_some_and(|bound| bound.is_of(&input.session_id))
        })
    };
    let location = match started_in
        .as_deref()
        .filter(|_| folder.is_none())
        .map(find)
        .transpose()?
    {
        Some(project)
            if is_bound(&project)
                || !here
                    .as_ref()
                    .is_ok_and(|location| location.state.has_open_goal()) =>
        {
            project
        }
        _ => here?,
    };
    // The agent's shell has the conversation's ID but not that folder, and may not speak for the user.
    let from_shell = started_in.is_none()
        && location
            .calling_conversation()
            .is_some_and(|shell| shell.is_of(&input.session_id));
    if from_shell
        && matches!(
            input.event(),
            HookEvent::Prompt(_) | HookEvent::Cleared | HookEvent::AfterClear
        )
    {
        return Ok(None);
    }
    Ok(Some(Call::new(
        location,
        input,
        args.agent,
        args.timeout,
        args.checks_only,
    )))
}

pub fn set_up(location: &Location, setup: &HookSetup, json: bool) -> Result<()> {
    let (agent, changed, notes, done) = match *setup {
        HookSetup::Install {
            agent,
            checks_only,
            timeout,
        } => {
            if timeout < Duration::from_secs(1) {
                return Err(hinted(
                    "an agent needs a timeout for its hook",
                    "try --timeout 1h",
                ));
            }
            let changed = crate::agents::hook::install(
                &location.root,
                &location.environment,
                agent,
                checks_only,
                timeout,
            )?;
            let mut notes =
                crate::agents::hook::obstacles(&location.root, &location.environment, agent);
            notes.push(format!(
                "Start {agent} in {}, where it finds the hook.",
                location.root.display()
            ));
            notes.extend(if checks_only {
                checks_only_obstacle(location)
            } else {
                Some(how_to_set(agent).to_owned())
            });
            (
                agent,
                changed,
                notes,
                if changed {
                    "Installed the hook in"
                } else {
                    "The hook is already in"
                },
            )
        }
        HookSetup::Uninstall { agent } => {
            let changed = crate::agents::hook::uninstall(&location.root, agent)?;
            (
                agent,
                changed,
                Vec::new(),
                if changed {
                    "Removed the hook from"
                } else {
                    "There is no hook of goalpost's in"
                },
            )
        }
    };
    let file = location
        .root
        .join(agent.settings_file())
        .to_string_lossy()
        .into_owned();
    if json {
        print_json(
            &json!({"agent": agent.name(), "file": file, "changed": changed, "notes": notes}),
        );
    } else {
        let lines = std::iter::once(format!("{done} {file}.")).chain(notes);
        print(
            &lines
                .map(|line| short(&line, 2000))
                .collect::<Vec<_>>()
                .join("\n"),
        );
    }
    Ok(())
}

fn how_to_set(agent: HookAgent) -> &'static str {
    match agent {
        HookAgent::Claude => {
            "Set a goal with `/goalpost CONDITION` in it, or with `goalpost set CONDITION` here."
        }
        HookAgent::Codex | HookAgent::Gemini => "Set a goal with `goalpost set CONDITION`.",
    }
}

fn checks_only_obstacle(location: &Location) -> Option<String> {
    let ready = Host::new(location.clone()).and_then(|host| {
        hook::ensure_guarding(location, &Draft::resolve(&host, Selection::default())?)
    });
    ready
        .err()
        .map(|error| format!("It cannot hold the agent back yet: {}.", explain(&error)))
}
