//! What a check's globs take in that its plugin is not shown, and a way to show it what was put there.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::links::{Behind, Link};
use super::moves::{Move, Search};
use super::unseen::text_of;
use super::{BaselineFiles, Entry, Globs, Kind, Snapshot, Workspace, content};
use crate::goal::Finding;

#[derive(Default)]
pub struct Hidden {
    /// What the check does not look at, each with why.
    pub passed_over: Vec<String>,
    /// Work that was put where no plugin may read it.
    pub unmeasurable: Vec<Finding>,
    /// Work that was put out of sight, and that [`Hidden::revealed_in`] brings back.
    pub measurable: Vec<Finding>,
    /// Where each of those files is on disk, by the path at which a plugin is to see it.
    files: BTreeMap<PathBuf, PathBuf>,
}

impl BaselineFiles {
    pub fn hidden_from(&self, globs: &Globs, workspace: &Workspace, current: &Snapshot) -> Hidden {
        let search = Search {
            baseline: self,
            workspace,
            current,
            globs,
        };
        let mut hidden = Hidden::default();
        let links = search.links();
        let unread = links
            .iter()
            .filter(|link| matches!(link.behind, Behind::NotWork));
        let moves = search.moves(unread.map(|link| link.target.clone()).collect());
        for link in links {
            hidden.add_link(link);
        }
        for found in moves.found {
            hidden.add_move(found, &search);
        }

        let ignored = self
            .unseen(workspace, current)
            .iter()
            .flat_map(|work| work.names(|file| globs.would_grant(file)));
        hidden
            .passed_over
            .extend(ignored.map(|name| format!("{name} (ignored)")));
        let submodules = workspace
            .missing_submodules(current)
            .into_iter()
            .filter(|path| search.may_hold(Path::new(path)));
        hidden.passed_over.extend(
            submodules.map(|path| format!("{path}/ (a submodule that is not checked out)")),
        );
        let is_granted = |path: &&String| match path.strip_suffix('/') {
            Some(folder) => search.may_hold(Path::new(folder)),
            None => globs.would_grant(path),
        };
        let sparse = self
            .extras()
            .sparse
            .iter()
            .filter(is_granted)
            .filter(|path| !workspace.root.join(path).exists());
        hidden
            .passed_over
            .extend(sparse.map(|path| format!("{path} (outside the sparse checkout)")));
        if moves.is_cut_short {
            hidden.passed_over.push(
                "part of the ignored folders (too large to search for moved files)".to_owned(),
            );
        }
        hidden
    }
}

fn finding(path: &Path, message: String) -> Finding {
    Finding {
        path: Some(text_of(path)),
        ..Finding::new(message)
    }
}

impl Hidden {
    fn add_link(
        &mut self,
        Link {
            path,
            target,
            behind,
        }: Link,
    ) {
        let target = text_of(&target);
        let way_out = "put the real content here in place of the link";
        match behind {
            Behind::NotWork => self
                .passed_over
                .push(format!("{} (a link)", text_of(&path))),
            Behind::Unmeasurable(why) => {
                let for_user = format!(
                    "ask the user to add \"!{}\" to the check's `files`",
                    text_of(&path)
                );
                let message =
                    format!("is a link to {target}, which is {why}; {way_out}, or {for_user}");
                self.unmeasurable.push(finding(&path, message));
            }
            Behind::Measurable(files) => {
                let message =
                    format!("is a link to {target}, whose content counts as if it were here");
                self.measurable.push(finding(
                    &path,
                    format!("{message}; mend it there, or {way_out}"),
                ));
                self.files.extend(files);
            }
        }
    }

    fn add_move(
        &mut self,
        Move {
            from,
            to,
            is_behind_link,
        }: Move,
        search: &Search<'_>,
    ) {
        if self.files.values().any(|file| *file == to) {
            return;
        }
        let place = if is_behind_link {
            "behind a link"
        } else {
            "in an ignored place"
        };
        let message = format!(
            "holds what was in {from}, {place}; move it back, or delete it if it is not needed"
        );
        if search.why_closed(&to).is_some() {
            return self.unmeasurable.push(finding(&to, message));
        }
        self.measurable.push(finding(&to, message));
        let shown_at = if search.globs.would_grant(&text_of(&to)) {
            to.clone()
        } else {
            from.into()
        };
        self.files.insert(shown_at, to);
    }

    /// `current`, with the measurable files where the check's globs grant them. `None` when there are none.
    pub fn revealed_in(&self, current: &Snapshot, workspace: &Workspace) -> Option<Arc<Snapshot>> {
        let revealed: Vec<Entry> = self
            .files
            .iter()
            .filter_map(|(shown_at, file)| entry(workspace, shown_at, file))
            .collect();
        if revealed.is_empty() {
            return None;
        }
        let kept = current
            .entries()
            .iter()
            .filter(|entry| !self.files.contains_key(entry.disk_path()));
        Some(Arc::new(Snapshot::new(
            kept.cloned().chain(revealed).collect(),
        )))
    }
}

/// An entry at `shown_at` that is read from `file`. `None` for anything but a plain file.
fn entry(workspace: &Workspace, shown_at: &Path, file: &Path) -> Option<Entry> {
    let metadata = workspace
        .root
        .join(file)
        .symlink_metadata()
        .ok()
        .filter(std::fs::Metadata::is_file)?;
    let mut entry = Entry::new(
        shown_at.as_os_str().as_bytes(),
        Kind::File,
        metadata.len(),
        0,
    );
    entry.raw_path = Some(file.as_os_str().as_bytes().to_vec().into());
    match content::hash(&workspace.root, &entry) {
        Ok((id, _)) => entry.id = id,
        Err(_) => entry.kind = Kind::Unreadable,
    }
    Some(entry)
}
