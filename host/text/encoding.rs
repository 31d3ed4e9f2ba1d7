//! Decodes bytes into text.

use std::borrow::Cow;

/// Decodes UTF-8, or UTF-16 if a byte order mark says so. Invalid bytes become U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}
