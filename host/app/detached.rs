//! Runs a goal in a process of its own, so that it outlives the page or the command that started
//! it.
//!
//! The new process is this program again. It reads a [`Task`] from stdin, calls the same use cases
//! as the command line does, and writes one [`Startup`] to stdout. After that the two processes
//! share only the goal's journal.

use std::io::{BufRead, BufReader, Seek, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, anyhow, bail};
use futures::FutureExt;
use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};

use super::{App, ArmRequest, GoalRequest, ResumeRequest};
use super::{CheckOptions, LoopRequest};
use crate::engine::{Observer, unless_interrupted};
use crate::goal::Event;
use crate::hint::{hint_of, hinted};
use crate::notice;
use crate::process::{LOG_FILE_VARIABLE, blocking, detach};

#[derive(Clone, Serialize, Deserialize)]
pub enum Job {
    Run(GoalRequest),
    Loop(LoopRequest),
    Resume(ResumeRequest),
}

impl Job {
    pub(super) fn checks(&self) -> &CheckOptions {
        match self {
            Self::Run(request) => &request.checks,
            Self::Loop(request) => &request.checks,
            Self::Resume(request) => &request.checks,
        }
    }
}

/// What a process of its own is started for.
#[derive(Serialize, Deserialize)]
pub enum Task {
    Work(Box<Job>),
    /// Approves the failures with these fingerprints, which the user was shown.
    Approve(Vec<String>),
}

/// How a job began. Only the first one that the process writes counts.
#[derive(Serialize, Deserialize)]
enum Startup {
    Started {
        id: String,
    },
    Refused {
        message: String,
        hint: Option<String>,
    },
}

pub struct DetachedGoal {
    process: Child,
}

impl DetachedGoal {
    /// The hidden subcommand that calls [`Self::serve`].
    pub const SUBCOMMAND: &str = "__run-job";

    /// The other end of [`App::start_detached`]. It returns when the goal has ended.
    pub fn serve(app: Result<App>) {
        let ran = app.and_then(|app| {
            app.run_job()
                .map_err(|error| app.location.mask_error(&error))
        });
        if let Err(error) = ran {
            answer(&Startup::Refused {
                message: format!("{error:#}"),
                hint: hint_of(&error).map(str::to_owned),
            });
        }
    }

    /// Blocks until the goal has been set or resumed, and returns its ID. The error says why it was
    /// not.
    pub fn wait_for_start(&mut self) -> Result<String> {
        let stdout = self
            .process
            .stdout
            .take()
            .context("it was waited for before")?;
        let Some(line) = BufReader::new(stdout).lines().next() else {
            bail!("stopped before the goal was set");
        };
        match serde_json::from_str(&line?).context("cannot read goalpost's answer")? {
            Startup::Started { id } => Ok(id),
            Startup::Refused {
                message,
                hint: Some(hint),
            } => Err(hinted(message, hint)),
            Startup::Refused {
                message,
                hint: None,
            } => Err(anyhow!(message)),
        }
    }

    /// SIGTERM stops it.
    pub fn process(&self) -> Pid {
        Pid::from_child(&self.process)
    }

    /// Blocks until the process exits, so that it does not stay behind as a zombie.
    pub fn wait_for_exit(mut self) {
        let _ = self.process.wait();
    }
}

impl App {
    /// `program` is goalpost's own executable.
    pub fn start_detached(&self, program: &Path, task: &Task) -> Result<DetachedGoal> {
        let mut input = tempfile::tempfile()?;
        serde_json::to_writer(&mut input, task)?;
        input.rewind()?;

        let environment = &self.location.environment;
        let mut command = Command::new(program);
        command
            .arg(DetachedGoal::SUBCOMMAND)
            .current_dir(&self.location.root)
            .envs(environment.offline.then_some(("GOALPOST_OFFLINE", "1")))
            .envs(environment.locked.then_some(("GOALPOST_LOCKED", "1")))
            .stdin(input)
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        if let Some(file) = &self.location.log_file {
            // The new process starts in another folder.
            command.env(LOG_FILE_VARIABLE, file);
        }
        detach(&mut command);
        let process = command.spawn().context("cannot start goalpost")?;
        Ok(DetachedGoal { process })
    }

    /// Starts `job` in the background, and returns its goal's ID once that is set. A signal before
    /// then stops it.
    pub fn start_in_background(&self, program: &Path, job: &Job) -> Result<String> {
        // Only this process can ask the user for trust.
        self.plan_job(job)?;
        let mut goal = self.start_detached(program, &Task::Work(Box::new(job.clone())))?;
        let process = goal.process();
        let _task = notice::begin("Measuring the baseline", false);
        let started = unless_interrupted(blocking(move || goal.wait_for_start()))?;
        started.ok_or_else(|| {
            let _ = kill_process(process, Signal::TERM);
            anyhow!("stopped before the goal was set")
        })
    }

    fn run_job(&self) -> Result<()> {
        self.refuse_worker()?;

        let observer: Observer = Box::new(|record| {
            if let Event::GoalStarted { id, .. } | Event::GoalResumed { id, .. } = &record.event {
                answer(&Startup::Started { id: id.clone() });
            }
        });
        let goal = match serde_json::from_reader(std::io::stdin().lock())? {
            Task::Work(job) => self.prepare(&job)?,
            Task::Approve(shown) => return self.approve_as_shown(&shown, observer),
        };
        if goal.is_for_hook() {
            goal.arm(ArmRequest {
                conversation: self.calling_conversation(),
                deadline: None,
                observer,
            })?;
        } else {
            // No terminal is attached, so only the page can answer a request for permission.
            goal.run(observer, &|_| std::future::ready(None).boxed_local())?;
        }
        Ok(())
    }
}

/// The reader may have gone, which is no reason to stop the goal.
fn answer(startup: &Startup) {
    let line = serde_json::to_string(startup).expect("plain data");
    let _ = writeln!(std::io::stdout(), "{line}");
}
