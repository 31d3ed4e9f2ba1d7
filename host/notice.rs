//! What any layer may tell a person while it works. Only a front door decides whether and how it is shown.

use std::sync::OnceLock;

pub trait Listener: Send + Sync {
    /// `long` work is worth a line in a log too, and not only a spinner.
    fn begin(&self, what: &str, long: bool) -> Box<dyn Task>;
    /// What a plugin wrote to stdout and stderr.
    fn printed(&self, plugin: &str, text: &dyn Fn() -> String);
}

/// Work that lasts until this is dropped.
pub trait Task {
    fn advance(&self, bytes: u64, total: Option<u64>);
}

struct Unheard;

impl Task for Unheard {
    fn advance(&self, _: u64, _: Option<u64>) {}
}

static LISTENER: OnceLock<Box<dyn Listener>> = OnceLock::new();

/// Only the first call has any effect.
pub fn listen(listener: impl Listener + 'static) {
    let _ = LISTENER.set(Box::new(listener));
}

pub fn begin(what: &str, long: bool) -> Box<dyn Task> {
    LISTENER.get().map_or_else(
        || Box::new(Unheard) as _,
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
