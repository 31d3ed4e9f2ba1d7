//! Runs plugins as WebAssembly components. This is the only code that knows Wasmtime.

mod approval;
mod codegen;
mod compatibility;
mod compile;
mod imports;
mod instance;
mod limits;
mod plugin;
mod precompiled;
mod reruns;
mod wasi;
mod wasmtime_errors;

use anyhow::Result;
use wasmtime::component::{HasSelf, Linker};

pub use bindings::exports::goalpost::check::checker::{Report, Status};
pub use bindings::goalpost::check::workspace::Revision;
pub use compatibility::ensure_component;
pub use compile::COMPILE_TIMEOUT;
pub use imports::{Inputs, Output};
use instance::HostState;
pub use limits::{ResourceLimits, THREAD_STACK_BYTES};
pub use plugin::{Plugin, Scanner};
pub use reruns::{Reruns, Undo};

use crate::store::Cache;

mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "scanning-plugin",
        imports: { default: trappable },
    });
}

/// Compiles plugins, and links them to the only imports that they may use.
pub struct Sandbox {
    linker: Linker<HostState>,
    cache: Cache,
}

impl Sandbox {
    /// Only the user may be able to write to `cache`, because its content is run as native code.
    pub fn new(cache: Cache) -> Self {
        let mut linker = Linker::new(compile::engine());
        bindings::ScanningPlugin::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)
            .expect("the contract has no name twice");
        wasi::add_to_linker(&mut linker).expect("WASI shares no name with the contract");
        Self { linker, cache }
    }

    /// Loads the plugin whose content has `digest`. `bytes` must return that content, and is called
    /// only if the cache has no compiled copy.
    pub fn load<B: AsRef<[u8]>>(
        &self,
        name: &str,
        digest: &str,
        bytes: impl FnOnce() -> Result<B>,
    ) -> Result<Plugin> {
        let component = compile::load_or_compile(&self.cache, name, digest, bytes)?;
        Plugin::link(name, &component, &self.linker)
    }
}
