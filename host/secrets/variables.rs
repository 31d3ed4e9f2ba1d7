//! Picks the secrets out of a set of variables.

use std::collections::HashSet;
use std::path::Path;

use super::known::MIN_VALUE_BYTES;
use super::names::{Kind, is_among, kind_of, words};
use super::patterns::{self, Syntax};
use super::values::{is_placeholder, is_random, is_secret};

/// No private key is this long.
const MAX_VALUE_BYTES: usize = 16 << 10;

/// Returns each secret among `variables`, after the name of the variable that holds it.
pub fn secrets<'a>(
    variables: &'a [(String, String)],
    model_keys: &[String],
    root: &Path,
) -> Vec<(&'a str, &'a str)> {
    let public = public_names(variables, root);
    let mut secrets = Vec::new();
    for (name, value) in variables {
        if value.len() > MAX_VALUE_BYTES {
            continue;
        }
        for part in secret_parts(name, value.trim(), model_keys.contains(name)) {
            if is_distinctive(part) && (is_random(part) || !public.contains(part)) {
                secrets.push((name.as_str(), part));
            }
        }
    }
    secrets
}

/// Collects the names of the user, the database and the project. A development password is often
/// one of these, and masking it would then hide that name all over the code.
fn public_names<'a>(variables: &'a [(String, String)], root: &'a Path) -> HashSet<&'a str> {
    let holds_a_name = |variable: &str| {
        words(variable)
            .last()
            .is_some_and(|word| is_among(word, "database db name user username"))
    };
    variables
        .iter()
        .filter(|(variable, _)| holds_a_name(variable))
        .map(|(_, value)| value.as_str())
        .chain(root.file_name().and_then(|name| name.to_str()))
        .collect()
}

/// Returns the whole of `value` if it is a secret, and any secret inside it, such as a URL's
/// password.
fn secret_parts<'a>(name: &str, value: &'a str, is_model_key: bool) -> Vec<&'a str> {
    if value.len() < MIN_VALUE_BYTES || (value.starts_with('/') && Path::new(value).exists()) {
        return Vec::new();
    }
    let kind = match kind_of(name) {
        _ if is_model_key => Some(Kind::Password),
        // In the environment, a token is a credential and never a parser's token.
        Some(Kind::Token) => Some(Kind::ApiKey),
        kind => kind,
    };
    let mut parts: Vec<&str> = patterns::find(value, Syntax::Config)
        .into_iter()
        .map(|found| &value[found.range])
        .collect();
    if value.contains("://") {
        let is_private = kind.is_some()
            || words(name)
                .iter()
                .any(|word| is_among(word, "hook rpc webhook"));
        if is_private {
            // The first three segments are the scheme, the gap in `//`, and the host.
            let segments = value.split(['/', '?', '&', '=']).skip(3);
            parts.extend(segments.filter(|segment| segment.len() >= 16 && is_random(segment)));
        }
    } else if let Some(kind) = kind
        && !value.contains("-----BEGIN")
        && !is_placeholder(value)
    {
        // A password can be any text, even a sentence in any script.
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

/// Rejects a short word or number, which would also be masked in unrelated text.
fn is_distinctive(secret: &str) -> bool {
    let is_word_or_number = secret.bytes().all(|byte| byte.is_ascii_alphabetic())
        || secret.bytes().all(|byte| byte.is_ascii_digit());
    let min_bytes = if is_word_or_number {
        8
    } else {
        MIN_VALUE_BYTES
    };
    secret.len() >= min_bytes
}
