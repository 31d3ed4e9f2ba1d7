//! Tracks which results still describe the files as they now are.
//!
//! A result is out of date once a file changes after its check began. Only the check's own output is excused, and
//! only for that check. A change while its command runs may as well be the worker's, so it calls for another run,
//! and is put down to the command when it happens again there.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Byproducts;
use super::round::{FileChange, Files, Observation, Round};

/// How many more times the checks run before files that keep changing count as not met.
const MAX_RECHECKS: usize = 3;

type Paths = BTreeSet<Arc<str>>;

/// What must happen before the results can be believed.
#[derive(Debug, PartialEq)]
pub(super) enum Need {
    Nothing,
    /// These checks must run again, because those paths changed. With no checks in the plan, there are only paths.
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
    /// Rewritten by another check's command, as on its earlier runs.
    rewritten: Paths,
    other: Paths,
}

pub(super) struct Freshness<F> {
    pub latest: F,
    /// By the name of each check that has begun.
    outdated: BTreeMap<String, Outdated>,
    /// Paths that changed while no command ran: since the last restart, and at any time.
    disturbed: Paths,
    ever_disturbed: Paths,
    /// For each check that has given a result, what its commands wrote in earlier rounds.
    written: BTreeMap<String, Paths>,
    /// The commands that have written anything, each named by its checks.
    writers: BTreeSet<Vec<String>>,
    restarts: usize,
    /// Rechecks since the last restart, or since a command last ran for a reason of its own.
    passes: usize,
    /// Somebody's work has changed since the evaluator was last shown it.
    pub work_has_changed: bool,
    /// A change was put down to a command, which holds only if the files now stay still.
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
        // Its keys are also the checks that have begun in this round.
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
                            self.see_write(checks, &change, round.is_alone, byproducts);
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

    /// True if the write is put down to the command of `writers`.
    fn see_write(
        &mut self,
        writers: &[String],
        change: &FileChange,
        is_alone: bool,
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
        let is_new_output = is_added && is_alone;
        self.must_settle |= recurs && !is_own_output && !is_alone;
        self.work_has_changed |= !(is_repeated || is_new_output);
        self.writers.insert(writers.to_vec());
        for (check, outdated) in &mut self.outdated {
            match (writers.contains(check), is_repeated) {
                (true, true) => {}
                (true, false) if is_new_output => {}
                (false, true) => drop(outdated.rewritten.insert(change.path.clone())),
                (_, false) => drop(outdated.other.insert(change.path.clone())),
            }
        }
        is_repeated || is_alone
    }

    /// A command is about to run on its own account, so what it writes has yet to reach the other checks.
    pub fn expect_new_output(&mut self) {
        self.passes = 0;
    }

    /// Counts the recheck that it asks for.
    pub fn need(&mut self) -> Need {
        // Two commands that each stamp a file would outdate each other for ever. Each pass carries a generated
        // file one command further, so after as many passes as there are writers, a rewrite brings nothing new.
        let has_converged = self.passes >= self.writers.len();
        let mut checks = Vec::new();
        let mut paths = self.disturbed.clone();
        for (check, Outdated { rewritten, other }) in &self.outdated {
            // A check that writes nothing outdates no other, so it can always have the last word.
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
