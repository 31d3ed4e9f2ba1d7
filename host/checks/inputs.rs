//! What one check's plugin may see, and nothing else.

use std::sync::{Arc, OnceLock};

use anyhow::Result;

use super::{Baseline, Check, facts, result};
use crate::goal::{CheckResult, Status};
use crate::hint::hinted;
use crate::sandbox::{Allowance, Inputs, Output, Revision};
use crate::workspace::{Change, Entry, Kind, Snapshot, Workspace};

pub struct PluginInputs {
    pub check: Arc<Check>,
    pub workspace: Arc<Workspace>,
    baseline: Arc<Baseline>,
    current: Arc<Snapshot>,
    outputs: Vec<Output>,
    /// For the baseline, then for now: the places of the granted entries, and whether their facts were given.
    places: [OnceLock<Vec<usize>>; 2],
    facts: [OnceLock<()>; 2],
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
            places: Default::default(),
            facts: Default::default(),
        }
    }

    pub fn check(self: &Arc<Self>) -> Result<CheckResult> {
        let Check { plan, plugin, .. } = &*self.check;
        let report = plugin.check(&plan.options.to_string(), self.clone(), self.allowance())?;
        let changes = if plan.run.is_empty() {
            Vec::new()
        } else {
            self.current.changes_since(self.baseline.files.files())
        };
        result::reported(plan, report, &changes, &self.workspace.root)
    }

    /// The same, for a real workspace, where the check's `files` may take in more than its plugin is shown.
    pub fn measure(self) -> Result<CheckResult> {
        let this = Arc::new(self);
        let mut result = this.check()?;
        let plan = &this.check.plan;
        if plan.files.is_empty() {
            return Ok(result);
        }
        // A plugin that finds no fault in no files passes, which is easily taken for proof.
        if result.status == Status::Pass && plan.run.is_empty() && this.is_granted_nothing() {
            result.summary.push_str("; its `files` match no file");
        }
        let hidden =
            this.baseline
                .files
                .hidden_from(&this.check.files, &this.workspace, &this.current);
        if !hidden.unmeasurable.is_empty() {
            result::fail_as_unmeasurable(&mut result, &hidden.unmeasurable);
        }
        // The check must pass both ways. A test that moved out of sight is lost, and a TODO that did is still there.
        if result.status == Status::Pass
            && let Some(revealed) = hidden.revealed_in(&this.current, &this.workspace)
        {
            let in_full = Arc::new(this.with_files(revealed)).check()?;
            if in_full.status != Status::Pass {
                result = in_full;
                result::blame_hidden(&mut result, &hidden.measurable);
            }
        }
        result::name_passed_over(&mut result, &hidden.passed_over);
        Ok(result)
    }

    fn with_files(&self, current: Arc<Snapshot>) -> Self {
        let Self {
            check,
            workspace,
            baseline,
            outputs,
            ..
        } = self;
        Self::new(
            Arc::clone(check),
            Arc::clone(workspace),
            Arc::clone(baseline),
            current,
            outputs.clone(),
        )
    }

    pub fn is_granted_nothing(&self) -> bool {
        [Revision::Current, Revision::Baseline]
            .iter()
            .all(|at| self.entries(*at).next().is_none())
    }

    /// Those whose facts the plugin has been given.
    pub fn scanned_revisions(&self) -> impl Iterator<Item = Revision> {
        [Revision::Baseline, Revision::Current]
            .into_iter()
            .filter(|at| self.facts[*at as usize].get().is_some())
    }

    fn allowance(&self) -> Allowance {
        let revisions = [Revision::Baseline, Revision::Current];
        let outputs = revisions
            .iter()
            .filter_map(|at| self.outputs(*at))
            .flatten();
        let blobs = outputs.flat_map(|output| {
            [&output.stdout, &output.stderr]
                .into_iter()
                .chain(output.reports.iter().map(|(_, blob)| blob))
        });
        // The baseline's granted files are no more than those that are left, and those that have changed.
        let changes = self
            .current
            .changes_since(self.baseline.files.files())
            .into_iter();
        let replaced = changes
            .filter_map(|change| self.baseline.files.files().get(&change.entry.path))
            .filter(|entry| self.check.files.grants(entry));
        let files = self
            .entries(Revision::Current)
            .flat_map(|entry| [entry; 2])
            .chain(replaced);
        let sizes = blobs
            .map(crate::store::Blob::size)
            .chain(files.map(|entry| entry.size));
        let (count, bytes) = sizes.fold((0, 0), |(count, bytes), size| (count + 1, bytes + size));
        Allowance::for_input(count, bytes)
    }

    pub fn snapshot(&self, at: Revision) -> &Snapshot {
        match at {
            Revision::Baseline => self.baseline.files.files(),
            Revision::Current => &self.current,
        }
    }

    fn entries(&self, at: Revision) -> impl Iterator<Item = &Entry> {
        let entries = self.snapshot(at).entries();
        let places = self.places[at as usize].get_or_init(|| {
            (0..entries.len())
                .filter(|place| self.check.files.grants(&entries[*place]))
                .collect()
        });
        places.iter().map(|place| &entries[*place])
    }

    pub fn content(&self, at: Revision, entry: &Entry) -> Result<Vec<u8>> {
        match at {
            Revision::Baseline => self
                .baseline
                .files
                .read(&self.workspace, entry, &self.current),
            Revision::Current => self.workspace.read(entry),
        }
    }
}

/// What cannot be read can be neither listed nor compared truthfully.
fn known(entry: &Entry) -> Result<&Entry> {
    if entry.kind == Kind::Unreadable {
        entry.ensure_readable()?;
    }
    Ok(entry)
}

impl Inputs for PluginInputs {
    fn files(&self, at: Revision) -> Result<Vec<&Entry>> {
        self.entries(at).map(known).collect()
    }

    fn read(&self, at: Revision, path: &str) -> Result<Option<Vec<u8>>> {
        let entry = self.snapshot(at).get(path);
        let globs = &self.check.files;
        if !entry.map_or_else(|| globs.would_grant(path), |entry| globs.grants(entry)) {
            return Err(hinted(
                format!("the plugin read {path:?}, which it is not granted"),
                "if it should see that, add it to the check's `files`",
            ));
        }
        entry.map(|entry| self.content(at, entry)).transpose()
    }

    fn changes(&self) -> Result<Vec<Change<'_>>> {
        self.entries(Revision::Current)
            .try_for_each(|entry| known(entry).map(drop))?;
        let mut changes = self.current.changes_since(self.baseline.files.files());
        changes.retain(|change| self.check.files.grants(change.entry));
        Ok(changes)
    }

    fn facts(&self, at: Revision) -> Result<(Vec<(String, String)>, bool)> {
        let facts = facts::gather(self, at)?;
        Ok((facts, self.facts[at as usize].set(()).is_ok()))
    }

    fn outputs(&self, at: Revision) -> Option<&[Output]> {
        match at {
            Revision::Baseline => self.baseline.outputs(&self.check.plan),
            Revision::Current => Some(&self.outputs),
        }
    }
}
