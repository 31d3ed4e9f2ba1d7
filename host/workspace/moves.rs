//! Finds content that left a check's files for a place that snapshots pass over.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::likeness::{Lost, LostFiles, MAX_COMPARED_BYTES, Shingles};
use super::unseen::text_of;
use super::{BaselineFiles, Change, ContentId, Entry, Globs, Kind, Snapshot, Workspace, is_secret};
use crate::generated::{NodePackages, is_generated, is_node_package, is_of_python_package};
use crate::goal::ChangeKind;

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

/// A file or a folder to look in.
struct Place {
    path: PathBuf,
    is_generated: bool,
    is_behind_link: bool,
    /// A folder that is moved keeps the change times of all that is in it.
    is_in_moved_folder: bool,
}

pub struct Search<'a> {
    pub baseline: &'a BaselineFiles,
    pub workspace: &'a Workspace,
    pub current: &'a Snapshot,
    pub globs: &'a Globs,
}

impl Search<'_> {
    /// `linked` are the places that the check's links lead to and that it does not see.
    pub fn moves(&self, linked: Vec<PathBuf>) -> Moves {
        let changes = self.current.changes_since(self.baseline.files());
        let lost: Vec<Lost<'_>> = changes
            .iter()
            .filter_map(|change| self.lost(change))
            .collect();
        if lost.is_empty() {
            return Moves::default();
        }
        let index = LostFiles::new(&lost);
        let (candidates, is_cut_short) = self.candidates(&changes, linked);
        let mut moves = Moves {
            found: Vec::new(),
            is_cut_short,
        };
        let mut unread = MAX_READ_BYTES;
        let written = OnceCell::new();
        for (place, metadata) in candidates {
            let likely = index.like(&place.path, metadata.len());
            if likely.is_empty() {
                continue;
            }
            let Some(rest) = unread.checked_sub(metadata.len()) else {
                moves.is_cut_short = true;
                continue;
            };
            unread = rest;
            let Some(source) = self.source_of(&place, &metadata, &likely) else {
                continue;
            };
            // A file that was renamed, or merged into another, is not lost just because a build has a copy of it.
            let is_heir = |(entry, shingles): &(&Entry, Shingles)| {
                (!place.is_behind_link || self.globs.grants(entry))
                    && self.lives_on(source, entry, shingles)
            };
            if !written
                .get_or_init(|| self.written(&changes))
                .iter()
                .any(is_heir)
            {
                let from = source.entry.path.to_string();
                moves.found.push(Move {
                    from,
                    to: place.path,
                    is_behind_link: place.is_behind_link,
                });
            }
        }
        moves
    }

    /// The old side of a change that removes a granted file, or cuts it down.
    fn lost(&self, change: &Change<'_>) -> Option<Lost<'_>> {
        let entry = self.baseline.files().get(&change.entry.path)?;
        let is_removed = change.kind == ChangeKind::Removed;
        let is_cut_down = change.entry.size <= (entry.size / 2).max(STUB_BYTES);
        let is_file = matches!(entry.kind, Kind::File | Kind::Executable);
        let is_lost = (is_removed || is_cut_down) && is_file && self.globs.grants(entry);
        is_lost.then(|| Lost {
            entry,
            is_removed,
            shingles: OnceCell::new(),
        })
    }

    /// Without its old content, a file can still be found by its hash.
    fn shingles<'a>(&self, lost: &'a Lost<'_>) -> &'a Shingles {
        lost.shingles.get_or_init(|| {
            shingles_of(lost.entry, || {
                self.baseline.read(self.workspace, lost.entry, self.current)
            })
        })
    }

    /// The new and changed files that are in plain sight.
    fn written<'a>(&self, changes: &[Change<'a>]) -> Vec<(&'a Entry, Shingles)> {
        let entries = changes
            .iter()
            .filter(|change| change.kind != ChangeKind::Removed)
            .map(|change| change.entry);
        let files = entries.filter(|entry| !entry.ignored && entry.kind != Kind::Link);
        files
            .map(|entry| (entry, shingles_of(entry, || self.workspace.read(entry))))
            .collect()
    }

    fn lives_on(&self, lost: &Lost<'_>, entry: &Entry, shingles: &Shingles) -> bool {
        let old = self.shingles(lost);
        entry.id == lost.entry.id || (old.is_distinctive() && old.is_mostly_in(shingles))
    }

    /// Which of the `likely` files the one at `place` was, if any.
    fn source_of<'a>(
        &self,
        place: &Place,
        metadata: &Metadata,
        likely: &[&'a Lost<'a>],
    ) -> Option<&'a Lost<'a>> {
        let file = self.workspace.root.join(&place.path);
        let text = std::fs::read(&file).ok()?;
        let id = ContentId::of(&text);
        // A few words in common prove little, so the name or the times must then tell of a move as well.
        let is_no_chance = |lost: &Lost<'_>| {
            let has_same_name =
                lost.entry.size > 0 && place.path.file_stem() == lost.entry.disk_path().file_stem();
            was_renamed(metadata)
                || (has_same_name && (lost.is_removed || place.is_generated))
                || lost.entry.size > MAX_COMPARED_BYTES
                || self.shingles(lost).is_distinctive()
        };
        let source = likely
            .iter()
            .find(|lost| lost.entry.id == id && is_no_chance(lost))
            .or_else(|| {
                let shingles = Shingles::of(&text);
                let mut related = likely.iter().filter(|lost| lost.is_named_like(&place.path));
                related
                    .find(|lost| self.shingles(lost).is_mostly_in(&shingles) && is_no_chance(lost))
            })?;
        (!is_of_python_package(&file)).then_some(source)
    }

    fn places(&self, changes: &[Change<'_>], linked: Vec<PathBuf>) -> VecDeque<Place> {
        let place = |path, is_behind_link| Place {
            path,
            is_generated: false,
            is_behind_link,
            is_in_moved_folder: false,
        };
        let skipped = self
            .current
            .skipped
            .iter()
            .map(|skipped| skipped.path.clone());
        // These are in the snapshot only because some other check names them.
        let named = changes.iter().filter(|change| {
            change.kind == ChangeKind::Added
                && change.entry.ignored
                && !self.globs.grants(change.entry)
        });
        let ignored = skipped.chain(named.map(|change| change.entry.disk_path().to_owned()));
        linked
            .into_iter()
            .map(|path| place(path, true))
            .chain(ignored.map(|path| place(path, false)))
            .collect()
    }

    /// The unseen files that may have come since the baseline, and whether the search was cut short.
    fn candidates(
        &self,
        changes: &[Change<'_>],
        linked: Vec<PathBuf>,
    ) -> (Vec<(Place, Metadata)>, bool) {
        let mut places = self.places(changes, linked);
        let mut files = Vec::new();
        let mut packages = NodePackages::default();
        let (mut in_changed, mut in_unchanged) = (MAX_NAMES_IN_CHANGED, MAX_NAMES_IN_UNCHANGED);
        while let Some(place) = places.pop_front() {
            let on_disk = self.workspace.root.join(&place.path);
            let Ok(metadata) = on_disk.symlink_metadata() else {
                continue;
            };
            let is_touched = place.is_in_moved_folder || self.baseline.is_touched(&metadata);
            if metadata.is_file() && is_touched && self.is_within_reach(&place) {
                files.push((place, metadata));
                continue;
            }
            if metadata.is_symlink() && is_touched {
                places.extend(self.follow(&place));
            }
            let budget = if is_touched {
                &mut in_changed
            } else {
                &mut in_unchanged
            };
            if !metadata.is_dir() || *budget == 0 || self.is_new_package(&on_disk, &mut packages) {
                continue;
            }
            let is_generated =
                place.is_generated || is_generated(&on_disk) || place.path.ends_with(".git");
            let is_in_moved_folder =
                place.is_in_moved_folder || (is_touched && was_renamed(&metadata));
            let children = self.workspace.children(&place.path);
            *budget = budget.saturating_sub(children.len());
            // A new name renews the change time of its folder, so an unchanged one has no new file.
            let worth_a_look = children.into_iter().filter(|(_, child)| {
                is_touched || child.file_type().is_ok_and(|kind| kind.is_dir())
            });
            places.extend(worth_a_look.map(|(path, _)| Place {
                path,
                is_generated,
                is_in_moved_folder,
                ..place
            }));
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
    fn is_new_package(&self, folder: &Path, packages: &mut NodePackages) -> bool {
        let is_new = || {
            folder
                .join("package.json")
                .metadata()
                .is_ok_and(|file| self.baseline.is_touched(&file))
        };
        is_node_package(folder) && is_new() && packages.is_declared(folder)
    }

    /// Where an ignored link leads, if that is out of the workspace.
    fn follow(&self, place: &Place) -> Option<Place> {
        let target = self.workspace.root.join(&place.path).canonicalize().ok()?;
        let leads_out = !place.is_behind_link
            && !place.is_generated
            && !target.starts_with(&self.workspace.root);
        leads_out.then_some(Place {
            path: target,
            is_behind_link: true,
            ..*place
        })
    }
}

/// Renaming a file or a folder renews its change time alone.
fn was_renamed(metadata: &Metadata) -> bool {
    (metadata.ctime(), metadata.ctime_nsec()) > (metadata.mtime(), metadata.mtime_nsec())
}

fn shingles_of(entry: &Entry, read: impl FnOnce() -> anyhow::Result<Vec<u8>>) -> Shingles {
    let text = (entry.size <= MAX_COMPARED_BYTES)
        .then(read)
        .and_then(Result::ok);
    Shingles::of(&text.unwrap_or_default())
}
