//! Remembers the files that check commands wrote, to tell them from the worker's and the user's.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Fingerprint;
use super::round::{ContentHash, FileChange, Files, Observation, Round};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Byproducts(BTreeMap<String, Byproduct>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Byproduct {
    /// The content that a command last wrote or removed. Any other content is not a byproduct.
    id: ContentHash,
    /// This is false for a file that existed before, such as source that a formatter rewrote.
    created: bool,
    /// The checks that share that command. It is empty while the writer could also be the worker.
    #[serde(default)]
    checks: Vec<String>,
}

impl Byproducts {
    /// Learns from the baseline's round. No worker runs yet, so every write is a command's.
    pub fn learn_baseline<F: Files>(&mut self, round: &Round<F>) {
        let mut latest = &round.start;
        for observation in &round.observations {
            match observation {
                Observation::Files(files) => latest = files,
                Observation::Command { checks, files } => {
                    for change in files.differences_from(latest) {
                        self.learn(checks, &change);
                    }
                    latest = files;
                }
                Observation::Result(_) => {}
            }
        }
    }

    /// Notes a change that was made while a command ran. `checks` is empty unless the change is
    /// surely that command's.
    pub(super) fn learn(&mut self, checks: &[String], change: &FileChange) {
        let created = self
            .0
            .get(&*change.path)
            .map_or(change.before.is_none(), |known| known.created);
        let id = change.after.or(change.before).unwrap_or_default();
        self.0.insert(
            change.path.to_string(),
            Byproduct {
                id,
                created,
                checks: checks.to_vec(),
            },
        );
    }

    /// Whether a command created the file, whatever it holds now.
    pub fn was_created(&self, path: &str) -> bool {
        self.0.get(path).is_some_and(|known| known.created)
    }

    /// Whether a command surely created the file, and left it with this content.
    pub fn is_output_file(&self, path: &str, content: ContentHash) -> bool {
        self.with_content(path, Some(content))
            .is_some_and(|known| known.created && !known.checks.is_empty())
    }

    fn with_content(&self, path: &str, content: Option<ContentHash>) -> Option<&Byproduct> {
        self.0.get(path).filter(|known| Some(known.id) == content)
    }

    fn left_by_command(&self, change: &FileChange) -> Option<&Byproduct> {
        self.with_content(&change.path, change.after.or(change.before))
    }

    /// How `files` differ from `baseline`, apart from the output of check commands.
    pub fn work_in<F: Files>(&self, files: &F, baseline: &F) -> Vec<FileChange> {
        let mut changes = files.differences_from(baseline);
        changes.retain(|change| !self.is_output(change));
        changes
    }

    /// Whether a command surely created the file, and nobody has touched it since.
    pub(super) fn is_output(&self, change: &FileChange) -> bool {
        let content = change.after.or(change.before);
        content.is_some_and(|content| self.is_output_file(&change.path, content))
    }

    /// Whether the command of `checks`, by this change, only replaces a file that it created
    /// itself.
    pub(super) fn replaces_own_output(&self, checks: &[String], change: &FileChange) -> bool {
        self.with_content(&change.path, change.before)
            .is_some_and(|known| {
                known.created && checks.iter().all(|check| known.checks.contains(check))
            })
    }

    /// Identifies `changes` since the baseline, apart from those that commands made. With none left
    /// it is the default fingerprint.
    pub(super) fn fingerprint_of_work(&self, changes: &[FileChange]) -> Fingerprint {
        let work: Vec<Vec<u8>> = changes
            .iter()
            .filter(|change| self.left_by_command(change).is_none())
            .map(|change| {
                [
                    change.path.as_bytes(),
                    &[change.mode],
                    &change.after.unwrap_or_default(),
                ]
                .concat()
            })
            .collect();
        if work.is_empty() {
            Fingerprint::default()
        } else {
            Fingerprint::of(work)
        }
    }
}
