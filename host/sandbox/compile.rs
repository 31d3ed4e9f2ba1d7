//! Compiles a plugin to native code, and caches the result.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{LazyLock, mpsc};
use std::time::{Duration, Instant};

use anyhow::Result;
use wasmtime::Engine;
use wasmtime::component::Component;

use super::compatibility::ensure_component;
use super::limits::{THREAD_STACK_BYTES, WASM_STACK_BYTES, start_epoch_timer};
use super::{codegen, precompiled};
use crate::hint::hinted;
use crate::notice;
use crate::process::Timeout;
use crate::store::Cache;

const CACHE_KIND: &str = "compiled-3";
/// A plugin larger than this takes seconds to compile, so the user is told even in a log.
const LARGE_PLUGIN_BYTES: u64 = 4 << 20;
pub const COMPILE_TIMEOUT: Timeout = Timeout {
    variable: "GOALPOST_COMPILE_TIMEOUT",
    default: Duration::from_mins(10),
    advice: "use a smaller plugin",
};

/// The whole process shares one engine, because each engine needs a thread for its epoch timer.
pub fn engine() -> &'static Engine {
    static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
        let mut config = codegen::config();
        config.max_wasm_stack(WASM_STACK_BYTES);
        let engine = Engine::new(&config).expect("a fixed, valid configuration");
        start_epoch_timer(engine.clone());
        engine
    });
    &ENGINE
}

/// Returns the cached or precompiled code for `digest`, or else compiles what `bytes` returns and
/// caches that.
pub fn load_or_compile<B: AsRef<[u8]>>(
    cache: &Cache,
    name: &str,
    digest: &str,
    bytes: impl FnOnce() -> Result<B>,
) -> Result<Component> {
    let started = Instant::now();
    let key = [digest.as_bytes(), &compiler_hash().to_le_bytes()];
    let cached = load_cached(cache, &key);
    let from_cache = cached.is_some();
    let component = match cached.or_else(|| load_precompiled(cache, &key, digest)) {
        Some(component) => component,
        None => compile_into_cache(cache, &key, name, bytes()?.as_ref())?,
    };
    tracing::debug!(
        plugin = %name,
        from_cache,
        elapsed_ms = started.elapsed().as_millis(),
        "loaded a plugin"
    );
    Ok(component)
}

/// Identifies the version of Wasmtime, its settings and the processor, all of which shape the code.
fn compiler_hash() -> u64 {
    let mut hasher = DefaultHasher::new();
    engine().precompile_compatibility_hash().hash(&mut hasher);
    hasher.finish()
}

fn load_cached(cache: &Cache, key: &[&[u8]]) -> Option<Component> {
    // The file is the ELF image that Wasmtime serialized, followed by the cache's checksum. No ELF
    // header points at those last bytes, so Wasmtime never reads them.
    let path = cache.find_mappable(CACHE_KIND, key)?;
    #[expect(
        unsafe_code,
        reason = "goalpost wrote this to the user's private cache, and its checksum holds"
    )]
    let component = unsafe { Component::deserialize_file(engine(), path) };
    component.ok()
}

/// Returns `None` too if this processor is older than the one that the code was compiled for.
fn load_precompiled(cache: &Cache, key: &[&[u8]], digest: &str) -> Option<Component> {
    let code = precompiled::find(digest)?;
    #[expect(unsafe_code, reason = "the code is a part of this binary")]
    let component = unsafe { Component::deserialize(engine(), &code) }.ok()?;
    cache.write_mappable(CACHE_KIND, key, &code);
    Some(component)
}

fn compile_into_cache(cache: &Cache, key: &[&[u8]], name: &str, bytes: &[u8]) -> Result<Component> {
    ensure_component(bytes)?;
    let size = bytes.len() as u64;
    let what = format!(
        "Compiling {name} ({}), which happens only once",
        notice::size(size)
    );
    let _task = notice::begin(&what, size > LARGE_PLUGIN_BYTES);
    let started = Instant::now();
    let component = compile_with_timeout(name, bytes.to_vec())?;
    tracing::debug!(
        plugin = %name,
        bytes = size,
        elapsed_ms = started.elapsed().as_millis(),
        "compiled a plugin"
    );
    cache.write_mappable(CACHE_KIND, key, &component.serialize()?);
    Ok(component)
}

/// Wasmtime's compiler cannot be interrupted, so it runs in a thread pool of its own, which is
/// abandoned if the time runs out.
fn compile_with_timeout(name: &str, bytes: Vec<u8>) -> Result<Component> {
    let deadline = COMPILE_TIMEOUT
        .for_work(format!("{name} to compile"))?
        .unannounced();
    let threads = rayon::ThreadPoolBuilder::new()
        .stack_size(THREAD_STACK_BYTES)
        .build()?;
    let (sender, receiver) = mpsc::channel();
    threads.spawn(move || {
        // After a timeout, nobody is left to receive the result.
        let _ = sender.send(Component::from_binary(engine(), &bytes));
    });
    let compiled = deadline.receive(&receiver, || Ok(()))?;
    compiled.map_err(|error| {
        hinted(
            format!("it is damaged or cut off: {}", error.root_cause()),
            "build or download it again",
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// If Wasmtime refused the cached file, the only other symptom would be a slow start.
    #[test]
    fn a_plugin_is_compiled_only_once() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path().to_owned());
        let bytes = wat::parse_str("(component (core module (func)))").unwrap();
        load_or_compile(&cache, "plugin", "digest", || Ok(bytes)).unwrap();
        let never = || -> Result<Vec<u8>> { panic!("the cache was not used") };
        load_or_compile(&cache, "plugin", "digest", never).unwrap();
    }
}
