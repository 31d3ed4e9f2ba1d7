//! Notices files that change while a turn is being judged.
//!
//! A change while a command runs may be that command's or anyone's. It calls for another round, and
//! is put down to the command once it has recurred there and never while no command was running.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::checks::{Byproducts, Round};
use crate::workspace::{ChangeKind, Snapshot};

pub struct Watch {
    pub latest: Arc<Snapshot>,
    /// What has changed under the present results.
    pub disturbed: BTreeSet<Arc<str>>,
    /// Some of that was edited or removed, so the evaluator's view is out of date too.
    edited: bool,
    /// Something was put down to a command, which holds only if it now stays still.
    pub forgave: bool,
    pub restarts: u32,
    changed_under_commands: BTreeSet<Arc<str>>,
    changed_by_others: BTreeSet<Arc<str>>,
}

impl Watch {
    pub fn new(latest: Arc<Snapshot>) -> Self {
        let [disturbed, changed_under_commands, changed_by_others] = Default::default();
        Self {
            latest,
            disturbed,
            edited: false,
            forgave: false,
            restarts: 0,
            changed_under_commands,
            changed_by_others,
        }
    }

    /// Takes in a snapshot, with no command having run since the last.
    pub fn see(&mut self, now: Arc<Snapshot>) {
        for change in now.changes_since(&self.latest) {
            self.disturbed.insert(change.entry.path.clone());
            self.changed_by_others.insert(change.entry.path.clone());
            self.edited |= change.kind != ChangeKind::Added;
        }
        self.latest = now;
    }

    pub fn see_round(&mut self, round: &Round, byproducts: &Byproducts) {
        self.see(Arc::clone(&round.before));
        for change in round.after.changes_since(&round.before) {
            let (path, added) = (&change.entry.path, change.kind == ChangeKind::Added);
            if round.before.get(path).is_some_and(|before| byproducts.is_output(before)) {
                continue;
            }
            // A command may give its output a new name on each run.
            let recurs = !self.changed_under_commands.insert(path.clone()) || added;
            if self.restarts > 0 && recurs && !self.changed_by_others.contains(path) {
                self.forgave = true;
            } else {
                self.disturbed.insert(path.clone());
                self.edited |= !added;
            }
        }
        self.latest = Arc::clone(&round.after);
    }

    /// The checks have started afresh from `before`. True if the evaluator must look again as well.
    pub fn restart(&mut self, before: Arc<Snapshot>) -> bool {
        self.see(before);
        self.disturbed.clear();
        self.restarts += 1;
        std::mem::take(&mut self.edited)
    }
}
