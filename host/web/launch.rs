//! Starts a goal for the page, and remembers how that went, since a baseline can take far longer
//! than a request may.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Result, anyhow, ensure};
use rustix::process::{Pid, Signal, kill_process};

use super::Server;
use super::refusal::Refusal;
use crate::app::{App, Task};

/// What the user has asked for.
#[derive(Clone, PartialEq)]
pub(super) enum Subject {
    /// Its condition, or the name of the saved goal.
    NewGoal(String),
    /// The ID of the goal to resume or approve.
    Goal(String),
}

#[derive(Clone, Default)]
pub(super) enum Launch {
    #[default]
    Idle,
    Starting {
        subject: Subject,
        process: Pid,
    },
    Cancelling {
        subject: Subject,
    },
    Refused {
        subject: Subject,
        refusal: Refusal,
    },
}

impl Launch {
    /// What is on its way, and has been neither started nor refused.
    pub fn pending(&self) -> Option<&Subject> {
        match self {
            Self::Starting { subject, .. } | Self::Cancelling { subject } => Some(subject),
            Self::Idle | Self::Refused { .. } => None,
        }
    }
}

#[derive(Default)]
pub(super) struct Launcher(Mutex<Launch>);

impl Launcher {
    fn lock(&self) -> MutexGuard<'_, Launch> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn state(&self) -> Launch {
        self.lock().clone()
    }

    /// Returns whether there was anything to cancel.
    pub fn cancel(&self) -> bool {
        let mut launch = self.lock();
        let Launch::Starting { subject, process } = launch.clone() else {
            return false;
        };
        let _ = kill_process(process, Signal::TERM);
        *launch = Launch::Cancelling { subject };
        true
    }

    pub fn dismiss_refusal(&self) {
        let mut launch = self.lock();
        if launch.pending().is_none() {
            *launch = Launch::Idle;
        }
    }
}

/// The goal runs in a process of its own, so that it outlives the server.
pub(super) fn start(server: &Arc<Server>, app: &App, subject: Subject, task: &Task) -> Result<()> {
    let mut launch = server.launcher.lock();
    ensure!(
        launch.pending().is_none(),
        "a goal is being started already"
    );
    let mut goal = app.start_detached(&server.program, task)?;
    *launch = Launch::Starting {
        subject: subject.clone(),
        process: goal.process(),
    };
    let server = Arc::clone(server);
    std::thread::spawn(move || {
        let started = goal.wait_for_start();
        let mut launch = server.launcher.lock();
        let is_cancelled = matches!(*launch, Launch::Cancelling { .. });
        *launch = match started {
            Ok(_) => Launch::Idle,
            Err(error) => {
                let error = if is_cancelled {
                    anyhow!("you cancelled it")
                } else {
                    error
                };
                Launch::Refused {
                    subject,
                    refusal: Refusal::new(&server.location, &error),
                }
            }
        };
        // The process is reaped only now, so that `cancel` cannot signal a stranger with its ID.
        drop(launch);
        goal.wait_for_exit();
    });
    Ok(())
}
