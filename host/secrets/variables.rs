//! Picks the secrets out of a set of variables.

use std::collections::HashSet;
use std::path::Path;

use super::known::MIN_VALUE_BYTES;
use super::names::{Kind, is_among, kind_of, words};
use super::shapes::{self, Syntax};
use super::values::{is_placeholder, is_random, is_secret};

/// Longer than any private key.
const MAX_VALUE_BYTES: usize = 16 << 10;

/// Each secret among `variables`, with the name of the variable that holds it.
pub fn secrets<'a>(
    variables: &'a [(String, String)],
    model_keys: &[String],
    root: &Path,
) -> Vec<(&'a str, &'a str)> {
    // A development password that is also the user's, the database's or the project's name stands all over the code.
    let is_public = |name: &str| {
        words(name)
            .last()
            .is_some_and(|word| is_among(word, "database db name user username"))
    };
    let mut public: HashSet<&str> = variables
        .iter()
        .filter(|(name, _)| is_public(name))
        .map(|(_, value)| value.as_str())
        .collect();
    public.extend(root.file_name().and_then(|name| name.to_str()));

    let mut secrets = Vec::new();
    for (name, value) in variables
        .iter()
        .filter(|(_, value)| value.len() <= MAX_VALUE_BYTES)
    {
        let parts = secret_parts(name, value.trim(), model_keys.contains(name));
        let kept = parts
            .into_iter()
            .filter(|part| is_distinctive(part) && (is_random(part) || !public.contains(part)));
        secrets.extend(kept.map(|part| (name.as_str(), part)));
    }
    secrets
}

/// The whole of `value`, or the secrets inside it, such as the password of a URL.
fn secret_parts<'a>(name: &str, value: &'a str, is_model_key: bool) -> Vec<&'a str> {
    if value.len() < MIN_VALUE_BYTES || (value.starts_with('/') && Path::new(value).exists()) {
        return Vec::new();
    }
    let kind = match kind_of(name) {
        _ if is_model_key => Some(Kind::Password),
        // A variable named for a token is not a parser's.
        Some(Kind::Token) => Some(Kind::ApiKey),
        kind => kind,
    };
    let mut parts: Vec<&str> = shapes::find(value, Syntax::Config)
        .into_iter()
        .map(|found| &value[found.range])
        .collect();
    if value.contains("://") {
        let is_private = kind.is_some()
            || words(name)
                .iter()
                .any(|word| is_among(word, "hook rpc webhook"));
        let segments = value.split(['/', '?', '&', '=']).skip(3);
        parts.extend(
            segments.filter(|segment| is_private && segment.len() >= 16 && is_random(segment)),
        );
    } else if let Some(kind) =
        kind.filter(|_| !value.contains("-----BEGIN") && !is_placeholder(value))
    {
        // A password is whatever was typed, even a sentence in any script.
        let is_passphrase =
            kind == Kind::Password && (value.contains([' ', '\n']) || !value.is_ascii());
        if is_passphrase || is_secret(kind, value) {
            parts.push(value);
        }
        // The value may be a list of keys, or a scheme and a token.
        let items = value.split([',', ';', ' ', '\n', '\r']);
        parts.extend(items.filter(|item| is_secret(Kind::Key, item)));
    }
    parts
}

/// A short word or number would be masked in text that has nothing to do with it.
fn is_distinctive(secret: &str) -> bool {
    let is_word_or_number = secret.bytes().all(|byte| byte.is_ascii_alphabetic())
        || secret.bytes().all(|byte| byte.is_ascii_digit());
    secret.len()
        >= if is_word_or_number {
            8
        } else {
            MIN_VALUE_BYTES
        }
}
