//! Rings the bell of the terminal that the agent runs in. A hook's own stderr is a pipe.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::agents::hook::HookAgent;
use crate::app::Console;

const BELL: &str = "\x07";

/// It keeps the bell for the reply.
pub static CONSOLE: HookConsole = HookConsole {
    has_rung: AtomicBool::new(false),
};

pub struct HookConsole {
    has_rung: AtomicBool,
}

impl Console for HookConsole {
    fn ring_bell(&self) {
        self.has_rung.store(true, Ordering::SeqCst);
    }
}

/// If the bell is due, asks the agent in `reply` to ring it, or else rings it directly.
pub fn ring_if_due(agent: HookAgent, reply: &mut Option<Value>) {
    if !CONSOLE.has_rung.load(Ordering::SeqCst) {
        return;
    }
    if let Some(key) = agent.terminal_key() {
        reply.get_or_insert_with(|| json!({}))[key] = BELL.into();
    } else if let Ok(mut terminal) = std::fs::File::options().write(true).open("/dev/tty") {
        let _ = terminal.write_all(BELL.as_bytes());
    }
}
