//! WASI that loads and does nothing: no files, network, environment, real clock or real randomness.

use std::time::Duration;

use wasmtime::component::{Linker, Resource, ResourceTable};
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::p2::{DynPollable, Pollable, subscribe};
use wasmtime_wasi::{
    Deterministic, HostMonotonicClock, HostWallClock, WasiCtx, WasiCtxView, WasiView,
};

use super::instance::Guest;
use super::limits::MAX_ANSWER_BYTES;
use crate::text::encoding::decode;

const MAX_RESOURCES: usize = 10_000;

pub struct Inert {
    context: WasiCtx,
    resources: ResourceTable,
    printed: MemoryOutputPipe,
}

impl Inert {
    pub fn new() -> Self {
        let printed = MemoryOutputPipe::new(MAX_ANSWER_BYTES);
        // Varied bytes, because a guest that draws until it gets a new value would never stop on constant ones.
        let fixed = || {
            let mut bytes = vec![0; 4093];
            blake3::Hasher::new().finalize_xof().fill(&mut bytes);
            Deterministic::new(bytes)
        };
        let mut context = WasiCtx::builder();
        context.stdout(printed.clone()).stderr(printed.clone());
        context.wall_clock(Stopped).monotonic_clock(Stopped);
        context
            .secure_random(fixed())
            .insecure_random(fixed())
            .insecure_random_seed(0)
            .max_random_size(1 << 20);
        context
            .allow_tcp(false)
            .allow_udp(false)
            .allow_ip_name_lookup(false);
        let mut resources = ResourceTable::new();
        resources.set_max_capacity(MAX_RESOURCES);
        Self {
            context: context.build(),
            resources,
            printed,
        }
    }

    pub fn printed(&self) -> String {
        decode(&self.printed.contents()).trim().to_owned()
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView {
            ctx: &mut self.wasi.context,
            table: &mut self.wasi.resources,
        }
    }
}

pub fn add_inert(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_sync(linker)?;
    // The stock timers sleep in real time, where the deadline cannot interrupt them.
    // The version must be the one that wasmtime-wasi defines; a test of a sleeping plugin holds it to that.
    let mut clock = linker
        .allow_shadowing(true)
        .instance("wasi:clocks/monotonic-clock@0.2.12")?;
    for timer in ["subscribe-duration", "subscribe-instant"] {
        clock.func_wrap(
            timer,
            |mut store, (nanoseconds,): (u64,)| -> wasmtime::Result<(Resource<DynPollable>,)> {
                wasmtime::ensure!(
                    nanoseconds == 0,
                    "the plugin tried to sleep, but its clock stands still"
                );
                let resources = &mut store.data_mut().wasi.resources;
                let ready = resources.push(Stopped)?;
                Ok((subscribe(resources, ready)?,))
            },
        )?;
    }
    Ok(())
}

/// A clock that always shows zero.
struct Stopped;

impl HostWallClock for Stopped {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        Duration::ZERO
    }
}

impl HostMonotonicClock for Stopped {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        0
    }
}

#[async_trait::async_trait]
impl Pollable for Stopped {
    async fn ready(&mut self) {}
}
