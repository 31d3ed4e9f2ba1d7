//! Runs plugins. This is the only code that knows wasmtime.

mod imports;
mod instance;
mod limits;
mod misfit;
mod wasi;

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use wasmtime::component::{Component, HasSelf, InstancePre, Linker};
use wasmtime::{Config, Engine};

pub use bindings::exports::goalpost::check::checker::{Report, Status};
use bindings::exports::goalpost::check::{checker, scanner};
pub use bindings::goalpost::check::workspace::Revision;
pub use imports::{Inputs, Output};
use instance::{Guest, Running};
pub use limits::{Allowance, THREAD_STACK_BYTES};
pub use misfit::ensure_component;

use crate::hint::hinted;
use crate::notice;
use crate::process::Timeout;
use crate::store::Cache;

mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "scanning-plugin",
        imports: { default: trappable },
    });
}

const COMPILED_CACHE: &str = "compiled-2";
/// From about here, compiling takes seconds.
const LARGE_PLUGIN_BYTES: u64 = 4 << 20;
pub const COMPILE_TIMEOUT: Timeout = Timeout {
    variable: "GOALPOST_COMPILE_TIMEOUT",
    default: Duration::from_mins(10),
    advice: "use a smaller plugin",
};

pub struct Sandbox {
    linker: Linker<Guest>,
    cache: Cache,
}

/// One for the process, since each engine needs a thread to count its time.
fn engine() -> &'static Engine {
    static ENGINE: OnceLock<Engine> = OnceLock::new();
    ENGINE.get_or_init(|| {
        let mut config = Config::new();
        config
            .epoch_interruption(true)
            .wasm_memory64(false)
            .wasm_backtrace_max_frames(None);
        config.max_wasm_stack(limits::WASM_STACK_BYTES);
        // The same inputs must give the same report on every processor.
        config
            .cranelift_nan_canonicalization(true)
            .relaxed_simd_deterministic(true);
        let engine = Engine::new(&config).expect("a fixed, valid configuration");
        limits::keep_time(engine.clone());
        engine
    })
}

impl Sandbox {
    /// `cache` must be the user's own: what it holds is run as native code.
    pub fn new(cache: Cache) -> Self {
        let mut linker = Linker::new(engine());
        bindings::ScanningPlugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |guest| guest)
            .expect("the contract has no name twice");
        wasi::add_inert(&mut linker).expect("WASI shares no name with the contract");
        Self { linker, cache }
    }

    /// `digest` must be that of `bytes`, which is called only if they have not been compiled before.
    pub fn load<B: AsRef<[u8]>>(
        &self,
        name: &str,
        digest: &str,
        bytes: impl FnOnce() -> Result<B>,
    ) -> Result<Plugin> {
        let component = self.compile(name, digest, bytes)?;
        let contract = misfit::contract_of(&component)?;
        let ready = self
            .linker
            .instantiate_pre(&component)
            .map_err(|error| misfit::mismatch(&contract, &error))?;
        let checker = checker::GuestIndices::new(&ready)
            .map_err(|error| misfit::mismatch(&contract, &error))?;
        Ok(Plugin {
            name: name.to_owned(),
            contract,
            scanner: scanner::GuestIndices::new(&ready).ok(),
            checker,
            ready,
        })
    }

    fn compile<B: AsRef<[u8]>>(
        &self,
        name: &str,
        digest: &str,
        bytes: impl FnOnce() -> Result<B>,
    ) -> Result<Component> {
        let mut compiler = std::hash::DefaultHasher::new();
        engine().precompile_compatibility_hash().hash(&mut compiler);
        let key = [digest.as_bytes(), &compiler.finish().to_le_bytes()];
        if let Some(code) = self.cache.find_mappable(COMPILED_CACHE, &key) {
            #[expect(
                unsafe_code,
                reason = "goalpost wrote this to the user's private cache, and its checksum holds"
            )]
            if let Ok(component) = unsafe { Component::deserialize_file(engine(), code) } {
                return Ok(component);
            }
        }
        let bytes = bytes()?;
        misfit::ensure_component(bytes.as_ref())?;
        let size = bytes.as_ref().len() as u64;
        let what = format!(
            "Compiling {name} ({}), which happens only once",
            notice::size(size)
        );
        let _task = notice::begin(&what, size > LARGE_PLUGIN_BYTES);
        let component = compile_in_time(name, bytes.as_ref().to_vec())?.map_err(|error| {
            hinted(
                format!("it is damaged or cut off: {}", error.root_cause()),
                "build or download it again",
            )
        })?;
        self.cache
            .write_mappable(COMPILED_CACHE, &key, &component.serialize()?);
        Ok(component)
    }
}

/// Nothing can interrupt Wasmtime's compiler, so it gets threads of its own, which a timeout leaves behind.
fn compile_in_time(name: &str, bytes: Vec<u8>) -> Result<wasmtime::Result<Component>> {
    let deadline = COMPILE_TIMEOUT
        .for_work(format!("{name} to compile"))?
        .unannounced();
    let (done, compiled) = mpsc::channel();
    let threads = rayon::ThreadPoolBuilder::new()
        .stack_size(THREAD_STACK_BYTES)
        .build()?;
    threads.spawn(move || drop(done.send(Component::from_binary(engine(), &bytes))));
    deadline.receive(&compiled, || Ok(()))
}

/// Its calls block, so keep them off the async runtime's thread.
pub struct Plugin {
    name: String,
    /// The version of the contract that it was built for.
    pub contract: String,
    ready: InstancePre<Guest>,
    checker: checker::GuestIndices,
    scanner: Option<scanner::GuestIndices>,
}

impl Plugin {
    fn call<T>(
        &self,
        inputs: Option<Arc<dyn Inputs>>,
        allowance: Allowance,
        call: impl FnOnce(&checker::Guest, &mut wasmtime::Store<Guest>) -> wasmtime::Result<T>,
    ) -> Result<T> {
        let mut running = Running::start(&self.name, &self.ready, inputs, allowance)?;
        let checker = self.checker.load(&mut running.store, &running.instance);
        let checker = checker.map_err(|error| misfit::mismatch(&self.contract, &error))?;
        running.call(allowance, |store| call(&checker, store))
    }

    pub fn describe(&self) -> Result<String> {
        self.call(None, Allowance::default(), |checker, store| {
            checker.call_describe(store)
        })
    }

    /// The inner error is the plugin's complaint about the options.
    pub fn validate(&self, options: &str) -> Result<Result<(), String>> {
        self.call(None, Allowance::default(), |checker, store| {
            checker.call_validate(store, options)
        })
    }

    pub fn check(
        &self,
        options: &str,
        inputs: Arc<dyn Inputs>,
        allowance: Allowance,
    ) -> Result<Report> {
        self.call(Some(inputs), allowance, |checker, store| {
            checker.call_check(store, options)
        })?
        .map_err(|message| anyhow!(message))
    }

    pub fn scanner(&self) -> Result<Scanner> {
        let indices = self
            .scanner
            .as_ref()
            .context("the plugin asked for facts, but exports no scanner")?;
        let mut running = Running::start(&self.name, &self.ready, None, Allowance::default())?;
        Ok(Scanner {
            exports: indices.load(&mut running.store, &running.instance)?,
            running,
        })
    }
}

/// One instance, for many files under the same options.
pub struct Scanner {
    running: Running,
    exports: scanner::Guest,
}

impl Scanner {
    /// For a scan that repeats one whose printing has been shown.
    pub fn muted(mut self) -> Self {
        self.running.speaker = None;
        self
    }

    pub fn scan(&mut self, options: &str, path: &str, content: &[u8]) -> Result<Option<String>> {
        let allowance = Allowance::for_input(1, content.len() as u64);
        self.running
            .call(allowance, |store| {
                self.exports.call_scan(store, options, path, content)
            })?
            .map_err(|message| anyhow!(message))
    }
}
