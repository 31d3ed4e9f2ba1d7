//! Small plugins in WebAssembly text, so that testing the sandbox needs no WASM toolchain.

/// A plugin whose `check` runs `body` and then passes. `body` may call `$read` on the current
/// revision of `path`, which is at address 256, and `$sleep`, `$now` and `$random`. The report is
/// at address 64.
pub fn plugin(path: &str, body: &str) -> Vec<u8> {
    let text = include_str!("plugin.wat").replace("PATH_LENGTH", &path.len().to_string()).replace("PATH", path);
    wat::parse_str(text.replace("BODY", body)).unwrap()
}
