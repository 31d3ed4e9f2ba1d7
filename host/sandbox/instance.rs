//! Instantiates a plugin, enforces its limits, and says why a call failed.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use wasmtime::component::{Instance, InstancePre};
use wasmtime::{Store, Trap, UpdateDeadline};

use super::limits::{Deadline, MAX_ANSWER_BYTES, MemoryLimiter};
use super::wasi::InertWasi;
use super::wasmtime_errors::{is_hostcall_fuel_exhausted, is_output_overflow};
use super::{Inputs, ResourceLimits};
use crate::goal::format_duration;
use crate::store::Blob;
use crate::text::truncate::cut;

/// The data of an instance's `Store`, which the imports work on.
pub struct HostState {
    pub wasi: InertWasi,
    /// Only `check` has inputs. During any other call, using an import is an error.
    pub inputs: Option<Arc<dyn Inputs>>,
    /// The blobs that the plugin has been given. A blob's ID is its index here.
    pub blobs: Vec<Blob>,
    pub deadline: Deadline,
    /// The error of the import that failed. It is kept here and not passed through Wasmtime, so
    /// that the caller gets it with its type, its causes and its hint.
    pub import_error: Option<anyhow::Error>,
    memory: MemoryLimiter,
}

impl HostState {
    /// Adds to the limits of the call that is under way, because it has been given more input.
    pub fn add_allowance(&mut self, more: ResourceLimits) {
        self.deadline.postpone(more.cpu_time);
        self.memory.add_to_limit(more.memory_bytes);
    }
}

/// A running plugin. When it is dropped, what it printed is passed to [`crate::notice`].
pub struct PluginInstance {
    pub store: Store<HostState>,
    pub handle: Instance,
    name: String,
    is_muted: bool,
}

impl PluginInstance {
    pub fn new(
        name: &str,
        linked: &InstancePre<HostState>,
        inputs: Option<Arc<dyn Inputs>>,
        limits: ResourceLimits,
    ) -> Result<Self> {
        let state = HostState {
            wasi: InertWasi::new(),
            inputs,
            blobs: Vec::new(),
            deadline: Deadline::after(limits.cpu_time),
            import_error: None,
            memory: MemoryLimiter::default(),
        };
        let mut store = Store::new(linked.engine(), state);
        store.limiter(|state| &mut state.memory);
        store.set_hostcall_fuel(MAX_ANSWER_BYTES);
        store.epoch_deadline_callback(|store| {
            if store.data().deadline.has_passed() {
                Ok(UpdateDeadline::Interrupt)
            } else {
                Ok(UpdateDeadline::Continue(1))
            }
        });
        // Instantiating runs the plugin's start functions, so the limits apply to it too.
        let handle = call_with_limits(&mut store, limits, |store| linked.instantiate(store))?;
        Ok(Self {
            store,
            handle,
            name: name.to_owned(),
            is_muted: false,
        })
    }

    pub fn call<T>(
        &mut self,
        limits: ResourceLimits,
        call: impl FnOnce(&mut Store<HostState>) -> wasmtime::Result<T>,
    ) -> Result<T> {
        call_with_limits(&mut self.store, limits, call)
    }

    pub fn mute(&mut self) {
        self.is_muted = true;
    }
}

impl Drop for PluginInstance {
    fn drop(&mut self) {
        if !self.is_muted {
            crate::notice::printed(&self.name, || self.store.data().wasi.printed());
        }
    }
}

fn call_with_limits<T>(
    store: &mut Store<HostState>,
    limits: ResourceLimits,
    call: impl FnOnce(&mut Store<HostState>) -> wasmtime::Result<T>,
) -> Result<T> {
    store.set_epoch_deadline(1);
    let state = store.data_mut();
    state.deadline = Deadline::after(limits.cpu_time);
    // WebAssembly memory never shrinks, so a scanner must keep the limit of its largest file.
    state.memory.raise_limit(limits.memory_bytes);
    call(store).map_err(|error| match store.data_mut().import_error.take() {
        Some(import_error) => import_error,
        None => explain_failure(&error, store.data(), limits),
    })
}

fn explain_failure(
    error: &wasmtime::Error,
    state: &HostState,
    limits: ResourceLimits,
) -> anyhow::Error {
    let cause = error.root_cause();
    let printed = state.wasi.printed();
    match error.downcast_ref::<Trap>() {
        Some(Trap::Interrupt) => anyhow!(
            "the plugin ran out of time after {}",
            format_duration(limits.cpu_time)
        ),
        Some(Trap::StackOverflow) => anyhow!("the plugin overflowed its stack"),
        Some(_) if printed.is_empty() => anyhow!("the plugin crashed: {cause}"),
        Some(_) => anyhow!("the plugin crashed: {}", crash_message(&printed)),
        None if is_output_overflow(error) => anyhow!("the plugin printed more than 16 MiB"),
        None if is_hostcall_fuel_exhausted(error) => {
            anyhow!("the plugin's answer is larger than 16 MiB")
        }
        None => anyhow!("{cause}"),
    }
}

/// Picks the cause of a crash out of what the plugin printed. That is Rust's panic message if there
/// is one, and otherwise the end of the output, where other runtimes print their exception.
fn crash_message(printed: &str) -> String {
    const MAX_BYTES: usize = 1000;
    let Some(panic_start) = printed.rfind("panicked at ") else {
        let tail_start = printed.ceil_char_boundary(printed.len().saturating_sub(MAX_BYTES));
        return printed[tail_start..].to_owned();
    };
    let lines: Vec<&str> = printed[panic_start..]
        .lines()
        .filter(|line| !line.starts_with("note: run with `RUST_BACKTRACE"))
        .collect();
    cut(&lines.join(" "), MAX_BYTES).into_owned()
}
