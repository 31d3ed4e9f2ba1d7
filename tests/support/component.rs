//! Builds small plugins from WebAssembly text, so that sandbox tests need no WASM toolchain.

/// A plugin whose `check` runs `body` and then passes. `body` may call `$read` on the current
/// revision of `path`, which is at address 256, and `$print`, `$sleep`, `$now` and `$random`. The
/// report is at address 64.
pub fn plugin(path: &str, body: &str) -> Vec<u8> {
    wat::parse_str(text(path, body)).unwrap()
}

/// Builds a plugin that passes, but with `from` replaced by `to` in its text.
pub fn edited(from: &str, to: &str) -> Vec<u8> {
    wat::parse_str(text("", "").replace(from, to)).unwrap()
}

/// A plugin that offers a change to `test.txt` for approval, as `approval.wat` describes.
pub fn offering() -> Vec<u8> {
    wat::parse_str(include_str!("approval.wat")).unwrap()
}

fn text(path: &str, body: &str) -> String {
    let text = include_str!("plugin.wat").replace("PATH_LENGTH", &path.len().to_string());
    text.replace("PATH", path).replace("BODY", body)
}
