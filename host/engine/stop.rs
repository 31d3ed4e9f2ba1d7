//! What stops a goal from outside: a signal, or a request from another process.

use std::io::{IsTerminal, stderr, stdin, stdout};
use std::time::Duration;

use anyhow::Result;
use rustix::process::{getpid, kill_process};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::goal::{Ending, Outcome};
use crate::process::clock;
use crate::store::{State, Stop};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub struct Stops {
    interrupt: Signal,
    terminate: Signal,
    hang_up: Option<Signal>,
    /// With a handler for this signal, a write past `ulimit -f` fails and does not kill goalpost.
    _file_too_large: Signal,
    /// This is `None` for a command that owns no goal, and so takes no requests.
    state: Option<State>,
    /// Another source of endings, which is asked whenever requests are looked for.
    pub watch: Option<Box<dyn FnMut() -> Option<Ending>>>,
}

impl Stops {
    pub fn listen(state: Option<&State>) -> Result<Self> {
        // A handler for SIGHUP would undo `nohup`, under which no stream is a terminal.
        let on_terminal = stdin().is_terminal() || stdout().is_terminal() || stderr().is_terminal();
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            hang_up: on_terminal
                .then(|| signal(SignalKind::hangup()))
                .transpose()?,
            _file_too_large: signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?,
            state: state.cloned(),
            watch: None,
        })
    }

    /// The ending that another process has asked for, if one has.
    pub fn requested(&self) -> Option<Ending> {
        requested_of(self.state.as_ref())
    }

    /// Waits for a signal or a request. Cancelling this future loses neither.
    pub async fn next(&mut self) -> Ending {
        let Self {
            interrupt,
            terminate,
            hang_up,
            state,
            watch,
            ..
        } = self;
        let hung_up = async { hang_up.as_mut()?.recv().await };
        let requested = async {
            loop {
                if let Some(ending) = requested_of(state.as_ref()).or_else(|| watch.as_mut()?()) {
                    return ending;
                }
                tokio::time::sleep(POLL_INTERVAL).await;
            }
        };
        let paused = |reason| Ending::new(Outcome::Paused, reason);
        tokio::select! {
            _ = interrupt.recv() => paused("Paused by Ctrl-C."),
            _ = terminate.recv() => paused("Paused by SIGTERM."),
            Some(()) = hung_up => paused("Paused because the terminal closed."),
            ending = requested => ending,
        }
    }
}

fn requested_of(state: Option<&State>) -> Option<Ending> {
    state?.requested_stop().map(Stop::ending)
}

/// Runs `work` for a command that owns no goal. `None` means that a signal came first.
pub fn unless_interrupted<T>(work: impl Future<Output = Result<T>>) -> Result<Option<T>> {
    super::block_on(async {
        let mut stops = Stops::listen(None)?;
        tokio::select! {
            done = work => done.map(Some),
            _ = stops.next() => Ok(None),
        }
    })
}

/// Answers each Ctrl-Z by calling `suspend_others`, suspending this process, and once it runs again
/// calling what that returned. Workers and racers have sessions of their own, so the terminal's
/// signal does not reach them. This returns only if it cannot listen.
pub async fn on_ctrl_z<Resume: FnOnce()>(suspend_others: impl Fn() -> Resume) -> anyhow::Error {
    let mut ctrl_z = match signal(SignalKind::from_raw(rustix::process::Signal::TSTP.as_raw())) {
        Ok(signal) => signal,
        Err(error) => return error.into(),
    };
    loop {
        ctrl_z.recv().await;
        let _stopped = clock::stop();
        let resume_others = suspend_others();
        let _ = kill_process(getpid(), rustix::process::Signal::STOP);
        resume_others();
    }
}
