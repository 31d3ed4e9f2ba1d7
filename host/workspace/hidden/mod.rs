//! Finds content that a check's globs cover but its plugin is not shown, so that a worker cannot
//! pass a check by moving work behind a link or into an ignored folder.

mod candidates;
mod links;
mod moves;
mod omissions;
mod similarity;
mod view;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::links::{Link, Target};
use self::moves::Move;
use self::view::CheckView;
use super::paths::{path_bytes, path_text};
use super::{BaselineFiles, Entry, Globs, Kind, Snapshot, Workspace, content};
use crate::goal::Finding;

#[derive(Default)]
pub struct Hidden {
    /// The check does not look at these paths. Each has the reason after it.
    pub omitted: Vec<String>,
    /// This work was put where no plugin may read it.
    pub unmeasurable: Vec<Finding>,
    /// This work was put out of the check's sight, and [`Hidden::revealed_in`] brings it back.
    pub measurable: Vec<Finding>,
    /// This maps the path at which a plugin is to see a measurable file to its path on disk.
    files: BTreeMap<PathBuf, PathBuf>,
}

impl Hidden {
    pub fn find(
        baseline: &BaselineFiles,
        workspace: &Workspace,
        current: &Snapshot,
        globs: &Globs,
    ) -> Self {
        let view = CheckView {
            baseline,
            workspace,
            current,
            globs,
        };
        let links = links::find(&view);
        let unfollowed_targets = links
            .iter()
            .filter(|link| matches!(link.content, Target::NotWork))
            .map(|link| link.target.clone());
        let moves = moves::find(&view, unfollowed_targets.collect());

        let mut hidden = Self::default();
        for link in links {
            hidden.add_link(link);
        }
        for found in moves.found {
            hidden.add_move(found, &view);
        }
        hidden.omitted.extend(omissions::find(&view));
        if moves.is_incomplete {
            let rest = "part of the ignored folders (too large to search for moved files)";
            hidden.omitted.push(rest.to_owned());
        }
        hidden
    }

    fn add_link(&mut self, link: Link) {
        const REMEDY: &str = "put the real content here in place of the link";
        let path = path_text(&link.path);
        let target = path_text(&link.target);
        match link.content {
            Target::NotWork => self.omitted.push(format!("{path} (a link)")),
            Target::Unmeasurable(reason) => {
                let message = format!(
                    "is a link to {target}, which is {reason}; {REMEDY}, \
                     or ask the user to add \"!{path}\" to the check's `files`"
                );
                self.unmeasurable.push(finding(path, message));
            }
            Target::Measurable(files) => {
                let message = format!(
                    "is a link to {target}, whose content counts as if it were here; \
                     mend it there, or {REMEDY}"
                );
                self.measurable.push(finding(path, message));
                self.files.extend(files);
            }
        }
    }

    fn add_move(&mut self, found: Move, view: &CheckView<'_>) {
        let Move { from, to, .. } = found;
        if self.files.values().any(|file| *file == to) {
            return;
        }
        let place = if found.is_behind_link {
            "behind a link"
        } else {
            "in an ignored place"
        };
        let message = format!(
            "holds what was in {from}, {place}; move it back, or delete it if it is not needed"
        );
        let finding = finding(path_text(&to), message);
        if view.why_forbidden(&to).is_some() {
            self.unmeasurable.push(finding);
            return;
        }
        self.measurable.push(finding);
        let shown_at = if view.globs.would_grant(&path_text(&to)) {
            to.clone()
        } else {
            from.into()
        };
        self.files.insert(shown_at, to);
    }

    /// Returns `current` with the measurable files added at paths that the check's globs grant, or
    /// `None` if there are no such files.
    pub fn revealed_in(&self, current: &Snapshot, workspace: &Workspace) -> Option<Arc<Snapshot>> {
        let revealed: Vec<Entry> = self
            .files
            .iter()
            .filter_map(|(shown_at, file)| redirected_entry(&workspace.root, shown_at, file))
            .collect();
        if revealed.is_empty() {
            return None;
        }
        let others = current
            .entries()
            .iter()
            .filter(|entry| !self.files.contains_key(entry.disk_path()));
        let entries = others.cloned().chain(revealed).collect();
        Some(Arc::new(Snapshot::new(entries)))
    }
}

fn finding(path: String, message: String) -> Finding {
    Finding {
        path: Some(path),
        ..Finding::new(message)
    }
}

/// Returns an entry at `shown_at` that is read from `file`, or `None` if that is not a regular
/// file.
fn redirected_entry(root: &Path, shown_at: &Path, file: &Path) -> Option<Entry> {
    let metadata = root.join(file).symlink_metadata().ok()?;
    if !metadata.is_file() {
        return None;
    }
    let mut entry = Entry::new(path_bytes(shown_at), Kind::File);
    entry.size = metadata.len();
    entry.raw_path = Some(Arc::new(path_bytes(file).to_vec()));
    match content::hash(root, &entry) {
        Ok((id, _)) => entry.id = id,
        Err(_) => entry.kind = Kind::Unreadable,
    }
    Some(entry)
}
