//! Turns bytes into text.

use std::borrow::Cow;

/// A byte order mark chooses the encoding, and UTF-8 is the default.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}
