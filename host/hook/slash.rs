//! `/goalpost`, as the user types it in an agent. It arrives as JSON, so neither a shell nor a
//! model has touched it.

use anyhow::{Result, bail};
use clap::Parser;

use crate::agents::hook::HookReply;
use crate::app::{
    ApproveRequest, ArmRequest, Armed, GoalRequest, GoalStatus, HookCall, ResumeRequest,
    describe_awaiting,
};
use crate::flags::{Cli, Command};
use crate::goal::{Condition, Driver};
use crate::hint::hinted;
use crate::view::{Invocation, status};

const USAGE: &str = "write /goalpost CONDITION, or /goalpost FLAGS -- CONDITION";

enum SlashCommand {
    Status,
    Clear,
    Pause,
    Set(GoalRequest),
    Resume(ResumeRequest),
    Approve(ApproveRequest),
}

pub fn answer(call: &HookCall<'_>, text: &str) -> Result<HookReply> {
    let app = call.app;
    let conversation = call.new_binding();
    let goal = match parse(text, |name| has_check(call, name))? {
        SlashCommand::Approve(request) => return answer_approve(call, &request),
        SlashCommand::Status => return answer_status(call),
        SlashCommand::Clear => {
            return Ok(HookReply::BlockPrompt(status::stopped_text(
                &app.clear()?,
                &Invocation::Slash,
            )));
        }
        SlashCommand::Pause => {
            return Ok(HookReply::BlockPrompt(status::stopped_text(
                &app.pause()?,
                &Invocation::Slash,
            )));
        }
        SlashCommand::Set(request) => app.prepare_set(&request, Some(&conversation))?,
        SlashCommand::Resume(mut request) => {
            request.choices.worker = Some(Driver::Hook.into());
            app.prepare_resume(&request)?
        }
    };
    let armed = goal.arm(ArmRequest {
        conversation: Some(conversation),
        deadline: Some(call.deadline),
        observer: Box::new(|_| {}),
    })?;
    let note = status_text(call)?;
    Ok(match armed {
        Armed::Active {
            prompt: Some(prompt),
        } => HookReply::AddContext { note, prompt },
        _ => HookReply::BlockPrompt(note),
    })
}

/// A hook cannot ask a question, so without `--yes` this only shows what there is to approve.
fn answer_approve(call: &HookCall<'_>, request: &ApproveRequest) -> Result<HookReply> {
    let mut proposal = call.app.propose_approval(&request.names)?;
    if request.is_confirmed {
        call.app
            .approve(proposal, Some(call.deadline), Box::new(|_| {}))?;
        return Ok(HookReply::BlockPrompt(status_text(call)?));
    }
    proposal.shown.withhold_details();
    let text = describe_awaiting(&proposal.shown, usize::MAX).unwrap_or_default();
    let command = [&["approve".to_owned()], &request.names[..]]
        .concat()
        .join(" ");
    Ok(HookReply::BlockPrompt(format!(
        "{text}\n\n`/goalpost {command} --yes` approves this, for this goal alone."
    )))
}

fn has_check(call: &HookCall<'_>, name: &str) -> bool {
    let status = call.app.status().unwrap_or(GoalStatus::NoGoal);
    let mut checks = status
        .goal()
        .into_iter()
        .flat_map(|goal| &goal.progress.checks);
    checks.any(|check| check.name == name)
}

fn answer_status(call: &HookCall<'_>) -> Result<HookReply> {
    let text = status_text(call)?;
    // If the agent was let stop only so that this could be answered, it goes back to work now.
    if call.owes_a_prompt()? {
        call.send_prompt(text)
    } else {
        Ok(HookReply::BlockPrompt(text))
    }
}

/// Held-out findings are left out, since the agent keeps this in a file that the model can read.
fn status_text(call: &HookCall<'_>) -> Result<String> {
    let mut status = call.app.status()?;
    if let GoalStatus::Goal(goal) = &mut status {
        goal.withhold_details();
    }
    Ok(status::text(&status, &Invocation::Slash))
}

/// A single known word is a command. Anything else is a condition, after any flags.
fn parse(text: &str, is_check: impl Fn(&str) -> bool) -> Result<SlashCommand> {
    let (first, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    let first = first.to_lowercase();
    let rest = rest.trim_start();
    let command = match (first.as_str(), rest) {
        ("", _) => Some(Command::default()),
        ("help" | "--help", "") => bail!("{USAGE}; also status, pause, resume, approve, clear"),
        (name, "") => parse_arguments(name, Vec::new()).ok(),
        ("resume", flags) if flags.starts_with("--") => {
            Some(parse_arguments("resume", split_words(flags)?)?)
        }
        // A condition may begin with this word too, as in "approve the open requests".
        ("approve", words)
            if words.split_whitespace().any(|word| word == "--yes")
                || words
                    .split_whitespace()
                    .all(|word| word.starts_with('-') || is_check(word)) =>
        {
            Some(parse_arguments("approve", split_words(words)?)?)
        }
        _ => None,
    };
    Ok(match command {
        Some(Command::Status(_)) => SlashCommand::Status,
        Some(Command::Clear(_)) => SlashCommand::Clear,
        Some(Command::Pause(_)) => SlashCommand::Pause,
        Some(Command::Resume(flags)) => SlashCommand::Resume((*flags).into()),
        Some(Command::Approve(flags)) => SlashCommand::Approve(flags.into()),
        _ => SlashCommand::Set(parse_goal(text)?),
    })
}

fn parse_goal(text: &str) -> Result<GoalRequest> {
    let (flags, condition) = split_flags(text);
    let condition = (!condition.trim().is_empty())
        .then(|| Condition::new(condition))
        .transpose()?;
    let mut arguments = split_words(flags)?;
    if condition.is_some() {
        // The condition may start with a dash, so the parser gets a placeholder.
        arguments.push("CONDITION".to_owned());
    }
    match parse_arguments("set", arguments)? {
        Command::Set(flags) if flags.has_condition() == condition.is_some() => {
            Ok(flags.with_condition(condition))
        }
        _ => Err(hinted("cannot tell where the flags end", USAGE)),
    }
}

fn parse_arguments(command: &str, arguments: Vec<String>) -> Result<Command> {
    let words = ["goalpost".to_owned(), command.to_owned()]
        .into_iter()
        .chain(arguments);
    match Cli::try_parse_from(words) {
        Ok(cli) => Ok(cli.command.unwrap_or_default()),
        Err(error) => {
            // Only clap's first paragraph is kept, because the usage after it is for a shell.
            let text = error.to_string();
            let paragraph = text.split("\n\n").next().unwrap_or_default();
            Err(hinted(paragraph.trim_start_matches("error: "), USAGE))
        }
    }
}

fn split_words(flags: &str) -> Result<Vec<String>> {
    shlex::split(flags).ok_or_else(|| hinted("a quote among the flags is not closed", USAGE))
}

/// Flags end at the first `--` that is a word of its own outside quotes, or else with their line.
fn split_flags(text: &str) -> (&str, &str) {
    if !text.starts_with("--") {
        return ("", text);
    }
    let line = text.lines().next().unwrap_or_default();
    for (at, dashes) in line.match_indices("--") {
        let end = at + dashes.len();
        let starts_word = at == 0 || line[..at].ends_with(' ');
        let ends_word = end == line.len() || line[end..].starts_with(' ');
        if starts_word && ends_word && shlex::split(&line[..at]).is_some() {
            return (&text[..at], &text[end..]);
        }
    }
    text.split_at(line.len())
}
