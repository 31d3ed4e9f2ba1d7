//! One instance of a plugin, held to its limits.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use wasmtime::component::{Instance, InstancePre};
use wasmtime::{Store, Trap, UpdateDeadline};

use super::limits::{Deadline, MAX_ANSWER_BYTES, Memory};
use super::wasi::Inert;
use super::{Allowance, Inputs};
use crate::goal::format_duration;
use crate::store::Blob;
use crate::text::truncate::cut;

/// What the host keeps for one instance.
pub struct Guest {
    pub wasi: Inert,
    /// `None` outside `check`, where no import may be called.
    pub inputs: Option<Arc<dyn Inputs>>,
    /// The blobs handed out so far. An ID is a place in this list.
    pub blobs: Vec<Blob>,
    pub deadline: Deadline,
    /// Why an import did not return, kept whole for the caller.
    pub refusal: Option<anyhow::Error>,
    memory: Memory,
}

pub struct Running {
    pub store: Store<Guest>,
    pub instance: Instance,
    /// Whom what the instance printed is credited to.
    pub speaker: Option<String>,
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(name) = &self.speaker {
            crate::notice::printed(name, || self.store.data().wasi.printed());
        }
    }
}

impl Running {
    pub fn start(
        name: &str,
        ready: &InstancePre<Guest>,
        inputs: Option<Arc<dyn Inputs>>,
        allowance: Allowance,
    ) -> Result<Self> {
        let guest = Guest {
            wasi: Inert::new(),
            inputs,
            blobs: Vec::new(),
            deadline: Deadline::after(allowance.time),
            refusal: None,
            memory: Memory::default(),
        };
        let mut store = Store::new(ready.engine(), guest);
        store.limiter(|guest| &mut guest.memory);
        store.set_hostcall_fuel(MAX_ANSWER_BYTES);
        store.epoch_deadline_callback(|store| {
            Ok(if store.data().deadline.has_passed() {
                UpdateDeadline::Interrupt
            } else {
                UpdateDeadline::Continue(1)
            })
        });
        // Instantiating runs the plugin's start functions, so it is limited too.
        let instance = limited(&mut store, allowance, |store| ready.instantiate(store))?;
        Ok(Self {
            store,
            instance,
            speaker: Some(name.to_owned()),
        })
    }

    pub fn call<T>(
        &mut self,
        allowance: Allowance,
        call: impl FnOnce(&mut Store<Guest>) -> wasmtime::Result<T>,
    ) -> Result<T> {
        limited(&mut self.store, allowance, call)
    }
}

fn limited<T>(
    store: &mut Store<Guest>,
    allowance: Allowance,
    call: impl FnOnce(&mut Store<Guest>) -> wasmtime::Result<T>,
) -> Result<T> {
    store.set_epoch_deadline(1);
    let guest = store.data_mut();
    guest.deadline = Deadline::after(allowance.time);
    // Memory never shrinks, so a scanner keeps what its largest file earned.
    guest.memory.limit = guest.memory.limit.max(allowance.memory);
    call(store).map_err(|error| {
        store
            .data_mut()
            .refusal
            .take()
            .unwrap_or_else(|| explain(&error, store.data(), allowance))
    })
}

fn explain(error: &wasmtime::Error, guest: &Guest, allowance: Allowance) -> anyhow::Error {
    let cause = error.root_cause().to_string();
    let printed = guest.wasi.printed();
    match error.downcast_ref::<Trap>() {
        Some(Trap::Interrupt) => anyhow!(
            "the plugin ran out of time after {}",
            format_duration(allowance.time)
        ),
        Some(Trap::StackOverflow) => anyhow!("the plugin overflowed its stack"),
        Some(_) if !printed.is_empty() => anyhow!("the plugin crashed: {}", last_words(&printed)),
        Some(_) => anyhow!("the plugin crashed: {cause}"),
        None if cause.contains("MemoryOutputPipe") || cause.contains("check_write") => {
            anyhow!("the plugin printed more than 16 MiB")
        }
        None if cause.contains("too much data") => {
            anyhow!("the plugin's answer is larger than 16 MiB")
        }
        None => anyhow!("{cause}"),
    }
}

/// Rust's panic message with its place, or else the end of what was printed, where any runtime puts the cause.
fn last_words(printed: &str) -> String {
    const BYTES: usize = 1000;
    match printed.rfind("panicked at ") {
        Some(start) => {
            let lines = printed[start..]
                .lines()
                .filter(|line| !line.starts_with("note: run with `RUST_BACKTRACE"));
            cut(&lines.collect::<Vec<_>>().join(" "), BYTES).into_owned()
        }
        None => {
            printed[printed.ceil_char_boundary(printed.len().saturating_sub(BYTES))..].to_owned()
        }
    }
}
