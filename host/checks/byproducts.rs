//! Tells what check commands wrote from what anyone else did.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Round;
use crate::goal::Mark;
use crate::store::{self, Document, GoalDir};
use crate::workspace::{ChangeKind, ContentId, Entry, Snapshot};

const FILE: &str = "byproducts.json";

pub struct Byproducts {
    known: Known,
    file: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
struct Known(BTreeMap<String, Byproduct>);

impl Document for Known {
    const VERSION: u32 = 1;
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Byproduct {
    /// What a command last left in the file. Any other content is somebody's work.
    id: ContentId,
    /// False for a file that was there before, such as a source file that a formatter tidied.
    created: bool,
}

impl Byproducts {
    pub fn load(goal: &GoalDir) -> Result<Self> {
        let file = goal.file(FILE);
        Ok(Self { known: store::load(&file)?.unwrap_or_default(), file })
    }

    pub fn learn(&mut self, round: &Round) -> Result<()> {
        let changes = round.after.changes_since(&round.before);
        for change in &changes {
            let path = &*change.entry.path;
            let created = self.known.0.get(path).map_or(change.kind == ChangeKind::Added, |known| known.created);
            self.known.0.insert(path.to_owned(), Byproduct { id: change.entry.id, created });
        }
        if changes.is_empty() { Ok(()) } else { store::save(&self.file, &self.known) }
    }

    fn get(&self, entry: &Entry) -> Option<&Byproduct> {
        self.known.0.get(&*entry.path).filter(|known| known.id == entry.id)
    }

    /// Whether a command made the file, and nobody has touched it since.
    pub fn is_output(&self, entry: &Entry) -> bool {
        self.get(entry).is_some_and(|known| known.created)
    }

    /// Equal for two snapshots that differ only in what commands wrote. The baseline's is the default.
    pub fn mark_of_work(&self, current: &Snapshot, baseline: &Arc<Snapshot>) -> Mark {
        let mut changes = current.changes_since(baseline);
        changes.retain(|change| self.get(change.entry).is_none());
        if changes.is_empty() {
            return Mark::default();
        }
        Mark::of(changes.iter().map(|change| {
            format!("{:?} {:?} {:?} {}", change.kind, change.entry.kind, change.entry.id, change.entry.path)
        }))
    }
}
