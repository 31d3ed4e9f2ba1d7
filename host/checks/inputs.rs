//! Gives one check's plugin the files and the output that it is granted, and nothing else.

use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use anyhow::Result;
use rustix::fs::Access;

use super::approval::Offered;
use super::facts::{self, CacheUsage};
use super::rerun::{MAX_READ_BYTES, Rerunner};
use super::{Baseline, Check};
use crate::hint::hinted;
use crate::sandbox::{Inputs, Output, Reruns, ResourceLimits, Revision};

use crate::workspace::{Change, Entry, Kind, Snapshot, Workspace};

pub const REVISIONS: [Revision; 2] = [Revision::Baseline, Revision::Current];

pub struct PluginInputs {
    pub check: Arc<Check>,
    pub workspace: Arc<Workspace>,
    pub baseline: Arc<Baseline>,
    pub current: Arc<Snapshot>,
    /// The files from before the round's commands ran.
    pub(super) before_commands: Option<Arc<Snapshot>>,
    outputs: Vec<Output>,
    pub(super) rerunner: Option<Arc<dyn Rerunner>>,
    /// How many reruns the plugin has asked for.
    pub(super) reruns_used: AtomicUsize,
    offered: Mutex<Offered>,
    baseline_state: RevisionState,
    current_state: RevisionState,
}

/// Holds what has been worked out so far about one revision.
#[derive(Default)]
struct RevisionState {
    /// These are the indices of the granted entries in the revision's snapshot.
    granted: OnceLock<Vec<usize>>,
    /// This is set when the plugin is first given the revision's facts.
    fact_cache_usage: OnceLock<CacheUsage>,
}

impl PluginInputs {
    pub fn new(
        check: Arc<Check>,
        workspace: Arc<Workspace>,
        baseline: Arc<Baseline>,
        current: Arc<Snapshot>,
        outputs: Vec<Output>,
    ) -> Self {
        Self {
            check,
            workspace,
            baseline,
            current,
            outputs,
            before_commands: None,
            rerunner: None,
            reruns_used: AtomicUsize::new(0),
            offered: Mutex::default(),
            baseline_state: RevisionState::default(),
            current_state: RevisionState::default(),
        }
    }

    pub(super) fn after_commands_on(self, files: &Arc<Snapshot>) -> Self {
        Self {
            before_commands: Some(Arc::clone(files)),
            ..self
        }
    }

    pub fn with_rerunner(self, rerunner: Arc<dyn Rerunner>) -> Self {
        Self {
            rerunner: Some(rerunner),
            ..self
        }
    }

    /// Returns the same inputs with other current files.
    pub fn with_snapshot(&self, current: Arc<Snapshot>) -> Self {
        Self {
            rerunner: self.rerunner.clone(),
            ..Self::new(
                Arc::clone(&self.check),
                Arc::clone(&self.workspace),
                Arc::clone(&self.baseline),
                current,
                self.outputs.clone(),
            )
        }
    }

    /// Returns what the plugin has offered for the user's approval.
    pub(super) fn offered(&self) -> MutexGuard<'_, Offered> {
        self.offered.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn state(&self, at: Revision) -> &RevisionState {
        match at {
            Revision::Baseline => &self.baseline_state,
            Revision::Current => &self.current_state,
        }
    }

    pub fn snapshot(&self, at: Revision) -> &Snapshot {
        match at {
            Revision::Baseline => self.baseline.files.files(),
            Revision::Current => &self.current,
        }
    }

    /// Returns all that differs from the baseline, whether or not it is granted.
    pub fn all_changes(&self) -> Vec<Change<'_>> {
        self.baseline.changes_in(&self.current)
    }

    fn granted(&self, at: Revision) -> impl Iterator<Item = &Entry> {
        let entries = self.snapshot(at).entries();
        let indices = self.state(at).granted.get_or_init(|| {
            (0..entries.len())
                .filter(|index| self.grants(&entries[*index]))
                .collect()
        });
        indices.iter().map(|index| &entries[*index])
    }

    /// `test-integrity` is granted every file by default. A folder that is closed to the user, such
    /// as a container's volume, is closed to the tests too, and so hides nothing from it.
    fn grants(&self, entry: &Entry) -> bool {
        let is_closed = || {
            let path = self.workspace.root.join(entry.disk_path());
            let is_denied = |access| rustix::fs::access(&path, access).is_err();
            let was_readable = self
                .snapshot(Revision::Baseline)
                .get(&entry.path)
                .is_some_and(|old| old.kind != Kind::Unreadable);
            is_denied(Access::READ_OK) && is_denied(Access::EXEC_OK) && !was_readable
        };
        self.check.files.grants(entry)
            && !(entry.kind == Kind::Unreadable
                && self.check.plan.plugin == "test-integrity"
                && is_closed())
    }

    pub fn is_granted_nothing(&self) -> bool {
        let is_empty = |at| self.granted(at).next().is_none();
        is_empty(Revision::Current) && is_empty(Revision::Baseline)
    }

    /// Returns the revisions whose facts the plugin has been given.
    pub fn scanned_revisions(&self) -> impl Iterator<Item = Revision> {
        REVISIONS
            .into_iter()
            .filter(|at| self.state(*at).fact_cache_usage.get().is_some())
    }

    pub fn fact_cache_usage(&self) -> CacheUsage {
        let mut total = CacheUsage::default();
        for at in REVISIONS {
            if let Some(usage) = self.state(at).fact_cache_usage.get() {
                total.cached += usage.cached;
                total.scanned += usage.scanned;
            }
        }
        total
    }

    /// Returns the plugin's resource limits, which grow with how much it may have to read.
    pub fn allowance(&self) -> ResourceLimits {
        let mut count = 0;
        let mut bytes = 0;
        let mut add = |size: u64| {
            count += 1;
            bytes += size;
        };
        for at in REVISIONS {
            let outputs = self.outputs(at).unwrap_or_default();
            for blob in outputs.iter().flat_map(Output::blobs) {
                add(blob.size());
            }
        }
        // Matching the globs against the baseline too would be slow. Each granted file there is
        // either unchanged or the old side of a change, so this counts every present file twice,
        // and adds those old sides.
        for entry in self.granted(Revision::Current) {
            add(entry.size);
            add(entry.size);
        }
        for change in self.all_changes() {
            if let Some(old) = change.before
                && self.check.files.grants(old)
            {
                add(old.size);
            }
            if self.check.plan.reruns {
                for entry in change.before.into_iter().chain(change.after()) {
                    add(entry.size.min(MAX_READ_BYTES));
                }
            }
        }
        ResourceLimits::for_input(count, bytes)
    }

    pub fn content(&self, at: Revision, entry: &Entry) -> Result<Vec<u8>> {
        match at {
            Revision::Baseline => {
                let baseline = &self.baseline.files;
                baseline.read(&self.workspace, entry, &self.current)
            }
            Revision::Current => self.workspace.read(entry),
        }
    }
}

/// An unreadable file or folder is an error, because any listing or comparison of it could be
/// false.
fn reject_unreadable(entry: &Entry) -> Result<&Entry> {
    if entry.kind == Kind::Unreadable {
        entry.ensure_readable()?;
    }
    Ok(entry)
}

impl Inputs for PluginInputs {
    fn files(&self, at: Revision) -> Result<Vec<&Entry>> {
        self.granted(at).map(reject_unreadable).collect()
    }

    fn read(&self, at: Revision, path: &str) -> Result<Option<Vec<u8>>> {
        let globs = &self.check.files;
        match self.snapshot(at).get(path) {
            Some(entry) if globs.grants(entry) => self.content(at, entry).map(Some),
            None if globs.would_grant(path) => Ok(None),
            _ => Err(hinted(
                format!("the plugin read {path:?}, which it is not granted"),
                "if it should see that, add it to the check's `files`",
            )),
        }
    }

    fn changes(&self) -> Result<Vec<Change<'_>>> {
        for entry in self.granted(Revision::Current) {
            reject_unreadable(entry)?;
        }
        let mut changes = self.all_changes();
        changes.retain(|change| self.grants(change.entry));
        Ok(changes)
    }

    fn facts(&self, at: Revision) -> Result<(Vec<(String, String)>, bool)> {
        let (facts, usage) = facts::gather(self, at)?;
        let is_first_call = self.state(at).fact_cache_usage.set(usage).is_ok();
        Ok((facts, is_first_call))
    }

    fn outputs(&self, at: Revision) -> Option<&[Output]> {
        match at {
            Revision::Baseline => self.baseline.outputs(&self.check.plan),
            Revision::Current => Some(&self.outputs),
        }
    }

    fn globs(&self) -> &[String] {
        &self.check.plan.files
    }

    fn reruns(&self) -> Result<&dyn Reruns> {
        if !self.check.plan.reruns {
            return Err(hinted(
                "the plugin asked for a rerun, and has not declared that it needs one",
                "list \"reruns\" under `needs` in its manifest, and give the check a `run` command",
            ));
        }
        Ok(self)
    }

    fn allowed_tests(&self) -> &[String] {
        match &self.check.approval {
            Some(context) => &context.approvals.allowed_tests,
            None => &[],
        }
    }

    fn offer_approval(&self, subjects: Vec<String>, paths: Vec<String>) {
        self.offered().add(subjects, paths);
    }
}
