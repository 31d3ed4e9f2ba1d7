//! Lets any layer report slow work, such as a download. The front door installs a listener, and so
//! decides whether and how that is shown.

use std::sync::OnceLock;

pub trait Listener: Send + Sync {
    /// `long` work is also announced where there is no terminal to show a spinner.
    fn begin(&self, what: &str, long: bool) -> Box<dyn Task>;
    /// `text` gives what a plugin wrote to its stdout and stderr.
    fn printed(&self, plugin: &str, text: &dyn Fn() -> String);
}

/// The work is shown until this is dropped.
pub trait Task {
    fn advance(&self, bytes: u64, total: Option<u64>);
}

struct SilentTask;

impl Task for SilentTask {
    fn advance(&self, _: u64, _: Option<u64>) {}
}

static LISTENER: OnceLock<Box<dyn Listener>> = OnceLock::new();

/// Only the first call has any effect.
pub fn listen(listener: impl Listener + 'static) {
    let _ = LISTENER.set(Box::new(listener));
}

pub fn begin(what: &str, long: bool) -> Box<dyn Task> {
    LISTENER.get().map_or_else(
        || Box::new(SilentTask) as _,
        |listener| listener.begin(what, long),
    )
}

pub fn printed(plugin: &str, text: impl Fn() -> String) {
    if let Some(listener) = LISTENER.get() {
        listener.printed(plugin, &text);
    }
}

pub fn size(bytes: u64) -> String {
    indicatif::DecimalBytes(bytes).to_string()
}
