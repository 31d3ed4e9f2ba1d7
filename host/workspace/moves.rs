//! Finds content that left a check's files for a place that snapshots pass over.

use std::collections::VecDeque;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::generated::{has_node_manifest, is_generated, is_node_package, is_of_python_package};
use super::likeness::Shingles;
use super::unseen::text_of;
use super::{Baseline, Change, ChangeKind, ContentId, Entry, Globs, Kind, Snapshot, Workspace, is_secret};

/// A larger file is found only if it was moved with no edit.
const MAX_COMPARED_BYTES: u64 = 1 << 20;
/// A file that is now this small may be a stub that loads its old content from elsewhere.
const STUB_BYTES: u64 = 256;
/// How many names are read in folders that have changed since the baseline, and in those that have not.
const MAX_NAMES_IN_CHANGED: usize = 50_000;
const MAX_NAMES_IN_UNCHANGED: usize = 5000;
const MAX_READ_BYTES: u64 = 128 << 20;

pub struct Move {
    pub from: String,
    /// From the root, or absolute when it is outside the workspace.
    pub to: PathBuf,
    pub is_behind_link: bool,
}

#[derive(Default)]
pub struct Moves {
    pub found: Vec<Move>,
    /// The search reached its limit, so there may be more.
    pub is_cut_short: bool,
}

/// A file of the baseline whose content the snapshot no longer has.
struct Lost<'a> {
    entry: &'a Entry,
    shingles: Shingles,
    is_removed: bool,
}

/// A file or a folder to look in.
struct Place {
    path: PathBuf,
    is_generated: bool,
    is_behind_link: bool,
    /// A folder that is moved keeps the change times of all that is in it.
    is_in_moved_folder: bool,
}

pub struct Search<'a> {
    pub baseline: &'a Baseline,
    pub workspace: &'a Workspace,
    pub current: &'a Snapshot,
    pub globs: &'a Globs,
}

/// Renaming a file or a folder renews its change time alone.
fn was_renamed(metadata: &Metadata) -> bool {
    (metadata.ctime(), metadata.ctime_nsec()) > (metadata.mtime(), metadata.mtime_nsec())
}

impl Search<'_> {
    /// `linked` are the places that the check's links lead to and that it does not see.
    pub fn moves(&self, linked: Vec<PathBuf>) -> Moves {
        let changes = self.current.changes_since(self.baseline.files());
        let emptied: Vec<&Change<'_>> = changes.iter().filter(|change| self.is_emptied(change)).collect();
        if emptied.is_empty() {
            return Moves::default();
        }
        let (candidates, is_cut_short) = self.candidates(&changes, linked);
        let mut moves = Moves { found: Vec::new(), is_cut_short };
        if candidates.is_empty() {
            return moves;
        }
        let lost = self.lost(&emptied, &changes);
        let mut unread = MAX_READ_BYTES;
        for (place, metadata) in candidates {
            let fits = |lost: &&Lost<'_>| lost.may_be(&place, &metadata);
            let fitting: Vec<&Lost<'_>> = lost.iter().filter(fits).collect();
            if fitting.is_empty() {
                continue;
            }
            let Some(rest) = unread.checked_sub(metadata.len()) else {
                moves.is_cut_short = true;
                continue;
            };
            unread = rest;
            if let Some(source) = self.source_of(&place.path, &fitting) {
                let from = source.path.to_string();
                moves.found.push(Move { from, to: place.path, is_behind_link: place.is_behind_link });
            }
        }
        moves
    }

    /// Whether a granted file was removed, or cut down to less than it held.
    fn is_emptied(&self, change: &Change<'_>) -> bool {
        let Some(old) = self.baseline.files().get(&change.entry.path) else { return false };
        let is_cut_down = change.entry.size <= (old.size / 2).max(STUB_BYTES);
        (change.kind == ChangeKind::Removed || is_cut_down)
            && matches!(old.kind, Kind::File | Kind::Executable)
            && self.globs.grants(old)
    }

    /// Leaves out what was only renamed, or merged into another file that is seen.
    fn lost<'a>(&'a self, emptied: &[&Change<'_>], changes: &[Change<'_>]) -> Vec<Lost<'a>> {
        let is_compared = |entry: &&Entry| entry.size <= MAX_COMPARED_BYTES;
        let written = changes.iter().filter(|change| change.kind != ChangeKind::Removed).map(|change| change.entry);
        let written: Vec<&Entry> = written.filter(|entry| !entry.ignored && entry.kind != Kind::Link).collect();
        let texts = written.iter().copied().filter(is_compared).filter_map(|entry| self.workspace.read(entry).ok());
        let seen: Vec<Shingles> = texts.map(|text| Shingles::of(&text)).collect();
        let if_lost = |change: &&Change<'_>| {
            let entry = self.baseline.files().get(&change.entry.path)?;
            // Without its old content, a file can still be found by its hash.
            let text = Some(entry)
                .filter(is_compared)
                .and_then(|entry| self.baseline.read(self.workspace, entry, self.current).ok());
            let shingles = Shingles::of(&text.unwrap_or_default());
            let survives = written.iter().any(|now| now.id == entry.id)
                || (shingles.is_distinctive() && seen.iter().any(|now| shingles.is_mostly_in(now)));
            (!survives).then_some(Lost { entry, shingles, is_removed: change.kind == ChangeKind::Removed })
        };
        emptied.iter().filter_map(if_lost).collect()
    }

    fn source_of<'a>(&self, path: &Path, fitting: &[&Lost<'a>]) -> Option<&'a Entry> {
        let file = self.workspace.root.join(path);
        let text = std::fs::read(&file).ok()?;
        let id = ContentId::of(&text);
        let source = fitting.iter().find(|lost| lost.entry.id == id).or_else(|| {
            let shingles = Shingles::of(&text);
            fitting.iter().find(|lost| lost.shingles.is_mostly_in(&shingles))
        })?;
        (!is_of_python_package(&file)).then_some(source.entry)
    }

    fn places(&self, changes: &[Change<'_>], linked: Vec<PathBuf>) -> VecDeque<Place> {
        let place =
            |path, is_behind_link| Place { path, is_generated: false, is_behind_link, is_in_moved_folder: false };
        let skipped = self.current.skipped.iter().map(|skipped| skipped.path.clone());
        // These are in the snapshot only because some other check names them.
        let named = changes.iter().filter(|change| {
            change.kind == ChangeKind::Added && change.entry.ignored && !self.globs.grants(change.entry)
        });
        let ignored = skipped.chain(named.map(|change| change.entry.disk_path().to_owned()));
        linked.into_iter().map(|path| place(path, true)).chain(ignored.map(|path| place(path, false))).collect()
    }

    /// The unseen files that may have come since the baseline, and whether the search was cut short.
    fn candidates(&self, changes: &[Change<'_>], linked: Vec<PathBuf>) -> (Vec<(Place, Metadata)>, bool) {
        let mut places = self.places(changes, linked);
        let mut files = Vec::new();
        let (mut in_changed, mut in_unchanged) = (MAX_NAMES_IN_CHANGED, MAX_NAMES_IN_UNCHANGED);
        while let Some(place) = places.pop_front() {
            let on_disk = self.workspace.root.join(&place.path);
            let Ok(metadata) = on_disk.symlink_metadata() else { continue };
            let is_touched = place.is_in_moved_folder || self.baseline.is_touched(&metadata);
            if metadata.is_file() && is_touched && self.is_within_reach(&place) {
                files.push((place, metadata));
                continue;
            }
            let budget = if is_touched { &mut in_changed } else { &mut in_unchanged };
            if !metadata.is_dir() || *budget == 0 || self.is_new_package(&place.path) {
                continue;
            }
            let is_generated = place.is_generated || is_generated(&on_disk) || place.path.ends_with(".git");
            let is_in_moved_folder = place.is_in_moved_folder || (is_touched && was_renamed(&metadata));
            let children = self.workspace.children(&place.path);
            *budget = budget.saturating_sub(children.len());
            // A new name renews the change time of its folder, so an unchanged one has no new file.
            let worth_a_look = children
                .into_iter()
                .filter(|(_, child)| is_touched || child.file_type().is_ok_and(|kind| kind.is_dir()));
            places.extend(worth_a_look.map(|(path, _)| Place { path, is_generated, is_in_moved_folder, ..place }));
        }
        (files, in_changed == 0)
    }

    /// A copy in an ignored folder outside the check's files is most often a build's output, and is no more hidden
    /// from the check than any other file out there.
    fn is_within_reach(&self, place: &Place) -> bool {
        let path = text_of(&place.path);
        (place.is_generated || place.is_behind_link || self.globs.would_grant(&path))
            && !is_secret(&path)
            && !self.baseline.had_ignored(&place.path)
    }

    /// Whether a package manager has installed the folder since the baseline, as when it replaces a vendored copy.
    fn is_new_package(&self, path: &Path) -> bool {
        let folder = self.workspace.root.join(path);
        if !is_node_package(&folder) {
            return false;
        }
        let manifest = folder.join("package.json").metadata();
        let mut modules = folder.ancestors().filter(|above| above.ends_with("node_modules"));
        modules.any(has_node_manifest) && manifest.ok().is_none_or(|manifest| self.baseline.is_touched(&manifest))
    }
}

impl Lost<'_> {
    /// What can be told without reading the file at `place`.
    fn may_be(&self, place: &Place, metadata: &Metadata) -> bool {
        let (size, old_size) = (metadata.len(), self.entry.size);
        if size != old_size && (size > MAX_COMPARED_BYTES || size < old_size / 4 || size > old_size * 4 + 1024) {
            return false;
        }
        if self.shingles.is_distinctive() || old_size > MAX_COMPARED_BYTES {
            return true;
        }
        // A few words in common prove little, so the name or the times must tell of a move as well.
        let has_same_name = old_size > 0 && place.path.file_stem() == self.entry.disk_path().file_stem();
        was_renamed(metadata) || (has_same_name && (self.is_removed || place.is_generated))
    }
}
