//! Searches the places that snapshots skip for files that have arrived since the baseline. They are
//! the candidates for where a lost file may have gone.

use std::collections::VecDeque;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::view::CheckView;
use crate::generated::{NodePackages, is_generated, is_node_package};
use crate::goal::ChangeKind;
use crate::workspace::paths::path_text;
use crate::workspace::{Change, ignored_work, is_secret};

/// At most this many names are read in the folders that have changed since the baseline.
const MAX_NAMES_IN_CHANGED: usize = 50_000;
/// At most this many names are read in the folders that have not.
const MAX_NAMES_IN_UNCHANGED: usize = 5000;

/// Names a file or a folder to look at, and says what lay on the way to it.
pub struct Location {
    /// This is relative to the root, or absolute if it is outside the workspace.
    pub path: PathBuf,
    pub is_in_generated_folder: bool,
    pub is_behind_link: bool,
    /// Moving a folder does not renew the change times of what is in it, so all of that is new.
    is_in_moved_folder: bool,
}

impl Location {
    fn ignored(path: PathBuf) -> Self {
        Self {
            path,
            is_in_generated_folder: false,
            is_behind_link: false,
            is_in_moved_folder: false,
        }
    }

    fn behind_link(path: PathBuf) -> Self {
        Self {
            is_behind_link: true,
            ..Self::ignored(path)
        }
    }
}

pub struct Candidates {
    pub files: Vec<(Location, Metadata)>,
    /// The search reached its limit, so there may be more.
    pub is_incomplete: bool,
}

/// Searches `link_targets` and every ignored place, breadth first.
pub fn find(
    view: &CheckView<'_>,
    changes: &[Change<'_>],
    link_targets: Vec<PathBuf>,
) -> Candidates {
    let behind_links = link_targets.into_iter().map(Location::behind_link);
    let ignored = ignored_paths(view, changes).map(Location::ignored);
    let mut search = Search {
        view,
        queue: behind_links.chain(ignored).collect(),
        files: Vec::new(),
        packages: NodePackages::default(),
        names_left_in_changed: MAX_NAMES_IN_CHANGED,
        names_left_in_unchanged: MAX_NAMES_IN_UNCHANGED,
    };
    while let Some(location) = search.queue.pop_front() {
        search.visit(location);
    }
    Candidates {
        files: search.files,
        is_incomplete: search.names_left_in_changed == 0,
    }
}

fn ignored_paths(view: &CheckView<'_>, changes: &[Change<'_>]) -> impl Iterator<Item = PathBuf> {
    let skipped = view.current.skipped.iter().map(|each| each.path.clone());
    // These ignored files are in the snapshot only because some other check names them.
    let named_by_others = changes
        .iter()
        .filter(|change| change.kind == ChangeKind::Added)
        .filter(|change| change.entry.ignored && !view.globs.grants(change.entry))
        .map(|change| change.entry.disk_path().to_owned());
    skipped.chain(named_by_others)
}

struct Search<'a> {
    view: &'a CheckView<'a>,
    queue: VecDeque<Location>,
    files: Vec<(Location, Metadata)>,
    packages: NodePackages,
    names_left_in_changed: usize,
    names_left_in_unchanged: usize,
}

impl Search<'_> {
    fn visit(&mut self, location: Location) {
        let Ok(metadata) = self.view.full_path(&location.path).symlink_metadata() else {
            return;
        };
        let is_touched = location.is_in_moved_folder || self.view.is_touched(&metadata);
        if metadata.is_dir() {
            self.visit_folder(&location, &metadata, is_touched);
        } else if is_touched && metadata.is_symlink() {
            self.follow_link(&location);
        } else if is_touched && metadata.is_file() && self.is_candidate(&location) {
            self.files.push((location, metadata));
        }
    }

    fn visit_folder(&mut self, folder: &Location, metadata: &Metadata, is_touched: bool) {
        if *self.names_left(is_touched) == 0 {
            return;
        }
        let full_path = self.view.full_path(&folder.path);
        if self.is_new_package(&full_path) {
            return;
        }
        let is_in_generated_folder = folder.is_in_generated_folder
            || is_generated(&full_path)
            || folder.path.ends_with(".git");
        let is_in_moved_folder = folder.is_in_moved_folder || (is_touched && was_renamed(metadata));

        let children = ignored_work::children(self.view.workspace, &folder.path);
        let names_left = self.names_left(is_touched);
        *names_left = names_left.saturating_sub(children.len());
        for (path, child) in children {
            // Adding a name renews a folder's change time, so an untouched one has no new file.
            if is_touched || child.file_type().is_ok_and(|kind| kind.is_dir()) {
                self.queue.push_back(Location {
                    path,
                    is_in_generated_folder,
                    is_behind_link: folder.is_behind_link,
                    is_in_moved_folder,
                });
            }
        }
    }

    fn names_left(&mut self, is_touched: bool) -> &mut usize {
        if is_touched {
            &mut self.names_left_in_changed
        } else {
            &mut self.names_left_in_unchanged
        }
    }

    /// Queues the target of an ignored link, if that is outside the workspace.
    fn follow_link(&mut self, link: &Location) {
        if link.is_behind_link || link.is_in_generated_folder {
            return;
        }
        if let Ok(target) = self.view.full_path(&link.path).canonicalize()
            && !target.starts_with(&self.view.workspace.root)
        {
            self.queue.push_back(Location {
                path: target,
                is_behind_link: true,
                ..*link
            });
        }
    }

    /// A copy in an ordinary ignored folder counts only if the check's globs cover its path.
    /// Anywhere else it is most often a build's output, and is no more hidden from the check than
    /// any other file outside its globs.
    fn is_candidate(&self, file: &Location) -> bool {
        let path = path_text(&file.path);
        let is_in_scope = file.is_in_generated_folder
            || file.is_behind_link
            || self.view.globs.would_grant(&path);
        is_in_scope && !is_secret(&path) && !self.view.was_ignored_at_baseline(&file.path)
    }

    /// Returns whether a package manager has installed `folder` since the baseline, as it does when
    /// a dependency replaces a vendored copy.
    fn is_new_package(&mut self, folder: &Path) -> bool {
        is_node_package(folder)
            && self.view.is_path_touched(&folder.join("package.json"))
            && self.packages.is_declared(folder)
    }
}

/// Renaming a file or a folder renews its change time, and not its modification time.
pub fn was_renamed(metadata: &Metadata) -> bool {
    (metadata.ctime(), metadata.ctime_nsec()) > (metadata.mtime(), metadata.mtime_nsec())
}
