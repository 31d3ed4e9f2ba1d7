//! Describes the changes since the baseline as diffs that a model can read.

use std::time::Duration;

use anyhow::Result;
use similar::TextDiff;

use super::{BaselineFiles, Change, Entry, Kind, Snapshot, Workspace};
use crate::goal::ChangeKind;
use crate::secrets::Secrets;
use crate::text::encoding::decode;

// A request to the evaluator would have no room for more than these three limits allow.
const MAX_FILES: usize = 500;
const MAX_DIFFS: usize = 40;
const MAX_DIFFED_BYTES: u64 = 1 << 20;

const DIFF_TIMEOUT: Duration = Duration::from_millis(200);

#[derive(Debug, Default)]
pub struct Changes {
    pub total: usize,
    /// The files that changed in the last turn come first.
    pub files: Vec<FileDiff>,
    /// These come from [`BaselineFiles::ignored_work`].
    pub ignored: Vec<String>,
}

#[derive(Debug)]
pub struct FileDiff {
    pub path: String,
    pub kind: ChangeKind,
    /// This is a unified diff, or the reason why there is none.
    pub diff: Result<String, &'static str>,
}

pub(super) struct Differ<'a> {
    pub baseline: &'a BaselineFiles,
    pub workspace: &'a Workspace,
    pub current: &'a Snapshot,
    pub secrets: &'a Secrets,
}

impl Differ<'_> {
    /// `previous` is the snapshot from before the last turn, if there is one.
    pub fn describe(&self, previous: Option<&Snapshot>) -> Changes {
        let mut changes = self.current.changes_since(self.baseline.files());
        if let Some(previous) = previous {
            let is_from_earlier_turn =
                |change: &Change<'_>| !self.current.has_changed_since(previous, &change.entry.path);
            changes.sort_by_cached_key(is_from_earlier_turn);
        }
        let describe = |(index, change)| self.describe_one(change, index < MAX_DIFFS);
        let listed = changes.iter().take(MAX_FILES);
        Changes {
            total: changes.len(),
            files: listed.enumerate().map(describe).collect(),
            ignored: self.baseline.ignored_work(self.workspace, self.current),
        }
    }

    pub fn describe_one(&self, change: &Change<'_>, has_room: bool) -> FileDiff {
        FileDiff {
            path: change.entry.path.to_string(),
            kind: change.kind,
            diff: if change.entry.is_hidden() {
                Err("secret or ignored")
            } else if has_room {
                self.diff(change)
            } else {
                Err("diff cut")
            },
        }
    }

    fn diff(&self, change: &Change<'_>) -> Result<String, &'static str> {
        let mut sides = change.before.into_iter().chain(change.after());
        if sides.any(|entry| entry.size > MAX_DIFFED_BYTES) {
            return Err("too large to show");
        }
        let before = text_of(change.before, |entry| {
            self.baseline.read(self.workspace, entry, self.current)
        })?;
        let after = text_of(change.after(), |entry| self.workspace.read(entry))?;
        if before == after {
            return Err("no lines differ");
        }
        // Whole files are masked, because a hunk from the middle of a private key cannot be
        // recognised as one.
        let before = self.secrets.mask_file(&change.entry.path, &before);
        let after = self.secrets.mask_file(&change.entry.path, &after);
        let diff = unified_diff(&before, &after);
        if diff.is_empty() {
            return Err("only a masked secret differs");
        }
        Ok(diff)
    }
}

/// Returns the text of one side of a diff, which is empty if the file does not exist on that side.
fn text_of(
    entry: Option<&Entry>,
    read: impl FnOnce(&Entry) -> Result<Vec<u8>>,
) -> Result<String, &'static str> {
    let Some(entry) = entry else {
        return Ok(String::new());
    };
    let mut bytes = read(entry).map_err(|_| "unreadable")?;
    // A link's content is the name of its target, which a model would mistake for a line of text.
    if entry.kind == Kind::Link {
        bytes = [b"[a symbolic link to ", &bytes[..], b"]\n"].concat();
    }
    let text = decode(&bytes).into_owned();
    if text.contains('\0') {
        return Err("binary");
    }
    Ok(text)
}

fn unified_diff(before: &str, after: &str) -> String {
    TextDiff::configure()
        .timeout(DIFF_TIMEOUT)
        .diff_lines(before, after)
        .unified_diff()
        .context_radius(2)
        .missing_newline_hint(false)
        .to_string()
}
