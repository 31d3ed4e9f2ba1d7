//! Masks the values of secret-looking variables.

mod dotenv;
mod exits;
mod legacy;

use std::borrow::Cow;
use std::collections::BTreeMap;

use aho_corasick::{AhoCorasick, MatchKind};
use serde_json::Value;

const MASK_OPENING: &str = "[masked:";

pub struct Secrets {
    root: std::path::PathBuf,
    variables: BTreeMap<String, String>,
    model_keys: Vec<String>,
    files: std::sync::Mutex<std::collections::BTreeSet<(String, String)>>,
    known: std::sync::RwLock<Known>,
}

impl Secrets {
    pub fn new(root: &std::path::Path, variables: &BTreeMap<String, String>, model_keys: &[String]) -> Self {
        let secrets = Self {
            root: root.to_owned(),
            variables: variables.clone(),
            model_keys: model_keys.to_vec(),
            files: std::sync::Mutex::default(),
            known: Known::find(variables.clone(), model_keys).into(),
        };
        secrets.refresh();
        secrets
    }

    fn known(&self) -> std::sync::RwLockReadGuard<'_, Known> {
        self.known.read().unwrap()
    }

    fn learn(&self, found: Vec<(String, String)>) {
        let mut files = self.files.lock().unwrap();
        if !found.iter().all(|variable| files.contains(variable)) {
            files.extend(found);
            *self.known.write().unwrap() =
                Known::find(self.variables.clone().into_iter().chain(files.clone()), &self.model_keys);
        }
    }

    pub fn refresh(&self) {
        self.learn(dotenv::variables(&self.root));
    }

    pub fn notice_files<'a>(&self, paths: impl Iterator<Item = &'a str>) {
        for path in paths.filter(|path| path.ends_with("/.env")) {
            self.learn(dotenv::variables(self.root.join(path).parent().unwrap_or(&self.root)));
        }
    }

    pub fn count(&self) -> usize {
        self.known().values.len()
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.known().mask(text)
    }

    pub fn mask_file<'a>(&self, _path: &str, text: &'a str) -> Cow<'a, str> {
        self.mask(text)
    }

    pub fn excerpt(&self, blob: &crate::store::Blob, bytes: usize) -> std::io::Result<String> {
        Ok(self.mask(&blob.excerpt(bytes)?).into_owned())
    }

    pub fn mask_bytes(&self, bytes: Vec<u8>) -> Vec<u8> {
        self.known().mask_bytes(bytes)
    }

    pub fn mask_front(&self, stream: &mut Vec<u8>) -> Vec<u8> {
        self.known().mask_front(stream)
    }

    pub fn mask_json(&self, value: &mut Value) {
        self.known().mask_json(value);
    }

    pub fn unmask_json(&self, value: &mut Value) -> anyhow::Result<()> {
        legacy::unmask(value, &self.root, &self.variables)
    }
}

#[derive(Debug, Default)]
struct Known {
    values: Vec<String>,
    masks: Vec<String>,
    finder: Option<AhoCorasick>,
}

impl Known {
    /// `keys` names variables that are secret whatever they look like.
    pub fn find(variables: impl IntoIterator<Item = (String, String)>, keys: &[String]) -> Self {
        let mut found = BTreeMap::new();
        for (name, value) in variables {
            let value = value.trim();
            let secret = if keys.contains(&name) || is_secret_name(&name) {
                url_password(value).or(Some(value))
            } else {
                url_password(value)
            };
            if let Some(secret) = secret.filter(|secret| is_distinctive(secret)) {
                found.entry(secret.to_owned()).or_insert(format!("{MASK_OPENING}{name}]"));
                let in_json = Value::from(secret).to_string();
                found.entry(in_json[1..in_json.len() - 1].to_owned()).or_insert(format!("{MASK_OPENING}{name}:json]"));
                // A key of several lines is also printed with other line ends, or indented in a diff.
                for (index, line) in
                    secret.lines().enumerate().filter(|(_, line)| line.len() >= 32 && !line.starts_with('-'))
                {
                    found.entry(line.to_owned()).or_insert(format!("{MASK_OPENING}{name}:{index}]"));
                }
            }
        }
        // In UTF-16 of either byte order, ASCII has a NUL between each two letters.
        let widened = |text: &str| text.chars().map(String::from).collect::<Vec<_>>().join("\0");
        let wide: Vec<_> = found
            .iter()
            .filter(|(secret, _)| secret.is_ascii())
            .map(|(secret, mask)| (widened(secret), widened(mask)))
            .collect();
        found.extend(wide);
        let (values, masks): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let finder = (!values.is_empty()).then(|| {
            AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .build(&values)
                .expect("an environment is small")
        });
        Self { values, masks, finder }
    }

    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match &self.finder {
            Some(finder) if finder.is_match(text) => Cow::Owned(finder.replace_all(text, &self.masks)),
            _ => Cow::Borrowed(text),
        }
    }

    pub fn mask_bytes(&self, bytes: Vec<u8>) -> Vec<u8> {
        match &self.finder {
            Some(finder) if finder.is_match(&bytes) => finder.replace_all_bytes(&bytes, &self.masks),
            _ => bytes,
        }
    }

    /// Masks and takes the front of `stream`, and leaves the end that may be the start of a secret.
    pub fn mask_front(&self, stream: &mut Vec<u8>) -> Vec<u8> {
        let mut end = stream.len();
        if let Some(finder) = &self.finder {
            end = end.saturating_sub(finder.max_pattern_len());
            if let Some(straddling) = finder.find_iter(stream.as_slice()).find(|found| found.end() > end) {
                end = end.min(straddling.start());
            }
        }
        let rest = stream.split_off(end);
        self.mask_bytes(std::mem::replace(stream, rest))
    }

    pub fn mask_json(&self, value: &mut Value) {
        each_string(value, &|text| {
            if let Cow::Owned(masked) = self.mask(text) {
                *text = masked;
            }
        });
    }
}

fn each_string(value: &mut Value, change: &dyn Fn(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_string(field, change)),
        _ => {}
    }
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let words: Vec<&str> = name.split(['_', '-', '.']).collect();
    let describes_one = matches!(
        words.last(),
        Some(&("FILE" | "PATH" | "DIR" | "SOCK" | "TYPE" | "NAME" | "URL" | "URI" | "METHOD" | "PROVIDER"))
    );
    let names_one = |word: &&str| {
        matches!(*word, "KEY" | "KEYS" | "PASS" | "PAT" | "AUTH" | "COOKIE" | "DSN" | "CREDS")
            || ["TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "CREDENTIAL", "CREDENTIALS"]
                .iter()
                .any(|end| word.ends_with(end))
    };
    words.contains(&"WEBHOOK") || name.ends_with("_PWD") || (!describes_one && words.iter().any(names_one))
}

fn url_password(value: &str) -> Option<&str> {
    let authority = value.split_once("://")?.1.split('/').next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}

/// Masking `postgres`, `true` or a path wherever it stands would garble the evidence and hide nothing.
fn is_distinctive(value: &str) -> bool {
    let plain_word = value.len() <= 11 && value.bytes().all(|byte| byte.is_ascii_lowercase());
    let path = value.starts_with('/') && std::path::Path::new(value).exists();
    value.len() >= 8 && !plain_word && !path
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets(variables: &[(&str, &str)]) -> Known {
        Known::find(variables.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())), &[])
    }

    #[test]
    fn tells_secrets_from_settings() {
        for (name, value, masked) in [
            ("GITHUB_TOKEN", "ghp_12345678", "[masked:GITHUB_TOKEN]"),
            ("PGPASSWORD", "hunter2hunter2", "[masked:PGPASSWORD]"),
            ("DATABASE_URL", "postgres://me:s3cr3t-pw@db/x", "postgres://me:[masked:DATABASE_URL]@db/x"),
            ("DB_PASSWORD", "postgres", "postgres"),
            ("GIT_AUTHOR_NAME", "Some Body", "Some Body"),
            ("TOKENIZERS_MODE", "parallel-2", "parallel-2"),
            ("API_KEY_FILE", "keys/api.txt", "keys/api.txt"),
        ] {
            assert_eq!(secrets(&[(name, value)]).mask(value), masked);
        }
    }

    #[test]
    fn a_secret_is_masked_wherever_the_reads_split_it() {
        let secrets = secrets(&[("A_TOKEN", "tok-12345"), ("B_TOKEN", "tok-12345-longer")]);
        let text = b"before tok-12345-longer between tok-12345";
        for size in 1..text.len() {
            let (mut stream, mut masked) = (Vec::new(), Vec::new());
            for chunk in text.chunks(size) {
                stream.extend_from_slice(chunk);
                masked.extend(secrets.mask_front(&mut stream));
            }
            masked.extend(secrets.mask_bytes(stream));
            assert_eq!(masked, b"before [masked:B_TOKEN] between [masked:A_TOKEN]", "reads of {size}");
        }
    }
}
