//! Holds the settings that shape a plugin's native code. `packaging/precompile.rs` shares them.

use wasmtime::Config;

pub fn config() -> Config {
    let mut config = Config::new();
    config.epoch_interruption(true).wasm_memory64(false);
    // Nothing reads a plugin's stack, and the tables for that would only make its code larger.
    config
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false)
        .native_unwind_info(false);
    // The same inputs must give the same report on every processor.
    config
        .cranelift_nan_canonicalization(true)
        .relaxed_simd_deterministic(true);
    config
}
