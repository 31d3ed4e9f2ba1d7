//! Tells the files that check commands write from those that anyone else does.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Round;
use crate::goal::Mark;
use crate::store::{self, Document, GoalDir};
use crate::workspace::{ChangeKind, ContentId, Snapshot};

const FILE: &str = "byproducts.json";

pub struct Byproducts {
    known: Known,
    file: PathBuf,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Known(BTreeMap<String, Byproduct>);

impl Document for Known {
    const VERSION: u32 = 1;
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Byproduct {
    /// A command made the file, so none of its contents are anyone's work.
    Created,
    /// A command rewrote the file at the baseline, when no worker was about, and last left it so.
    /// It may be a source file that a formatter tidied, so other contents are the worker's.
    Rewritten(ContentId),
}

impl Byproducts {
    pub fn load(goal: &GoalDir) -> Result<Self> {
        let file = goal.file(FILE);
        Ok(Self { known: store::load(&file)?.unwrap_or_default(), file })
    }

    pub(super) fn at_baseline(round: &Round, goal: &GoalDir) -> Result<Self> {
        let mut byproducts = Self::load(goal)?;
        byproducts.learn_from(round, true)?;
        Ok(byproducts)
    }

    pub fn learn(&mut self, round: &Round) -> Result<()> {
        self.learn_from(round, false)
    }

    fn learn_from(&mut self, round: &Round, at_baseline: bool) -> Result<()> {
        let before = self.known.clone();
        for change in round.after.changes_since(&round.before) {
            let byproduct = match (change.kind, self.known.0.get(&change.entry.path)) {
                (ChangeKind::Added, None) => Byproduct::Created,
                (_, Some(Byproduct::Rewritten(_))) => Byproduct::Rewritten(change.entry.id),
                (_, None) if at_baseline => Byproduct::Rewritten(change.entry.id),
                _ => continue,
            };
            self.known.0.insert(change.entry.path.clone(), byproduct);
        }
        if self.known == before { Ok(()) } else { store::save(&self.file, &self.known) }
    }

    pub fn contains(&self, path: &str) -> bool {
        self.known.0.contains_key(path)
    }

    /// Equal for two snapshots that differ only in what commands wrote. The baseline's is the default.
    pub fn mark_of_work(&self, current: &Snapshot, baseline: &Snapshot) -> Mark {
        let mut changes = current.changes_since(baseline);
        changes.retain(|change| match self.known.0.get(&change.entry.path) {
            Some(Byproduct::Created) => false,
            Some(Byproduct::Rewritten(id)) => *id != change.entry.id,
            None => true,
        });
        if changes.is_empty() {
            return Mark::default();
        }
        Mark::of(changes.iter().map(|change| {
            format!("{:?} {:?} {:?} {}", change.kind, change.entry.kind, change.entry.id, change.entry.path)
        }))
    }
}
