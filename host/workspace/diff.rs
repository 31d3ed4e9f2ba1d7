//! What changed since the baseline, in a form that a model can read.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use similar::TextDiff;

use super::{BaselineFiles, Change, Entry, Kind, Snapshot, Workspace};
use crate::goal::ChangeKind;
use crate::secrets::Secrets;
use crate::text::encoding::decode;

/// Beyond these, a request would have no room for the diff anyway.
const MAX_FILES: usize = 500;
const MAX_DIFFS: usize = 40;
const MAX_DIFFED_BYTES: u64 = 1 << 20;

#[derive(Debug, Default)]
pub struct Changes {
    pub total: usize,
    /// The newest first.
    pub files: Vec<FileDiff>,
    /// From [`BaselineFiles::unseen_work`].
    pub ignored: Vec<String>,
}

#[derive(Debug)]
pub struct FileDiff {
    pub path: String,
    pub kind: ChangeKind,
    /// A unified diff, or why there is none.
    pub diff: Result<String, &'static str>,
}

impl BaselineFiles {
    /// `previous` is the snapshot from before the last turn, if there is one.
    pub fn describe_changes(
        &self,
        workspace: &Workspace,
        current: &Snapshot,
        previous: Option<&Arc<Snapshot>>,
        secrets: &Secrets,
    ) -> Changes {
        let mut changes = current.changes_since(self.files());
        let is_older = |change: &Change<'_>| match (
            previous.map(|previous| previous.get(&change.entry.path)),
            change.kind,
        ) {
            (Some(before), ChangeKind::Removed) => before.is_none(),
            (before, _) => before
                .flatten()
                .is_some_and(|before| before.same_as(change.entry)),
        };
        changes.sort_by_cached_key(is_older);
        let describe = |(index, change): (usize, &Change<'_>)| FileDiff {
            path: change.entry.path.to_string(),
            kind: change.kind,
            diff: match index {
                _ if change.entry.is_hidden() => Err("secret or ignored"),
                MAX_DIFFS.. => Err("diff cut"),
                _ => self.diff(workspace, current, &change.entry.path, secrets),
            },
        };
        Changes {
            total: changes.len(),
            files: changes
                .iter()
                .take(MAX_FILES)
                .enumerate()
                .map(describe)
                .collect(),
            ignored: self.unseen_work(workspace, current),
        }
    }

    fn diff(
        &self,
        workspace: &Workspace,
        current: &Snapshot,
        path: &str,
        secrets: &Secrets,
    ) -> Result<String, &'static str> {
        let (before, after) = (self.files().get(path), current.get(path));
        if before
            .iter()
            .chain(&after)
            .any(|entry| entry.size > MAX_DIFFED_BYTES)
        {
            return Err("too large to show");
        }
        let text = |bytes: Option<Result<Vec<u8>>>| {
            let text = decode(
                &bytes
                    .transpose()
                    .map_err(|_| "unreadable")?
                    .unwrap_or_default(),
            )
            .into_owned();
            if text.contains('\0') {
                Err("binary")
            } else {
                Ok(text)
            }
        };
        // A link's content is the name of its target, which a model would take for a line of text.
        let marked = |entry: &Entry, bytes: Vec<u8>| match entry.kind {
            Kind::Link => [b"[a symbolic link to ", &bytes[..], b"]\n"].concat(),
            _ => bytes,
        };
        let before =
            text(before.map(|entry| Ok(marked(entry, self.read(workspace, entry, current)?))))?;
        let after = text(after.map(|entry| Ok(marked(entry, workspace.read(entry)?))))?;
        if before == after {
            return Err("no lines differ");
        }
        // Whole files are masked, because a hunk from the middle of a private key does not show what it is.
        let (before, after) = (
            secrets.mask_file(path, &before),
            secrets.mask_file(path, &after),
        );
        let diff = TextDiff::configure()
            .timeout(Duration::from_millis(200))
            .diff_lines(&*before, &*after);
        let diff = diff
            .unified_diff()
            .context_radius(2)
            .missing_newline_hint(false)
            .to_string();
        if diff.is_empty() {
            Err("only a masked secret differs")
        } else {
            Ok(diff)
        }
    }
}
