//! Parses the JSON that an agent writes.
//!
//! JavaScript writes a lone surrogate where it has cut a string through an emoji, and `serde_json`
//! rejects that.

use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use serde::de::DeserializeOwned;

/// Matches one escape, or the two that make a surrogate pair. Other escapes are matched too, so
/// that the second half of an escaped backslash is not taken for the start of an escape.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    let high = r"\\u[dD][89abAB][[:xdigit:]]{2}";
    let low = r"\\u[dD][c-fC-F][[:xdigit:]]{2}";
    Regex::new(&format!(r"{high}{low}|(?<lone>{high}|{low})|\\.")).expect("a valid pattern")
});

/// Parses `json`, and reads each lone surrogate as the replacement character.
pub fn parse<T: DeserializeOwned>(json: impl AsRef<[u8]>) -> serde_json::Result<T> {
    let json = json.as_ref();
    serde_json::from_slice(json).or_else(|_| serde_json::from_slice(&without_lone_surrogates(json)))
}

fn without_lone_surrogates(json: &[u8]) -> Vec<u8> {
    let repair = |escape: &Captures| match escape.name("lone") {
        Some(_) => br"\ufffd".to_vec(),
        None => escape[0].to_vec(),
    };
    ESCAPE.replace_all(json, repair).into_owned()
}
