//! Finds what lies behind the symbolic links among a check's files. A snapshot holds only the name
//! of a link's target, so a plugin would not see that content.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::view::CheckView;
use crate::generated::{has_cache_name, is_generated, is_in_python_package, is_node_package};
use crate::workspace::paths::path_text;
use crate::workspace::{Entry, Kind, ignored_work, is_secret};

/// At most this many names are read behind one link to a folder that snapshots skip.
const MAX_NAMES: usize = 5000;

/// This link makes content appear among a check's files that the check does not see.
pub struct Link {
    /// For a link that is itself behind a link to a folder, this is its path through that one.
    pub path: PathBuf,
    /// This is relative to the root, or absolute if it is outside the workspace.
    pub target: PathBuf,
    pub content: Target,
}

pub enum Target {
    /// Each pair is a file's path through the link, and its real path.
    Measurable(Vec<(PathBuf, PathBuf)>),
    /// The target is this goal's work, but no plugin may read it, for the reason given.
    Unmeasurable(&'static str),
    /// This goal did not put it there. It may be an installed program, or the link may be old.
    NotWork,
}

/// Holds a link that has yet to be resolved.
struct Pending<'a> {
    path: PathBuf,
    entry: &'a Entry,
    /// This is set if the link, or one on the way to it, has changed since the baseline.
    is_changed: bool,
}

/// Returns the links that hide something from the check, sorted by path.
pub fn find(view: &CheckView<'_>) -> Vec<Link> {
    let is_link = |entry: &&Entry| entry.kind == Kind::Link;
    let is_changed = |entry: &Entry| {
        let baseline = view.baseline.files();
        view.current.has_changed_since(baseline, &entry.path)
    };
    let all_links = view.current.entries().iter().filter(is_link);
    let mut stack: Vec<Pending<'_>> = all_links
        .map(|entry| Pending {
            path: entry.disk_path().to_owned(),
            entry,
            is_changed: is_changed(entry),
        })
        .collect();
    let mut followed = HashSet::new();
    let mut links = Vec::new();
    while let Some(pending) = stack.pop() {
        // A dangling link hides nothing.
        let Ok(full_target) = view.full_path(pending.entry.disk_path()).canonicalize() else {
            continue;
        };
        let root = &view.workspace.root;
        let link = Resolved {
            view,
            path: &pending.path,
            target: full_target.strip_prefix(root).unwrap_or(&full_target),
            is_changed: pending.is_changed,
        };
        let content = if full_target.is_file() {
            link.classify_file()
        } else if !full_target.is_dir() {
            None
        } else if link.may_show_granted_files() {
            let visible = link.visible_files();
            for inner in visible.iter().copied().filter(is_link) {
                // Links may form a cycle, so each step from one link to another is taken once.
                let is_first_visit = followed.insert((&pending.entry.path, &inner.path));
                if is_first_visit {
                    stack.push(Pending {
                        path: link.path_through(inner.disk_path()),
                        entry: inner,
                        is_changed: pending.is_changed || is_changed(inner),
                    });
                }
            }
            link.classify_folder(&visible)
        } else if link.replaces_granted_files() {
            Some(Target::Unmeasurable("a folder that holds the link itself"))
        } else {
            None
        };
        if let Some(content) = content {
            links.push(Link {
                path: link.path.to_owned(),
                target: link.target.to_owned(),
                content,
            });
        }
    }
    links.sort_by(|a, b| a.path.cmp(&b.path));
    links
}

/// Holds one link whose target exists. Its `classify` methods return `None` if it hides nothing.
struct Resolved<'a, 'link> {
    view: &'a CheckView<'a>,
    path: &'link Path,
    target: &'link Path,
    is_changed: bool,
}

impl<'a> Resolved<'a, '_> {
    fn classify_file(&self) -> Option<Target> {
        if !self.hides(self.path, self.target) {
            return None;
        }
        let replaces_files = self.replaces_granted_files();
        if !self.is_work(replaces_files) {
            return Some(Target::NotWork);
        }
        let Some(reason) = self.why_not_followed() else {
            let file = (self.path.to_owned(), self.target.to_owned());
            return Some(Target::Measurable(vec![file]));
        };
        if replaces_files || (self.is_new(self.target) && !is_secret(&path_text(self.target))) {
            Some(Target::Unmeasurable(reason))
        } else {
            Some(Target::NotWork)
        }
    }

    /// `visible` is from [`Self::visible_files`].
    fn classify_folder(&self, visible: &[&Entry]) -> Option<Target> {
        let replaces_files = self.replaces_granted_files();
        let is_dependency =
            has_cache_name(self.path) || is_generated(&self.view.full_path(self.path));
        if is_dependency && !replaces_files {
            return Some(Target::NotWork);
        }
        let is_work = self.is_work(replaces_files);
        if !is_work && visible.is_empty() {
            return Some(Target::NotWork);
        }
        let (files, is_truncated) = self.files_in_target(visible);
        let hidden: Vec<(PathBuf, PathBuf)> = files
            .into_iter()
            .map(|file| (self.path_through(&file), file))
            .filter(|(shown_at, file)| self.hides(shown_at, file))
            .collect();
        if hidden.is_empty() && !is_truncated {
            return None;
        }
        if !is_work {
            return Some(Target::NotWork);
        }
        let reason = if let Some(reason) = self.why_not_followed() {
            reason
        } else if hidden.iter().any(|(_, file)| self.is_private(file)) {
            "ignored or private in part"
        } else if is_truncated {
            "too large to measure"
        } else {
            return Some(Target::Measurable(hidden));
        };
        if replaces_files || hidden.iter().any(|(_, file)| self.is_new(file)) {
            Some(Target::Unmeasurable(reason))
        } else {
            Some(Target::NotWork)
        }
    }

    /// Returns the files in the target folder, and whether the list was cut at [`MAX_NAMES`]. They
    /// come from the snapshot if it has any there, and otherwise from disk.
    fn files_in_target(&self, visible: &[&Entry]) -> (Vec<PathBuf>, bool) {
        if visible.is_empty() {
            let listing = ignored_work::list_folder(self.view.workspace, self.target, MAX_NAMES);
            return (listing.files, listing.names_read == MAX_NAMES);
        }
        let files = visible
            .iter()
            .filter(|entry| entry.kind != Kind::Link)
            .map(|entry| entry.disk_path().to_owned());
        (files.collect(), false)
    }

    /// Returns the snapshot's files in the target folder, except ignored and secret ones.
    fn visible_files(&self) -> Vec<&'a Entry> {
        let inside = self.view.current.under(&path_text(self.target));
        inside.iter().filter(|entry| !entry.is_hidden()).collect()
    }

    /// Returns the path through the link of `file`, which lies in the target folder.
    fn path_through(&self, file: &Path) -> PathBuf {
        self.path
            .join(file.strip_prefix(self.target).unwrap_or(file))
    }

    /// A link to a folder that holds the link is not followed, because its paths would never end.
    fn may_show_granted_files(&self) -> bool {
        self.view.globs.may_grant_under(self.path) && !self.path.starts_with(self.target)
    }

    /// Returns whether the baseline had a granted file at the link's path, or under it.
    fn replaces_granted_files(&self) -> bool {
        let path = path_text(self.path);
        let baseline = self.view.baseline.files();
        let mut old = baseline.get(&path).into_iter().chain(baseline.under(&path));
        old.any(|entry| entry.kind != Kind::Link && self.view.globs.grants(entry))
    }

    /// A new link to an installed package is not the goal's work, unless it replaces granted files.
    fn is_work(&self, replaces_files: bool) -> bool {
        self.is_changed && (replaces_files || !self.leads_to_package())
    }

    fn leads_to_package(&self) -> bool {
        let target = self.view.full_path(self.target);
        target.ancestors().any(is_node_package) || is_in_python_package(&target)
    }

    /// Returns the reason, if a plugin may not be shown the target.
    fn why_not_followed(&self) -> Option<&'static str> {
        let Self { view, target, .. } = *self;
        if let Some(reason) = view.why_forbidden(target) {
            return Some(reason);
        }
        let path = path_text(target);
        let is_in_snapshot = view.current.get(&path).is_some_and(|entry| !entry.ignored)
            || view.current.has_files_under(&path);
        if is_in_snapshot {
            return None;
        }
        // An ignored file that the worker did not put there may hold the user's secrets.
        let predates_goal = view.was_ignored_at_baseline(target) || !view.is_path_touched(target);
        predates_goal.then_some("ignored")
    }

    /// Returns whether the globs grant `shown_at`, while the check does not see the real `file`.
    fn hides(&self, shown_at: &Path, file: &Path) -> bool {
        let CheckView { current, globs, .. } = self.view;
        let shown_at = path_text(shown_at);
        let is_granted = match current.get(&shown_at) {
            Some(entry) => globs.grants(entry),
            None => globs.would_grant(&shown_at),
        };
        let real_entry = current.get(&path_text(file));
        is_granted && !real_entry.is_some_and(|entry| globs.grants(entry))
    }

    fn is_private(&self, file: &Path) -> bool {
        self.view.why_forbidden(file).is_some() || self.view.was_ignored_at_baseline(file)
    }

    fn is_new(&self, file: &Path) -> bool {
        !has_cache_name(file) && self.view.is_path_touched(file)
    }
}
