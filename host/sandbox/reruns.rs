//! Implements the contract's `reruns` interface on top of a [`Reruns`].

use std::ops::Range;

use anyhow::Result;

use super::bindings::goalpost::check::{commands, reruns, workspace};
use super::instance::HostState;
use super::limits::Stopwatch;
use super::{Output, ResourceLimits, Revision};
use crate::workspace::{Change, Hunk};

/// A change that a plugin wants taken back for one rerun.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Undo {
    pub path: String,
    /// These are positions in the file's hunks. `None` undoes the whole file.
    pub hunks: Option<Vec<u32>>,
}

/// An outer error ends the plugin's call, and makes the check an error.
pub trait Reruns {
    fn changes(&self) -> Vec<Change<'_>>;
    fn read(&self, at: Revision, path: &str) -> Result<Option<Vec<u8>>>;
    fn hunks(&self, path: &str) -> Result<Vec<Hunk>>;
    /// The inner error is for the plugin, and says why a command did not run to its end.
    fn run(&self, undone: Vec<Undo>) -> Result<Result<Vec<Output>, String>>;
}

fn lines(range: Range<usize>) -> Result<reruns::Lines> {
    Ok(reruns::Lines {
        start: range.start.try_into()?,
        count: range.len().try_into()?,
    })
}

impl reruns::Host for HostState {
    fn changes(&mut self) -> wasmtime::Result<Vec<workspace::Change>> {
        self.run_import(|inputs, _| {
            Ok(inputs
                .reruns()?
                .changes()
                .into_iter()
                .map(Into::into)
                .collect())
        })
    }

    fn read(&mut self, at: Revision, path: String) -> wasmtime::Result<Option<Vec<u8>>> {
        self.run_import(|inputs, _| inputs.reruns()?.read(at, &path))
    }

    fn hunks(&mut self, path: String) -> wasmtime::Result<Vec<reruns::Hunk>> {
        let convert = |hunk: Hunk| {
            Ok(reruns::Hunk {
                baseline: lines(hunk.baseline)?,
                current: lines(hunk.current)?,
            })
        };
        self.run_import(|inputs, _| {
            inputs
                .reruns()?
                .hunks(&path)?
                .into_iter()
                .map(convert)
                .collect()
        })
    }

    fn run(
        &mut self,
        undone: Vec<reruns::Undo>,
    ) -> wasmtime::Result<Result<Vec<commands::Output>, String>> {
        let undone = undone
            .into_iter()
            .map(|reruns::Undo { path, hunks }| Undo { path, hunks })
            .collect();
        self.run_import(|inputs, state| {
            // The commands have a timeout of their own, so their time is not the plugin's.
            let stopwatch = Stopwatch::start();
            let outputs = inputs.reruns()?.run(undone)?;
            state.deadline.extend_by(&stopwatch);
            let outputs = match outputs {
                Ok(outputs) => outputs,
                Err(cause) => return Ok(Err(cause)),
            };
            let bytes = outputs.iter().map(Output::size).sum();
            state.add_allowance(ResourceLimits::for_input(outputs.len(), bytes));
            let registered = outputs.iter().map(|output| state.register_output(output));
            Ok(Ok(registered.collect::<Result<_>>()?))
        })
    }
}
