//! SHA-256 digests, which name a plugin or a pack by its content.

use aws_lc_rs::digest::SHA256;

/// Returns the SHA-256 of `bytes` in hexadecimal, as `sha256sum` and registries show it.
pub fn digest(bytes: &[u8]) -> String {
    const_hex::encode(aws_lc_rs::digest::digest(&SHA256, bytes))
}

/// Whether `text` has the form of a [`digest`], in either case.
pub fn is_digest(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
