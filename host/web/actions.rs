//! What the page can do. Each is the command of that name, in a process of its own, so a goal outlives the server.

use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::process::{Command, Stdio};
use std::sync::{Arc, PoisonError, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::Server;
use crate::process::{detach, run_tool};
use crate::text::encoding::decode;

/// How long the page waits to hear that a goal was refused. Later news shows on the page itself.
const STARTUP_TIMEOUT: Duration = Duration::from_secs(2);

/// All that a request can say. There is no field for a worker, a command or trust.
#[derive(Default, serde::Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Fields {
    text: String,
    /// A saved goal's name.
    saved: String,
    /// The goal that the page was showing, which may since have been replaced.
    goal: String,
    request: String,
}

/// Gives a sentence for the user.
pub fn act(server: &Arc<Server>, action: &str, fields: &Fields) -> Result<String> {
    let goalpost = |arguments: &[&str]| {
        let mut command = Command::new(&server.program);
        command
            .current_dir(&server.location.root)
            .args(arguments)
            .env("NO_COLOR", "1");
        let environment = &server.location.environment;
        command
            .envs(environment.offline.then_some(("GOALPOST_OFFLINE", "1")))
            .envs(environment.locked.then_some(("GOALPOST_LOCKED", "1")));
        command
    };
    if action == "set" {
        let what = if fields.saved.is_empty() {
            "-".to_owned()
        } else {
            format!("--goal={}", fields.saved)
        };
        let choices = serde_json::to_string(&server.choices)?;
        return start(
            server,
            goalpost(&["run", "--json", "--choices", &choices, &what]),
            &fields.text,
        );
    }
    let goal = server
        .location
        .state
        .current()?
        .filter(|goal| goal.id == fields.goal)
        .context("the goal has changed since the page was drawn")?;
    match action {
        "resume" => start(server, goalpost(&["resume", "--json"]), ""),
        "pause" | "clear" => finish(goalpost(&[action])),
        "say" => finish(goalpost(&["say", "--", &fields.text])),
        "allow" | "deny" => {
            let asking = server
                .location
                .state
                .observe(&goal)?
                .asking
                .filter(|asking| asking.id == fields.request);
            goal.leave_answer(
                &asking.context("that request is no longer open")?.id,
                action == "allow",
            )?;
            Ok(if action == "allow" {
                "Allowed."
            } else {
                "Denied."
            }
            .to_owned())
        }
        _ => bail!("there is no such action"),
    }
}

fn finish(mut command: Command) -> Result<String> {
    let output = run_tool(
        &mut command,
        &[],
        Duration::from_mins(1),
        1 << 20,
        || Ok(()),
    )?;
    ensure!(output.status.success(), "{}", decode(&output.stderr).trim());
    Ok(decode(&output.stdout)
        .lines()
        .next()
        .unwrap_or_default()
        .to_owned())
}

fn start(server: &Arc<Server>, mut command: Command, stdin: &str) -> Result<String> {
    let [mut input, mut errors] = [tempfile::tempfile()?, tempfile::tempfile()?];
    input
        .write_all(stdin.as_bytes())
        .and_then(|()| input.rewind())?;
    detach(
        command
            .stdin(input)
            .stdout(Stdio::piped())
            .stderr(errors.try_clone()?),
    );
    let mut child = command.spawn().context("cannot start goalpost")?;
    let (server, (sender, receiver)) = (Arc::clone(server), mpsc::channel());
    let note = move |refusal| {
        *server
            .refusal
            .lock()
            .unwrap_or_else(PoisonError::into_inner) = refusal
    };
    note(None);
    std::thread::spawn(move || {
        // Its first event says that it has started. It needs no reader for the rest.
        let has_started = child
            .stdout
            .take()
            .and_then(|events| BufReader::new(events).lines().next())
            .is_some();
        let mut said = String::new();
        let _ = errors
            .rewind()
            .and_then(|()| errors.read_to_string(&mut said));
        let refusal = (!has_started).then(|| said.trim().to_owned());
        if let Err(mpsc::SendError(too_late)) = sender.send(refusal) {
            note(too_late);
        }
        let _ = child.wait();
    });
    match receiver.recv_timeout(STARTUP_TIMEOUT) {
        Ok(Some(refusal)) => bail!(refusal),
        Ok(None) => Ok("The goal is active.".to_owned()),
        Err(_) => Ok("Measuring the baseline.".to_owned()),
    }
}
