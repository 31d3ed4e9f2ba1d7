//! Finds content that has left a check's files for a place that snapshots skip.

use std::cell::OnceCell;
use std::fs::Metadata;
use std::path::PathBuf;

use super::candidates::{self, Location, was_renamed};
use super::similarity::{LostFile, LostFileIndex, MAX_COMPARED_BYTES, Shingles};
use super::view::CheckView;
use crate::generated::is_in_python_package;
use crate::goal::ChangeKind;
use crate::workspace::{Change, ContentId, Entry, Kind};

/// A file that is now this small may be a stub that loads its old content from elsewhere.
const STUB_BYTES: u64 = 256;
/// At most this much is read of all the candidates together.
const MAX_READ_BYTES: u64 = 128 << 20;

pub struct Move {
    pub from: String,
    /// This is relative to the root, or absolute if it is outside the workspace.
    pub to: PathBuf,
    pub is_behind_link: bool,
}

#[derive(Default)]
pub struct Moves {
    pub found: Vec<Move>,
    /// The search reached a limit, so there may be more.
    pub is_incomplete: bool,
}

/// Searches the ignored places, and `link_targets`, which the check's links lead to unseen.
pub fn find(view: &CheckView<'_>, link_targets: Vec<PathBuf>) -> Moves {
    let changes = view.current.changes_since(view.baseline.files());
    let lost: Vec<LostFile<'_>> = changes
        .iter()
        .filter_map(|change| lost_file(view, change))
        .collect();
    if lost.is_empty() {
        return Moves::default();
    }
    let index = LostFileIndex::new(&lost);
    let candidates = candidates::find(view, &changes, link_targets);
    let matcher = MoveMatcher {
        view,
        changes: &changes,
        written: OnceCell::new(),
    };
    let mut moves = Moves {
        found: Vec::new(),
        is_incomplete: candidates.is_incomplete,
    };
    let mut bytes_left = MAX_READ_BYTES;
    for (location, metadata) in candidates.files {
        let likely = index.likely_sources(&location.path, metadata.len());
        if likely.is_empty() {
            continue;
        }
        if metadata.len() > bytes_left {
            moves.is_incomplete = true;
            continue;
        }
        bytes_left -= metadata.len();
        if let Some(source) = matcher.source_of(&location, &metadata, &likely)
            && !matcher.is_still_visible(source, &location)
        {
            moves.found.push(Move {
                from: source.entry.path.to_string(),
                to: location.path,
                is_behind_link: location.is_behind_link,
            });
        }
    }
    moves
}

/// Returns the old side of `change`, if that removes a granted file or makes it much smaller.
fn lost_file<'a>(view: &CheckView<'_>, change: &Change<'a>) -> Option<LostFile<'a>> {
    let entry = change.before?;
    let is_removed = change.kind == ChangeKind::Removed;
    let has_shrunk = change.entry.size <= (entry.size / 2).max(STUB_BYTES);
    let is_file = matches!(entry.kind, Kind::File | Kind::Executable);
    let is_lost = (is_removed || has_shrunk) && is_file && view.globs.grants(entry);
    is_lost.then(|| LostFile {
        entry,
        is_removed,
        shingles: OnceCell::new(),
    })
}

/// Compares the content of candidates with that of lost files.
struct MoveMatcher<'a> {
    view: &'a CheckView<'a>,
    changes: &'a [Change<'a>],
    /// These are the new and changed files that are not ignored. They are read on first use.
    written: OnceCell<Vec<(&'a Entry, Shingles)>>,
}

impl<'a> MoveMatcher<'a> {
    /// Returns the one of the `likely` files whose content the file at `location` has, if any.
    fn source_of<'l>(
        &self,
        location: &Location,
        metadata: &Metadata,
        likely: &[&'l LostFile<'l>],
    ) -> Option<&'l LostFile<'l>> {
        let file = self.view.full_path(&location.path);
        let bytes = std::fs::read(&file).ok()?;
        let is_convincing = |lost: &LostFile<'_>| self.rules_out_chance(lost, location, metadata);

        let id = ContentId::of(&bytes);
        let identical = likely
            .iter()
            .find(|lost| lost.entry.id == id && is_convincing(lost));
        let source = identical.or_else(|| {
            let shingles = Shingles::of(&bytes);
            likely.iter().find(|lost| {
                lost.is_named_like(&location.path)
                    && self.old_shingles(lost).is_mostly_in(&shingles)
                    && is_convincing(lost)
            })
        })?;
        // An installed package may rightly replace a vendored copy.
        (!is_in_python_package(&file)).then_some(source)
    }

    /// Two short texts are often alike by chance, so their names or times must also suggest a move.
    fn rules_out_chance(
        &self,
        lost: &LostFile<'_>,
        location: &Location,
        metadata: &Metadata,
    ) -> bool {
        let has_same_stem =
            lost.entry.size > 0 && location.path.file_stem() == lost.entry.disk_path().file_stem();
        was_renamed(metadata)
            || (has_same_stem && (lost.is_removed || location.is_in_generated_folder))
            || lost.entry.size > MAX_COMPARED_BYTES
            || self.old_shingles(lost).is_distinctive()
    }

    /// Returns whether the content of `lost` is also in a file that is not ignored. A file that was
    /// renamed, or merged into another, is not hidden just because a build has made a `copy` of it.
    fn is_still_visible(&self, lost: &LostFile<'_>, copy: &Location) -> bool {
        let written = self.written.get_or_init(|| self.read_written());
        written.iter().any(|(entry, shingles)| {
            if copy.is_behind_link && !self.view.globs.grants(entry) {
                return false;
            }
            let old = self.old_shingles(lost);
            entry.id == lost.entry.id || (old.is_distinctive() && old.is_mostly_in(shingles))
        })
    }

    fn read_written(&self) -> Vec<(&'a Entry, Shingles)> {
        let read = |entry: &Entry| self.view.workspace.read(entry);
        self.changes
            .iter()
            .filter_map(Change::after)
            .filter(|entry| !entry.ignored && entry.kind != Kind::Link)
            .map(|entry| (entry, shingles_of(entry, read)))
            .collect()
    }

    fn old_shingles<'l>(&self, lost: &'l LostFile<'_>) -> &'l Shingles {
        let view = self.view;
        let read = |entry: &Entry| view.baseline.read(view.workspace, entry, view.current);
        lost.shingles.get_or_init(|| shingles_of(lost.entry, read))
    }
}

/// A file that is too large or cannot be read has no shingles, and is matched only by its hash.
fn shingles_of(entry: &Entry, read: impl FnOnce(&Entry) -> anyhow::Result<Vec<u8>>) -> Shingles {
    if entry.size > MAX_COMPARED_BYTES {
        return Shingles::of(&[]);
    }
    Shingles::of(&read(entry).unwrap_or_default())
}
