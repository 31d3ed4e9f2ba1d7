//! Restores the secrets in files of format version 1, which were stored with masks in their place.
//!
//! This file repeats the rules by which the first release found secrets. They must stay as they are
//! when the current rules change, or a mask could be restored to the wrong value.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::MASK_OPENING;
use super::encodings::json_escaped;
use crate::generated::is_generated;
use crate::hint::hinted;
use crate::text::encoding::decode;

const LISTED_LEVELS: usize = 2;
const MAX_FOLDERS: usize = 2000;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Replaces each mask in `document` with the value that it stands for.
pub fn unmask(
    document: &mut Value,
    root: &Path,
    environment: &BTreeMap<String, String>,
) -> Result<()> {
    if !document.to_string().contains(MASK_OPENING) {
        return Ok(());
    }
    let mut variables: Vec<(String, String)> = environment.clone().into_iter().collect();
    variables.extend(env_files(root).iter().flat_map(|file| read_env_file(file)));
    unmask_value(document, &variables)
}

fn unmask_value(value: &mut Value, variables: &[(String, String)]) -> Result<()> {
    match value {
        Value::String(text) => *text = unmask_text(text, variables)?,
        Value::Array(items) => items
            .iter_mut()
            .try_for_each(|item| unmask_value(item, variables))?,
        Value::Object(fields) => fields
            .values_mut()
            .try_for_each(|field| unmask_value(field, variables))?,
        _ => {}
    }
    Ok(())
}

fn unmask_text(text: &str, variables: &[(String, String)]) -> Result<String> {
    let mut pieces = text.split(MASK_OPENING);
    let mut unmasked = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let mask = piece
            .split_once(']')
            .and_then(|(label, rest)| Some((Mask::parse(label)?, rest)));
        match mask {
            Some((mask, rest)) => unmasked.extend([&mask.resolve(variables)?, rest]),
            None => unmasked.extend([MASK_OPENING, piece]),
        }
    }
    Ok(unmasked)
}

struct Mask<'a> {
    variable: &'a str,
    encoding: Encoding,
}

enum Encoding {
    Plain,
    JsonEscaped,
    Line(usize),
}

impl<'a> Mask<'a> {
    /// Returns `None` for text that only resembles a mask.
    fn parse(label: &'a str) -> Option<Self> {
        let (variable, encoding) = match label.split_once(':') {
            None => (label, Encoding::Plain),
            Some((variable, "json")) => (variable, Encoding::JsonEscaped),
            Some((variable, index)) => (variable, Encoding::Line(index.parse().ok()?)),
        };
        let is_name = !variable.is_empty()
            && variable
                .chars()
                .all(|c| c.is_alphanumeric() || "_-.".contains(c));
        is_name.then_some(Self { variable, encoding })
    }

    fn resolve(&self, variables: &[(String, String)]) -> Result<String> {
        let variable = self.variable;
        let candidates = variables
            .iter()
            .filter(|(name, _)| name == variable)
            .map(|(_, value)| value.trim())
            .map(|value| url_password(value).unwrap_or(value))
            .filter(|secret| was_masked(secret))
            .filter_map(|secret| self.encoding.apply(secret));
        // If several variables have the name, the first release used the value that sorts first.
        candidates.min().ok_or_else(|| {
            hinted(
                format!("the goal's plan uses the value of {variable}, which is no longer set"),
                format!("set {variable} again, in the environment or in the workspace's .env"),
            )
        })
    }
}

impl Encoding {
    fn apply(&self, secret: &str) -> Option<String> {
        match self {
            Self::Plain => Some(secret.to_owned()),
            Self::JsonEscaped => Some(json_escaped(secret)),
            Self::Line(index) => secret.lines().nth(*index).map(str::to_owned),
        }
    }
}

fn url_password(value: &str) -> Option<&str> {
    let (_, address) = value.split_once("://")?;
    let authority = address.split('/').next()?;
    let (login, _) = authority.rsplit_once('@')?;
    let (_, password) = login.split_once(':')?;
    Some(password)
}

fn was_masked(value: &str) -> bool {
    let is_plain_word = value.len() <= 11 && value.bytes().all(|byte| byte.is_ascii_lowercase());
    let is_path = value.starts_with('/') && Path::new(value).exists();
    value.len() >= 8 && !is_plain_word && !is_path
}

fn read_env_file(file: &Path) -> Vec<(String, String)> {
    // The parser would expand a `$` in a password, so a private-use character stands in for it.
    const DOLLAR: &str = "\u{e000}";
    let text = decode(&std::fs::read(file).unwrap_or_default()).replace('$', DOLLAR);
    let variables = dotenvy::from_read_iter(text.as_bytes()).flatten();
    variables
        .map(|(name, value)| (name, value.replace(DOLLAR, "$")))
        .collect()
}

fn env_files(root: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    let mut folders = vec![root.to_owned()];
    for _ in 0..LISTED_LEVELS {
        let entries = std::mem::take(&mut folders)
            .into_iter()
            .filter(|folder| folder == root || !is_generated(folder))
            .filter_map(|folder| std::fs::read_dir(folder).ok())
            .flatten();
        for entry in entries.flatten() {
            let name = entry.file_name().to_string_lossy().to_lowercase();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                files.extend(is_env_file(&name).then(|| entry.path()));
            } else if !name.starts_with('.') && folders.len() < MAX_FOLDERS {
                folders.push(entry.path());
            }
        }
    }
    files.extend(
        folders
            .iter()
            .flat_map(|folder| [folder.join(".env"), folder.join(".env.local")]),
    );
    files.retain(|file| {
        file.metadata()
            .is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_FILE_BYTES)
    });
    files
}

fn is_env_file(name: &str) -> bool {
    match name.rsplit('.').next() {
        Some("example" | "sample" | "template" | "dist" | "pub") => false,
        Some("env" | "envrc") => name.contains('.'),
        _ => name.starts_with(".env."),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_form_of_mask_gives_way_to_its_value() {
        let root = tempfile::tempdir().unwrap();
        std::fs::write(
            root.path().join(".env"),
            "SORT_KEY=created_at\nDB_URL=postgres://me:pa$s-word9@db/x\n",
        )
        .unwrap();
        let environment =
            BTreeMap::from([("A_KEY".to_owned(), "first \"line\"\nsecond".to_owned())]);
        for (stored, meant) in [
            ("sort by [masked:SORT_KEY].", "sort by created_at."),
            ("[masked:DB_URL] [masked:A_KEY:1]", "pa$s-word9 second"),
            ("[masked:A_KEY:json]", r#"first \"line\"\nsecond"#),
            (
                "grep '[masked:' log; echo [masked:not a name]",
                "grep '[masked:' log; echo [masked:not a name]",
            ),
        ] {
            let mut plan = json!({"checks": [{"run": stored}]});
            unmask(&mut plan, root.path(), &environment).unwrap();
            assert_eq!(plan["checks"][0]["run"], meant);
        }
    }

    #[test]
    fn a_variable_that_is_gone_is_an_error() {
        let root = tempfile::tempdir().unwrap();
        let error = unmask(
            &mut json!(["[masked:OLD_TOKEN]"]),
            root.path(),
            &BTreeMap::new(),
        )
        .unwrap_err();
        assert!(crate::hint::explain(&error).contains("set OLD_TOKEN again"));
    }
}
