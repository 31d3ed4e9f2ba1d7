//! Describes the changes since the baseline as diffs that a model can read.

use std::time::Duration;

use anyhow::Result;
use similar::TextDiff;

use super::{BaselineFiles, Change, Entry, Kind, Snapshot, Workspace};
use crate::goal::ChangeKind;
use crate::secrets::Secrets;
use crate::text::encoding::decode;

const MAX_DIFFED_BYTES: u64 = 1 << 20;
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);
pub const DIFF_CUT: &str = "diff cut";
const SAME_LINES: &str = "no lines differ";

/// Past these, a request would have no room, even with repeated edits folded.
#[derive(Clone, Copy)]
pub struct DiffLimits {
    files: usize,
    /// For all diffs together.
    bytes: usize,
}

impl DiffLimits {
    pub const REVIEW: Self = Self {
        files: 20_000,
        bytes: 16 << 20,
    };

    pub fn for_request_of(bytes: usize) -> Self {
        Self {
            files: bytes / 24,
            bytes: bytes.saturating_mul(20),
        }
    }
}

/// What a reader should see first, from the most telling to the least.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Priority {
    NewSource,
    Source,
    NewOther,
    Other,
    Generated,
}

impl Priority {
    fn of(change: &Change<'_>) -> Self {
        const NOT_SOURCE: &str = "adoc csv html json md po rst snap svg toml tsv txt xml yaml yml";
        const GENERATED: [&str; 7] = [
            ".lock",
            "-lock.json",
            "-lock.yaml",
            "go.sum",
            ".min.js",
            ".min.css",
            ".map",
        ];
        let path = change.entry.path.to_lowercase();
        let extension = path.rsplit('.').next().unwrap_or_default();
        let is_source = NOT_SOURCE.split(' ').all(|other| other != extension);
        match (is_source, change.kind == ChangeKind::Added) {
            _ if GENERATED.iter().any(|end| path.ends_with(end)) => Self::Generated,
            (true, true) => Self::NewSource,
            (true, false) => Self::Source,
            (false, true) => Self::NewOther,
            (false, false) => Self::Other,
        }
    }
}

#[derive(Debug, Default)]
pub struct Changes {
    pub total: usize,
    /// New files and source come first, and among equals, those that changed in the last turn.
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

impl FileDiff {
    /// Whether it may have changed in a way that its diff does not show.
    pub fn is_unseen(&self) -> bool {
        self.diff.as_ref().is_err_and(|why| *why != SAME_LINES)
    }
}

pub struct Differ<'a> {
    pub baseline: &'a BaselineFiles,
    pub workspace: &'a Workspace,
    pub current: &'a Snapshot,
    pub secrets: &'a Secrets,
}

impl Differ<'_> {
    /// `previous` is the snapshot from before the last turn, if there is one.
    pub fn describe(&self, previous: Option<&Snapshot>, limits: DiffLimits) -> Changes {
        let mut changes = self.current.changes_since(self.baseline.files());
        let is_from_earlier_turn =
            |path| previous.is_some_and(|previous| !self.current.has_changed_since(previous, path));
        changes.sort_by_cached_key(|change| {
            (
                Priority::of(change),
                is_from_earlier_turn(&change.entry.path),
            )
        });
        let mut bytes = 0;
        let describe = |change| {
            let file = self.describe_one(change, bytes < limits.bytes);
            bytes += file.diff.as_ref().map_or(0, String::len);
            file
        };
        Changes {
            total: changes.len(),
            files: changes.iter().take(limits.files).map(describe).collect(),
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
                Err(DIFF_CUT)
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
            return Err(SAME_LINES);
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
