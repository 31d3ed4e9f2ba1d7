//! Stores all of a baseline but the content of its files. The encoding is postcard, so the order of
//! the fields here is part of the format.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::store::{self, Document, GoalDir, Span};
use crate::workspace::Snapshot;
use crate::workspace::ignores::{Dialect, Rules, Scope};
use crate::workspace::paths::path_text;
use crate::workspace::stamp::nanoseconds;

const INDEX_FILE: &str = "baseline.index";
const EXTRAS_FILE: &str = "baseline.extras";

#[derive(Default, Serialize, Deserialize)]
pub struct Index {
    pub files: Arc<Snapshot>,
    pub rules: Rules,
    /// This maps a path to its copy. The other files are in git, or were not kept.
    pub copies: BTreeMap<String, StoredCopy>,
    pub in_git: bool,
    #[serde(skip)]
    pub extras: Extras,
}

/// Locates the copy of one file in `baseline.pack`.
#[derive(Serialize, Deserialize)]
pub struct StoredCopy {
    pub span: Span,
    pub checksum: [u8; blake3::OUT_LEN],
}

/// Holds the fields that were added after the first release fixed the format of the [`Index`].
/// They have a file of their own, which that release's baselines lack.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Extras {
    /// The baseline shows the files at this time, in nanoseconds since 1970.
    pub time: Option<i64>,
    /// These ignored files existed then. The set has a limit, and omits caches and dependencies.
    pub ignored: BTreeSet<String>,
    /// Neither a copy nor a commit holds these files.
    pub uncopied: BTreeSet<String>,
    /// A sparse checkout had left these files and folders off the disk.
    pub sparse: BTreeSet<String>,
}

impl Document for Index {
    const VERSION: u32 = 1;
}

impl Document for (Scope, Extras) {
    const VERSION: u32 = 1;
}

impl Index {
    pub fn load(goal: &GoalDir) -> Result<Self> {
        let mut index: Self = store::load_packed(&goal.file(INDEX_FILE))?
            .with_context(|| format!("the baseline of goal {} is missing", goal.id))?;
        if let Some((scope, extras)) = store::load_packed(&goal.file(EXTRAS_FILE))? {
            index.rules.scope = scope;
            index.extras = extras;
        } else {
            index.rules.scope.dialect = Dialect::Legacy;
        }
        Ok(index)
    }

    pub fn save(&self, goal: &GoalDir) -> Result<()> {
        // The extras go first, because an index without them would be read as the first release's.
        let extras = (self.rules.scope.clone(), self.extras.clone());
        store::save_packed(&goal.file(EXTRAS_FILE), &extras)?;
        store::save_packed(&goal.file(INDEX_FILE), self)
    }

    /// The first release stored no time with a baseline.
    pub fn is_from_first_release(&self) -> bool {
        self.extras.time.is_none()
    }
}

impl Extras {
    /// Returns whether `file` existed at the baseline, and was ignored.
    pub fn had_ignored(&self, file: &Path) -> bool {
        self.ignored.contains(&path_text(file))
    }

    /// Returns whether the change time is later than the baseline. That is so for a file that has
    /// been made, written or renamed, and for a folder whose list of names has changed.
    pub fn is_touched(&self, metadata: &Metadata) -> bool {
        self.is_after_baseline(metadata.ctime(), metadata.ctime_nsec())
    }

    /// Returns whether the ignored `file` is new or has been written since the baseline.
    pub fn is_new_work(&self, file: &Path, metadata: &Metadata) -> bool {
        // Restoring a workspace from an archive renews every change time and keeps the modification
        // times, so a file that was already there is judged by its modification time.
        if self.had_ignored(file) {
            return self.is_after_baseline(metadata.mtime(), metadata.mtime_nsec());
        }
        self.is_touched(metadata)
    }

    fn is_after_baseline(&self, seconds: i64, fraction: i64) -> bool {
        // On a file system that keeps only whole seconds, the true time may be up to one later.
        let latest = if fraction == 0 {
            nanoseconds(seconds + 1, 0)
        } else {
            nanoseconds(seconds, fraction)
        };
        self.time.is_some_and(|time| time < latest)
    }
}
