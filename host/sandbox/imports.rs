//! Implements the imports of the plugin contract on top of an [`Inputs`].

use anyhow::{Context, Result, anyhow};

use super::Reruns;
use super::Revision;
use super::bindings::goalpost::check::{commands, workspace};
use super::instance::HostState;
use super::limits::Stopwatch;
use crate::goal::ChangeKind;
use crate::store::Blob;
use crate::workspace::{Change, Entry};

const MAX_BLOBS: usize = 1 << 20;

/// Supplies everything that a plugin can see. An error ends the call, and makes the check an error.
pub trait Inputs: Send + Sync {
    fn files(&self, at: Revision) -> Result<Vec<&Entry>>;
    fn read(&self, at: Revision, path: &str) -> Result<Option<Vec<u8>>>;
    fn changes(&self) -> Result<Vec<Change<'_>>>;
    /// Returns each path with its fact, and whether this call had to compute them.
    fn facts(&self, at: Revision) -> Result<(Vec<(String, String)>, bool)>;
    fn outputs(&self, at: Revision) -> Option<&[Output]>;
    fn globs(&self) -> &[String];
    /// It is an error if the plugin has not declared that it needs reruns.
    fn reruns(&self) -> Result<&dyn Reruns>;
    fn allowed_tests(&self) -> &[String];
    /// Notes that the user may approve the failure which the plugin is about to report.
    fn offer_approval(&self, subjects: Vec<String>, paths: Vec<String>);
}

/// The exit code, the streams and the report files of one command. `B` holds their content.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Output<B = Blob> {
    pub name: String,
    pub exit_code: i32,
    pub stdout: B,
    pub stderr: B,
    pub reports: Vec<(String, B)>,
}

impl Output {
    pub fn blobs(&self) -> impl Iterator<Item = &Blob> {
        let reports = self.reports.iter().map(|(_, blob)| blob);
        [&self.stdout, &self.stderr].into_iter().chain(reports)
    }

    pub fn size(&self) -> u64 {
        self.blobs().map(Blob::size).sum()
    }
}

impl<B> Output<B> {
    /// Converts each stream and each report, and stops at the first error.
    pub fn try_map<C, E>(
        &self,
        mut convert: impl FnMut(&B) -> Result<C, E>,
    ) -> Result<Output<C>, E> {
        Ok(Output {
            name: self.name.clone(),
            exit_code: self.exit_code,
            stdout: convert(&self.stdout)?,
            stderr: convert(&self.stderr)?,
            reports: self
                .reports
                .iter()
                .map(|(path, content)| Ok((path.clone(), convert(content)?)))
                .collect::<Result<_, E>>()?,
        })
    }
}

impl HostState {
    /// Runs the body of an import. If that fails, its error is saved and the plugin traps, so the
    /// plugin cannot catch the error and report a pass anyway.
    pub(super) fn run_import<T>(
        &mut self,
        body: impl FnOnce(&dyn Inputs, &mut Self) -> Result<T>,
    ) -> wasmtime::Result<T> {
        let result = match self.inputs.clone() {
            Some(inputs) => body(&*inputs, self),
            None => Err(anyhow!("the plugin called an import outside `check`")),
        };
        match result {
            Ok(value) => Ok(value),
            Err(error) => {
                self.import_error = Some(error);
                Err(wasmtime::format_err!("refused"))
            }
        }
    }

    /// Gives `blob` an ID, by which the plugin can then read it in pieces.
    fn register_blob(&mut self, blob: &Blob) -> Result<commands::Blob> {
        anyhow::ensure!(
            self.blobs.len() < MAX_BLOBS,
            "the plugin asked for its command output over and over"
        );
        let id = u32::try_from(self.blobs.len())?;
        self.blobs.push(blob.clone());
        Ok(commands::Blob {
            id,
            size: blob.size(),
        })
    }

    pub(super) fn register_output(&mut self, output: &Output) -> Result<commands::Output> {
        let output = output.try_map(|blob| self.register_blob(blob))?;
        let reports = output
            .reports
            .into_iter()
            .map(|(path, content)| commands::ReportFile { path, content })
            .collect();
        Ok(commands::Output {
            name: output.name,
            exit_code: output.exit_code,
            stdout: output.stdout,
            stderr: output.stderr,
            reports,
        })
    }
}

impl From<Change<'_>> for workspace::Change {
    fn from(change: Change<'_>) -> Self {
        Self {
            path: change.entry.path.to_string(),
            kind: match change.kind {
                ChangeKind::Added => workspace::ChangeKind::Added,
                ChangeKind::Modified => workspace::ChangeKind::Modified,
                ChangeKind::Removed => workspace::ChangeKind::Removed,
            },
        }
    }
}

impl workspace::Host for HostState {
    fn files(&mut self, at: Revision) -> wasmtime::Result<Vec<workspace::File>> {
        let file = |entry: &Entry| workspace::File {
            path: entry.path.to_string(),
            size: entry.size,
        };
        self.run_import(|inputs, _| Ok(inputs.files(at)?.into_iter().map(file).collect()))
    }

    fn read(&mut self, at: Revision, path: String) -> wasmtime::Result<Option<Vec<u8>>> {
        self.run_import(|inputs, _| inputs.read(at, &path))
    }

    fn changes(&mut self) -> wasmtime::Result<Vec<workspace::Change>> {
        self.run_import(|inputs, _| Ok(inputs.changes()?.into_iter().map(Into::into).collect()))
    }

    fn globs(&mut self) -> wasmtime::Result<Vec<String>> {
        self.run_import(|inputs, _| Ok(inputs.globs().to_vec()))
    }

    fn facts(&mut self, at: Revision) -> wasmtime::Result<Vec<workspace::Fact>> {
        self.run_import(|inputs, state| {
            let stopwatch = Stopwatch::start();
            let (facts, were_computed) = inputs.facts(at)?;
            // Each scan had its own deadline, so its time is not charged to the check as well. A
            // repeated request is charged, or a plugin could loop on it for ever.
            if were_computed {
                state.deadline.extend_by(&stopwatch);
            }
            let fact = |(path, value)| workspace::Fact { path, value };
            Ok(facts.into_iter().map(fact).collect())
        })
    }
}

impl commands::Host for HostState {
    fn outputs(&mut self, at: Revision) -> wasmtime::Result<Option<Vec<commands::Output>>> {
        self.run_import(|inputs, state| {
            let Some(outputs) = inputs.outputs(at) else {
                return Ok(None);
            };
            let registered = outputs.iter().map(|output| state.register_output(output));
            Ok(Some(registered.collect::<Result<_>>()?))
        })
    }

    fn read(&mut self, id: u32, offset: u64, length: u32) -> wasmtime::Result<Vec<u8>> {
        self.run_import(|_, state| {
            let blob = state
                .blobs
                .get(id as usize)
                .with_context(|| format!("the plugin read blob {id}, which it was not given"))?;
            Ok(blob.read(offset, length as usize)?)
        })
    }
}
