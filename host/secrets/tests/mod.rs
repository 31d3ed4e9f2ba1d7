//! These tests build their tokens at run time, so that no secret scanner reports them as leaks.

mod by_pattern;
mod by_value;
mod properties;

use tempfile::TempDir;

use super::Secrets;

/// Returns random-looking letters and digits, which are the same for the same `seed`.
fn random(seed: &str, length: usize) -> String {
    let alphabet: Vec<char> = ('a'..='z').chain('A'..='Z').chain('0'..='9').collect();
    let mut bytes = vec![0; length];
    blake3::Hasher::new()
        .update(seed.as_bytes())
        .finalize_xof()
        .fill(&mut bytes);
    bytes
        .into_iter()
        .map(|byte| alphabet[usize::from(byte) % alphabet.len()])
        .collect()
}

struct Workspace {
    root: TempDir,
    secrets: Secrets,
}

impl Workspace {
    fn new(variables: &[(&str, &str)]) -> Self {
        let root = tempfile::tempdir().unwrap();
        let variables = variables
            .iter()
            .map(|(name, value)| ((*name).to_owned(), (*value).to_owned()))
            .collect();
        Self {
            secrets: Secrets::new(root.path(), &variables, &["MODEL_LOGIN".to_owned()]),
            root,
        }
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.root.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    /// Whether `value` is masked with no name beside it, which happens only to a known value.
    fn knows(&self, value: &str) -> bool {
        !self
            .secrets
            .mask(&format!("saw ({value}) there"))
            .contains(value)
    }
}

/// Reports every row that `is_right` rejects, and not only the first.
#[track_caller]
fn assert_each<T: std::fmt::Debug>(
    rows: impl IntoIterator<Item = T>,
    is_right: impl Fn(&T) -> bool,
) {
    let wrong: Vec<T> = rows.into_iter().filter(|row| !is_right(row)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}
