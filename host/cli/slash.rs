//! `/goalpost`, as typed in Claude Code. It arrives as JSON, so no shell and no model has touched it.

use anyhow::{Result, anyhow};
use clap::Parser;

use super::args::{Cli, Command};
use super::set::{self, Armed, Caller};
use super::{control, run, views};
use crate::goal::{Condition, HOOK_WORKER};
use crate::hint::hinted;
use crate::hook::{Call, HookReply};

const USAGE: &str = "write /goalpost CONDITION, or /goalpost FLAGS -- CONDITION";

pub fn answer(call: &Call, text: &str) -> Result<HookReply> {
    let location = &call.location;
    let asker = Caller {
        binding: Some(call.fresh_binding()),
        deadline: Some(call.deadline),
        observer: Box::new(|_| {}),
    };
    let armed = match parse(text)? {
        (Command::Set(args), condition) => set::arm(location, *args, condition, asker)?,
        (Command::Resume(mut args), _) => {
            args.team.worker = Some(HOOK_WORKER.to_owned());
            set::rearm(run::reopen(location.clone(), *args)?, true, asker)?
        }
        (Command::Clear, _) => return Ok(HookReply::Answer(control::clear(location)?.text)),
        (Command::Pause, _) => return Ok(HookReply::Answer(control::pause(location)?.text)),
        _ => {
            let status = status(call)?;
            // The agent was let stop only so that this could be answered.
            let interrupted = call
                .goal_in(&location.state)?
                .is_some_and(|(_, goal)| goal.owes_a_prompt());
            return if interrupted {
                call.prompt(status)
            } else {
                Ok(HookReply::Answer(status))
            };
        }
    };
    let note = status(call)?;
    Ok(match armed {
        Armed::Active {
            prompt: Some(prompt),
        } => HookReply::Begin { note, prompt },
        _ => HookReply::Answer(note),
    })
}

/// As a worker may see it, since the agent keeps it in a file that the model can read.
fn status(call: &Call) -> Result<String> {
    let mut goal = views::current(&call.location)?;
    views::withhold_details(goal.as_mut_slice());
    let text = views::status_text(&call.location, goal)?;
    Ok(text
        .replace("`goalpost run ", "`/goalpost ")
        .replace("`goalpost resume`", "`/goalpost resume`"))
}

/// A single known word is a command. Anything else is a condition, after any flags.
fn parse(text: &str) -> Result<(Command, Option<Condition>)> {
    let command = |words: &[String]| {
        let cli = Cli::try_parse_from(std::iter::once(&"goalpost".to_owned()).chain(words));
        cli.map(|cli| cli.command.unwrap_or(Command::Status))
            .map_err(|error| {
                let message = error.to_string();
                hinted(
                    message
                        .split("\n\n")
                        .next()
                        .unwrap_or_default()
                        .trim_start_matches("error: "),
                    USAGE,
                )
            })
    };
    let words = |flags: &str| {
        shlex::split(flags).ok_or_else(|| hinted("a quote among the flags is not closed", USAGE))
    };
    let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    match (first.to_lowercase(), rest.trim_start()) {
        (name, _) if name.is_empty() => return Ok((Command::Status, None)),
        (name, "") if name == "help" || name == "--help" => {
            return Err(anyhow!("{USAGE}; also status, pause, resume, clear"));
        }
        (name, "") => {
            if let Ok(
                known @ (Command::Status | Command::Clear | Command::Pause | Command::Resume(_)),
            ) = command(&[name])
            {
                return Ok((known, None));
            }
        }
        (name, flags) if name == "resume" && flags.starts_with("--") => {
            return Ok((command(&[vec![name], words(flags)?].concat())?, None));
        }
        _ => {}
    }
    let (flags, condition) = split_flags(text);
    let condition = (!condition.trim().is_empty())
        .then(|| Condition::new(condition))
        .transpose()?;
    let mut arguments = [vec!["set".to_owned()], words(flags)?].concat();
    // The condition stays away from the parser, which has this in its place.
    arguments.extend(condition.as_ref().map(|_| "CONDITION".to_owned()));
    match command(&arguments)? {
        Command::Set(args) if condition.is_none() && args.goal.condition.is_some() => {
            Err(hinted("cannot tell where the flags end", USAGE))
        }
        set => Ok((set, condition)),
    }
}

/// Flags end at the first `--` that is a word of its own outside quotes, or with their line.
fn split_flags(text: &str) -> (&str, &str) {
    if !text.starts_with("--") {
        return ("", text);
    }
    let line = text.lines().next().unwrap_or_default();
    let ends_flags = |at: &usize| {
        let (before, after) = (&line[..*at], &line[at + 2..]);
        (before.is_empty() || before.ends_with(' '))
            && (after.is_empty() || after.starts_with(' '))
            && shlex::split(before).is_some()
    };
    match line.match_indices("--").map(|(at, _)| at).find(ends_flags) {
        Some(at) => (&text[..at], &text[at + 2..]),
        None => text.split_at(line.len()),
    }
}
