//! Provides an inert WASI. Language runtimes cannot start without WASI, but a plugin must be a pure
//! function, so this one has no files, network, environment, real clock or real randomness.

use std::time::Duration;

use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, Resource, ResourceTable};
use wasmtime_wasi::p2::pipe::MemoryOutputPipe;
use wasmtime_wasi::p2::{DynPollable, Pollable, subscribe};
use wasmtime_wasi::{
    Deterministic, HostMonotonicClock, HostWallClock, WasiCtx, WasiCtxView, WasiView,
};

use super::instance::HostState;
use super::limits::MAX_ANSWER_BYTES;
use crate::text::encoding::decode;

const MAX_RESOURCES: usize = 10_000;

pub struct InertWasi {
    context: WasiCtx,
    resources: ResourceTable,
    printed: MemoryOutputPipe,
}

impl InertWasi {
    pub fn new() -> Self {
        let printed = MemoryOutputPipe::new(MAX_ANSWER_BYTES);
        let mut context = WasiCtx::builder();
        context.stdout(printed.clone()).stderr(printed.clone());
        context
            .wall_clock(StoppedClock)
            .monotonic_clock(StoppedClock);
        context
            .secure_random(fixed_randomness())
            .insecure_random(fixed_randomness())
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

    /// Returns what the plugin has written to stdout and stderr, in the order that it was written.
    pub fn printed(&self) -> String {
        decode(&self.printed.contents()).trim().to_owned()
    }
}

impl WasiView for HostState {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView {
            ctx: &mut self.wasi.context,
            table: &mut self.wasi.resources,
        }
    }
}

pub fn add_to_linker(linker: &mut Linker<HostState>) -> wasmtime::Result<()> {
    wasmtime_wasi::p2::add_to_linker_sync(linker)?;
    // Wasmtime's timers sleep in real time, where the deadline cannot interrupt them, so they are
    // replaced. The version must be the one that wasmtime-wasi defines, which the test of a
    // sleeping plugin verifies.
    let mut clock = linker
        .allow_shadowing(true)
        .instance("wasi:clocks/monotonic-clock@0.2.12")?;
    for timer in ["subscribe-duration", "subscribe-instant"] {
        clock.func_wrap(timer, subscribe_to_timer)?;
    }
    Ok(())
}

/// Allows only a timer that is already due, since any other would wait for ever on a stopped clock.
fn subscribe_to_timer(
    mut store: StoreContextMut<'_, HostState>,
    (nanoseconds,): (u64,),
) -> wasmtime::Result<(Resource<DynPollable>,)> {
    wasmtime::ensure!(
        nanoseconds == 0,
        "the plugin tried to sleep, but its clock stands still"
    );
    let resources = &mut store.data_mut().wasi.resources;
    let ready = resources.push(StoppedClock)?;
    Ok((subscribe(resources, ready)?,))
}

/// Returns the same bytes on every run. They are not all equal, because a plugin that draws until
/// it gets a new value would then never stop.
fn fixed_randomness() -> Deterministic {
    let mut bytes = vec![0; 4093];
    blake3::Hasher::new().finalize_xof().fill(&mut bytes);
    Deterministic::new(bytes)
}

/// A clock that always shows zero. As a timer, it is always ready.
struct StoppedClock;

impl HostWallClock for StoppedClock {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        Duration::ZERO
    }
}

impl HostMonotonicClock for StoppedClock {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        0
    }
}

#[async_trait::async_trait]
impl Pollable for StoppedClock {
    async fn ready(&mut self) {}
}
