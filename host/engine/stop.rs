//! What stops a goal from outside: a signal, or a request from another process.

use std::io::IsTerminal;
use std::time::Duration;

use anyhow::Result;
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::goal::{Ending, Outcome};
use crate::store::State;

const POLL: Duration = Duration::from_millis(50);

pub struct Stops {
    interrupt: Signal,
    terminate: Signal,
    hang_up: Option<Signal>,
    /// Listened for only so that a write past `ulimit -f` is an error, and not the end of the process.
    _file_too_large: Signal,
    /// `None` for a command that owns no goal, and so takes no requests.
    state: Option<State>,
}

impl Stops {
    pub fn listen(state: Option<&State>) -> Result<Self> {
        // Listening would undo `nohup`, which leaves none of these a terminal.
        let on_terminal = std::io::stdin().is_terminal()
            || std::io::stdout().is_terminal()
            || std::io::stderr().is_terminal();
        Ok(Self {
            interrupt: signal(SignalKind::interrupt())?,
            terminate: signal(SignalKind::terminate())?,
            hang_up: on_terminal
                .then(|| signal(SignalKind::hangup()))
                .transpose()?,
            _file_too_large: signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?,
            state: state.cloned(),
        })
    }

    /// Loses nothing when it is cancelled.
    pub async fn next(&mut self) -> Ending {
        let Self {
            interrupt,
            terminate,
            hang_up,
            state,
            ..
        } = self;
        let paused = |reason| Ending::new(Outcome::Paused, reason);
        let requested = async {
            loop {
                if let Some(stop) = state.as_ref().and_then(State::requested_stop) {
                    return stop.ending();
                }
                tokio::time::sleep(POLL).await;
            }
        };
        tokio::select! {
            _ = interrupt.recv() => paused("Paused by Ctrl-C."),
            _ = terminate.recv() => paused("Paused by SIGTERM."),
            Some(()) = async { hang_up.as_mut()?.recv().await } => paused("Paused because the terminal closed."),
            ending = requested => ending,
        }
    }
}
