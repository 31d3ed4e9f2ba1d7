//! Works out what changed between two snapshots. [`Change::between`] is the one definition of a
//! change, and everything else that lists changes is built on it.

use std::cmp::Ordering;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use super::{Entry, Snapshot};
use crate::goal::{ChangeKind, FileChange, Files};

#[derive(Clone, Copy, Debug)]
pub struct Change<'a> {
    pub kind: ChangeKind,
    /// This is the newer entry, or the older one if the file was removed.
    pub entry: &'a Entry,
    /// This is the older entry, or `None` if the file was added.
    pub before: Option<&'a Entry>,
}

impl<'a> Change<'a> {
    /// Compares the entries that two snapshots have for one path. A file is unchanged if its
    /// content and its kind are.
    pub fn between(before: Option<&'a Entry>, after: Option<&'a Entry>) -> Option<Self> {
        let (kind, entry) = match (before, after) {
            (None, None) => return None,
            (Some(old), Some(new)) if old.id == new.id && old.kind == new.kind => return None,
            (Some(_), Some(new)) => (ChangeKind::Modified, new),
            (None, Some(new)) => (ChangeKind::Added, new),
            (Some(old), None) => (ChangeKind::Removed, old),
        };
        Some(Self {
            kind,
            entry,
            before,
        })
    }

    /// Returns the newer entry, or `None` if the file was removed.
    pub fn after(&self) -> Option<&'a Entry> {
        (self.kind != ChangeKind::Removed).then_some(self.entry)
    }
}

/// One file that a checkpoint must record. Unlike a [`Change`], it may differ in its mode alone.
#[derive(Clone, Copy)]
pub struct Difference<'a> {
    pub before: Option<&'a Entry>,
    pub after: Option<&'a Entry>,
}

impl<'a> Difference<'a> {
    /// The newer entry, or the older one if the file was removed.
    pub fn entry(&self) -> &'a Entry {
        self.after
            .or(self.before)
            .expect("a file that differs is on one side")
    }

    pub fn path(&self) -> &'a str {
        &self.entry().path
    }

    /// Whether it is a [`Change`] too.
    pub fn is_in_content(&self) -> bool {
        Change::between(self.before, self.after).is_some()
    }
}

/// Lists how `newer` differs from `older`, apart from ignored files.
pub fn differences<'a>(
    older: &'a Snapshot,
    newer: &'a Snapshot,
) -> impl Iterator<Item = Difference<'a>> {
    let side = |files: &'a Snapshot, index: Option<usize>| {
        Some(&files.entries()[index?]).filter(|entry| !entry.ignored)
    };
    let mode = |entry: Option<&Entry>| entry.map(|entry| entry.mode);
    align(older.entries(), newer.entries())
        .map(move |at| Difference {
            before: side(older, at.older),
            after: side(newer, at.newer),
        })
        .filter(move |it| it.is_in_content() || mode(it.before) != mode(it.after))
}

/// Gives the same changes to the rules in `goal/`, which do not know about snapshots.
impl Files for Arc<Snapshot> {
    fn differences_from(&self, older: &Self) -> Vec<FileChange> {
        let to_owned = |change: Change<'_>| FileChange {
            path: Arc::clone(&change.entry.path),
            before: change.before.map(|entry| entry.id.0),
            after: change.after().map(|entry| entry.id.0),
            mode: change.entry.kind as u8,
        };
        let changes = self.changes_since(older);
        changes.into_iter().map(to_owned).collect()
    }
}

/// Locates one path in an older and a newer list of entries.
#[derive(Clone, Copy, Debug)]
pub(super) struct Positions {
    pub older: Option<usize>,
    pub newer: Option<usize>,
}

impl Positions {
    pub fn change<'a>(self, older: &'a [Entry], newer: &'a [Entry]) -> Option<Change<'a>> {
        let before = self.older.map(|index| &older[index]);
        let after = self.newer.map(|index| &newer[index]);
        Change::between(before, after)
    }
}

/// Merges two lists that are sorted by path, and yields the positions of each path in them.
pub(super) fn align(older: &[Entry], newer: &[Entry]) -> impl Iterator<Item = Positions> {
    let mut next_older = 0;
    let mut next_newer = 0;
    std::iter::from_fn(move || {
        let ordering = match (older.get(next_older), newer.get(next_newer)) {
            (Some(old), Some(new)) => old.cmp_path(new),
            (Some(_), None) => Ordering::Less,
            (None, Some(_)) => Ordering::Greater,
            (None, None) => return None,
        };
        let positions = Positions {
            older: ordering.is_le().then_some(next_older),
            newer: ordering.is_ge().then_some(next_newer),
        };
        next_older += usize::from(positions.older.is_some());
        next_newer += usize::from(positions.newer.is_some());
        Some(positions)
    })
}

/// Caches a snapshot's latest comparison, because every check of a round asks for the same one.
#[derive(Debug, Default)]
pub(super) struct LastComparison(Mutex<Comparison>);

#[derive(Debug, Default)]
struct Comparison {
    older: Weak<Snapshot>,
    changed: Vec<Positions>,
}

impl LastComparison {
    /// `newer` must be the snapshot that owns this cache.
    pub fn changes<'a>(&self, older: &'a Arc<Snapshot>, newer: &'a Snapshot) -> Vec<Change<'a>> {
        if std::ptr::eq(newer, Arc::as_ptr(older)) {
            return Vec::new();
        }
        let change_at = |at: &Positions| at.change(older.entries(), newer.entries());
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if last.older.as_ptr() != Arc::as_ptr(older) {
            let all = align(older.entries(), newer.entries());
            *last = Comparison {
                older: Arc::downgrade(older),
                changed: all.filter(|at| change_at(at).is_some()).collect(),
            };
        }
        last.changed.iter().filter_map(change_at).collect()
    }
}

#[test]
fn changes_are_listed_by_path_against_whichever_snapshot_is_given() {
    use super::{ContentId, Kind};

    let snapshot = |files: &[(&str, &str, Kind)]| {
        let entry = |(path, text, kind): &(&str, &str, Kind)| Entry {
            id: ContentId::of(text.as_bytes()),
            ..Entry::new(path.as_bytes(), *kind)
        };
        Arc::new(Snapshot::new(files.iter().map(entry).collect()))
    };
    let older = snapshot(&[
        ("a", "same", Kind::File),
        ("b", "old", Kind::File),
        ("c", "same", Kind::File),
        ("e", "gone", Kind::File),
    ]);
    let newer = snapshot(&[
        ("a", "same", Kind::File),
        ("b", "new", Kind::File),
        ("c", "same", Kind::Executable),
        ("d", "new", Kind::File),
    ]);
    let changes = newer.changes_since(&older);
    let listed: Vec<_> = changes
        .iter()
        .map(|change| (&*change.entry.path, change.kind))
        .collect();
    let expected = [
        ("b", ChangeKind::Modified),
        ("c", ChangeKind::Modified),
        ("d", ChangeKind::Added),
        ("e", ChangeKind::Removed),
    ];
    assert_eq!(listed, expected);
    assert!(!newer.has_changed_since(&older, "a"));
    assert!(newer.has_changed_since(&older, "e"));
    let additions = newer.differences_from(&snapshot(&[]));
    assert!(additions.iter().all(|change| change.before.is_none()));
    assert!(newer.changes_since(&newer).is_empty());
}
