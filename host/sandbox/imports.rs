//! The imports of the plugin contract, answered from an [`Inputs`].

use anyhow::{Context, Result};

use super::Revision;
use super::bindings::goalpost::check::{commands, workspace};
use super::instance::Guest;
use crate::goal::ChangeKind;
use crate::store::Blob;
use crate::workspace::{Change, Entry};

const MAX_BLOBS: usize = 1 << 20;

/// All that a plugin can learn. An error ends the plugin's call, and makes the check an error.
pub trait Inputs: Send + Sync {
    fn files(&self, at: Revision) -> Result<Vec<&Entry>>;
    fn read(&self, at: Revision, path: &str) -> Result<Option<Vec<u8>>>;
    fn changes(&self) -> Result<Vec<Change<'_>>>;
    /// Paths with their facts, and whether they had to be worked out for this call.
    fn facts(&self, at: Revision) -> Result<(Vec<(String, String)>, bool)>;
    fn outputs(&self, at: Revision) -> Option<&[Output]>;
}

/// What one command produced.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Output<B = Blob> {
    pub name: String,
    pub exit_code: i32,
    pub stdout: B,
    pub stderr: B,
    pub reports: Vec<(String, B)>,
}

impl<B> Output<B> {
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

impl Guest {
    fn answer<T>(
        &mut self,
        ask: impl FnOnce(&dyn Inputs, &mut Self) -> Result<T>,
    ) -> wasmtime::Result<T> {
        let inputs = self
            .inputs
            .clone()
            .context("the plugin called an import outside `check`");
        inputs
            .and_then(|inputs| ask(&*inputs, self))
            .map_err(|error| {
                self.refusal = Some(error);
                wasmtime::format_err!("refused")
            })
    }

    fn lend(&mut self, blob: &Blob) -> Result<commands::Blob> {
        anyhow::ensure!(
            self.blobs.len() < MAX_BLOBS,
            "the plugin asked for its command output over and over"
        );
        self.blobs.push(blob.clone());
        Ok(commands::Blob {
            id: u32::try_from(self.blobs.len() - 1)?,
            size: blob.size(),
        })
    }
}

impl workspace::Host for Guest {
    fn files(&mut self, at: Revision) -> wasmtime::Result<Vec<workspace::File>> {
        let file = |entry: &Entry| workspace::File {
            path: entry.path.to_string(),
            size: entry.size,
        };
        self.answer(|inputs, _| Ok(inputs.files(at)?.into_iter().map(file).collect()))
    }

    fn read(&mut self, at: Revision, path: String) -> wasmtime::Result<Option<Vec<u8>>> {
        self.answer(|inputs, _| inputs.read(at, &path))
    }

    fn changes(&mut self) -> wasmtime::Result<Vec<workspace::Change>> {
        let change = |change: Change<'_>| workspace::Change {
            path: change.entry.path.to_string(),
            kind: match change.kind {
                ChangeKind::Added => workspace::ChangeKind::Added,
                ChangeKind::Modified => workspace::ChangeKind::Modified,
                ChangeKind::Removed => workspace::ChangeKind::Removed,
            },
        };
        self.answer(|inputs, _| Ok(inputs.changes()?.into_iter().map(change).collect()))
    }

    fn facts(&mut self, at: Revision) -> wasmtime::Result<Vec<workspace::Fact>> {
        self.answer(|inputs, guest| {
            // Each scan had a deadline of its own. Asking again is on the caller's time.
            let facts = guest.deadline.excusing(|| match inputs.facts(at) {
                Ok((facts, worked_out)) => (Ok(facts), worked_out),
                Err(error) => (Err(error), false),
            })?;
            Ok(facts
                .into_iter()
                .map(|(path, value)| workspace::Fact { path, value })
                .collect())
        })
    }
}

impl commands::Host for Guest {
    fn outputs(&mut self, at: Revision) -> wasmtime::Result<Option<Vec<commands::Output>>> {
        self.answer(|inputs, guest| {
            let lend = |output: &Output| {
                let Output {
                    name,
                    exit_code,
                    stdout,
                    stderr,
                    reports,
                } = output.try_map(|blob| guest.lend(blob))?;
                let reports = reports
                    .into_iter()
                    .map(|(path, content)| commands::ReportFile { path, content })
                    .collect();
                Ok(commands::Output {
                    name,
                    exit_code,
                    stdout,
                    stderr,
                    reports,
                })
            };
            inputs
                .outputs(at)
                .map(|outputs| outputs.iter().map(lend).collect())
                .transpose()
        })
    }

    fn read(&mut self, id: u32, offset: u64, length: u32) -> wasmtime::Result<Vec<u8>> {
        self.answer(|_, guest| {
            let blob = guest
                .blobs
                .get(id as usize)
                .with_context(|| format!("the plugin read blob {id}, which it was not given"))?;
            Ok(blob.read(offset, length as usize)?)
        })
    }
}
