//! Checks what a plugin asks of the `reruns` interface, and passes its reruns on.

use std::sync::atomic::Ordering;

use anyhow::{Context, Result, ensure};

use super::inputs::PluginInputs;
use crate::sandbox::{Output, Reruns, Revision, Undo};
use crate::workspace::{Change, Entry, Hunk, Kind, hunks_between};

const MAX_RERUNS: usize = 8;
/// A larger file can be neither read nor cut into hunks. It can still be undone whole.
pub(super) const MAX_READ_BYTES: u64 = 8 << 20;

/// Answers a plugin's reruns: by running the commands, or from a recording.
pub trait Rerunner: Send + Sync {
    /// `undone` names only changes and hunks that exist, and each file once. The inner error says
    /// why a command did not run to its end.
    fn rerun(&self, inputs: &PluginInputs, undone: &[Undo]) -> Result<Result<Vec<Output>, String>>;
}

impl PluginInputs {
    pub(super) fn every_undo(&self) -> Vec<Undo> {
        let whole_file = |change: Change<'_>| Undo {
            path: change.entry.path.to_string(),
            hunks: None,
        };
        Reruns::changes(self).into_iter().map(whole_file).collect()
    }

    pub(super) fn undoable_change(&self, path: &str) -> Result<Change<'_>> {
        let change = Change::between(
            self.snapshot(Revision::Baseline).get(path),
            self.current.get(path),
        );
        change
            .filter(|change| self.is_undoable(change))
            .with_context(|| format!("the plugin named {path:?}, which is not among the changes"))
    }

    /// Returns both sides of a change, unless it can only be undone whole.
    pub(super) fn both_sides(&self, path: &str) -> Result<Option<(Vec<u8>, Vec<u8>)>> {
        let change = self.undoable_change(path)?;
        let is_plain = |entry: &&Entry| entry.kind != Kind::Link && is_readable(entry);
        let (Some(before), Some(after)) = (
            change.before.filter(is_plain),
            change.after().filter(is_plain),
        ) else {
            return Ok(None);
        };
        Ok(Some((
            self.content(Revision::Baseline, before)?,
            self.content(Revision::Current, after)?,
        )))
    }

    /// A fixture can have a name like a secret file's. If git holds its old content, it can be
    /// undone, although it is never read to the plugin.
    fn is_undoable(&self, change: &Change<'_>) -> bool {
        let mut sides = change.before.into_iter().chain(change.after());
        let has_old_content = || {
            change
                .before
                .is_some_and(|before| self.content(Revision::Baseline, before).is_ok())
        };
        sides.all(|entry| !entry.is_ignored() && entry.kind != Kind::Unreadable)
            && (!change.entry.is_hidden() || has_old_content())
    }
}

fn is_readable(entry: &Entry) -> bool {
    !entry.is_hidden() && entry.size <= MAX_READ_BYTES
}

impl Reruns for PluginInputs {
    fn changes(&self) -> Vec<Change<'_>> {
        let mut changes = self.all_changes();
        changes.retain(|change| self.is_undoable(change));
        changes
    }

    fn read(&self, at: Revision, path: &str) -> Result<Option<Vec<u8>>> {
        self.undoable_change(path)?;
        let entry = self
            .snapshot(at)
            .get(path)
            .filter(|entry| is_readable(entry));
        entry.map(|entry| self.content(at, entry)).transpose()
    }

    fn hunks(&self, path: &str) -> Result<Vec<Hunk>> {
        let sides = self.both_sides(path)?;
        Ok(sides
            .map(|(before, after)| hunks_between(&before, &after))
            .unwrap_or_default())
    }

    fn run(&self, mut undone: Vec<Undo>) -> Result<Result<Vec<Output>, String>> {
        let earlier = self.reruns_used.fetch_add(1, Ordering::Relaxed);
        ensure!(
            earlier < MAX_RERUNS,
            "the plugin asked for more than {MAX_RERUNS} reruns"
        );
        undone.sort_by(|a, b| a.path.cmp(&b.path));
        for pair in undone.windows(2) {
            let path = &pair[0].path;
            ensure!(
                *path != pair[1].path,
                "the plugin asked to undo {path:?} twice"
            );
        }
        for Undo { path, hunks } in &mut undone {
            self.undoable_change(path)?;
            if let Some(positions) = hunks {
                positions.sort_unstable();
                positions.dedup();
                let count = self.hunks(path)?.len();
                let exists = |position: &u32| (*position as usize) < count;
                ensure!(
                    positions.iter().all(exists),
                    "the plugin named a hunk that {path:?} does not have"
                );
            }
        }
        let rerunner = self
            .rerunner
            .as_ref()
            .context("the plugin asked for a rerun, and none can be made here")?;
        rerunner.rerun(self, &undone)
    }
}
