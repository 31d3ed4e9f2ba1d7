//! Tracks which results still describe the files as they now are.
//!
//! A result is out of date once a file changes after its check began. The one exception is a
//! check's own output, for that check alone. A write during a command could also come from a
//! process that the worker left running, so the command runs again, and the write counts as its
//! output only if it happens there again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Byproducts;
use super::round::{FileChange, Files, Observation, Round};

/// How many more times the checks run before files that keep changing count as not met.
const MAX_RECHECKS: usize = 3;

pub(super) type Paths = BTreeSet<Arc<str>>;

/// What must happen before the results can be trusted.
#[derive(Debug, PartialEq)]
pub(super) enum Need {
    Nothing,
    /// These checks must run again, because these paths changed. `checks` is empty when the plan
    /// has none.
    Recheck {
        checks: Vec<String>,
        paths: Paths,
    },
    /// These paths have gone on changing for too long.
    GiveUp(Paths),
}

/// The paths that have changed since one check began.
#[derive(Default)]
struct Outdated {
    /// Another check's command rewrote these, as it did on its earlier runs.
    rewritten: Paths,
    other: Paths,
}

pub(super) struct Freshness<F> {
    pub latest: F,
    /// This has an entry for each check that has begun, by its name.
    outdated: BTreeMap<String, Outdated>,
    /// The paths that changed while no command ran, since the checks last started over.
    disturbed: Paths,
    /// The paths that changed while no command ran, at any time.
    ever_disturbed: Paths,
    /// For each check that has given a result, what its commands wrote in earlier rounds.
    written: BTreeMap<String, Paths>,
    /// The commands that have written anything, each named by its checks.
    writers: BTreeSet<Vec<String>>,
    /// How often the checks have started over because of such a change.
    restarts: usize,
    /// The rechecks since the last restart, or since a final or pending check last ran.
    passes: usize,
    /// A file other than a command's output has changed since the evaluator was last asked.
    pub work_has_changed: bool,
    /// A write was counted as a command's output, which is right only if the writes now stop.
    pub must_settle: bool,
}

impl<F: Files> Freshness<F> {
    pub fn new(latest: F) -> Self {
        Self {
            latest,
            outdated: BTreeMap::new(),
            disturbed: Paths::new(),
            ever_disturbed: Paths::new(),
            written: BTreeMap::new(),
            writers: BTreeSet::new(),
            restarts: 0,
            passes: 0,
            work_has_changed: false,
            must_settle: false,
        }
    }

    /// Takes in the files, when no command has run since they were last seen.
    pub fn see_files(&mut self, files: &F) {
        for FileChange { path, .. } in files.differences_from(&self.latest) {
            for outdated in self.outdated.values_mut() {
                outdated.other.insert(path.clone());
            }
            self.disturbed.insert(path.clone());
            self.ever_disturbed.insert(path);
            self.work_has_changed = true;
        }
        self.latest = files.clone();
    }

    pub fn see_round(&mut self, round: &Round<F>, byproducts: &mut Byproducts) {
        self.see_files(&round.start);
        // The keys of this map are also the checks that have begun in this round.
        let mut written: BTreeMap<&String, Paths> = BTreeMap::new();
        for observation in &round.observations {
            let checks = match observation {
                Observation::Files(_) => &[][..],
                Observation::Command { checks, .. } => checks,
                Observation::Result(result) => std::slice::from_ref(&result.name),
            };
            for check in checks {
                if !written.contains_key(check) {
                    written.insert(check, Paths::new());
                    self.outdated.insert(check.clone(), Outdated::default());
                }
            }
            match observation {
                Observation::Files(files) => self.see_files(files),
                Observation::Command { files, .. } => {
                    for change in files.differences_from(&self.latest) {
                        let is_surely_theirs =
                            self.see_write(checks, &change, round.is_exclusive, byproducts);
                        byproducts.learn(if is_surely_theirs { checks } else { &[] }, &change);
                        for check in checks {
                            written
                                .entry(check)
                                .or_default()
                                .insert(change.path.clone());
                        }
                    }
                    self.latest = files.clone();
                }
                Observation::Result(_) => {}
            }
        }
        for (check, paths) in written {
            self.written.entry(check.clone()).or_default().extend(paths);
        }
    }

    /// Returns whether the write counts as the output of the command that `writers` share.
    fn see_write(
        &mut self,
        writers: &[String],
        change: &FileChange,
        is_exclusive: bool,
        byproducts: &Byproducts,
    ) -> bool {
        let is_added = change.before.is_none();
        // An added file counts, since a command may give its output a new name on each run.
        let wrote_before = |check| {
            self.written
                .get(check)
                .is_some_and(|paths| is_added || paths.contains(&change.path))
        };
        let recurs =
            writers.iter().all(wrote_before) && !self.ever_disturbed.contains(&change.path);
        let is_own_output = byproducts.replaces_own_output(writers, change);
        let is_repeated = recurs || is_own_output;
        let is_new_output = is_added && is_exclusive;
        self.must_settle |= recurs && !is_own_output && !is_exclusive;
        self.work_has_changed |= !(is_repeated || is_new_output);
        self.writers.insert(writers.to_vec());
        for (check, outdated) in &mut self.outdated {
            match (writers.contains(check), is_repeated) {
                (true, true) => {}
                (true, false) if is_new_output => {}
                (false, true) => {
                    outdated.rewritten.insert(change.path.clone());
                }
                (_, false) => {
                    outdated.other.insert(change.path.clone());
                }
            }
        }
        is_repeated || is_exclusive
    }

    /// Call this before a final or pending check runs. The other checks have not seen what it
    /// writes, so they get their full number of rechecks again.
    pub fn expect_new_output(&mut self) {
        self.passes = 0;
    }

    /// Says what must run again. Each recheck that it asks for counts toward the limit.
    pub fn need(&mut self) -> Need {
        // Two commands that each write a timestamp would outdate each other for ever. But a chain
        // of generated files is at most as long as the number of commands that write, and each
        // recheck updates one more link. After that many rechecks, a rewrite no longer outdates a
        // writer.
        let has_converged = self.passes >= self.writers.len();
        let mut checks = Vec::new();
        let mut paths = self.disturbed.clone();
        for (check, Outdated { rewritten, other }) in &self.outdated {
            // A check that writes nothing outdates no other, so it can always be the last to run.
            let is_excused =
                has_converged && self.writers.iter().flatten().any(|writer| writer == check);
            let mut relevant = other
                .iter()
                .chain(rewritten.iter().filter(|_| !is_excused))
                .cloned()
                .peekable();
            if relevant.peek().is_some() {
                checks.push(check.clone());
                paths.extend(relevant);
            }
        }
        if paths.is_empty() {
            return Need::Nothing;
        }
        if self.disturbed.is_empty() {
            self.passes += 1;
        } else {
            self.disturbed.clear();
            self.restarts += 1;
            self.passes = 0;
        }
        if self.restarts > MAX_RECHECKS || self.passes > self.writers.len() + MAX_RECHECKS {
            Need::GiveUp(paths)
        } else {
            Need::Recheck { checks, paths }
        }
    }
}
