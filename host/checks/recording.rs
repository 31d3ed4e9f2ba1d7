//! Captures all that one check's plugin is given in a real workspace, to make a test case of it.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, anyhow};

use super::inputs::PluginInputs;
use super::measure::call_plugin;
use super::{Baseline, Checks, Rerunner, commands};
use crate::process::blocking;
use crate::sandbox::{Output, Undo};

pub struct Recording {
    pub inputs: Arc<PluginInputs>,
    pub reruns: Vec<Rerun>,
}

/// What a plugin asked to undo, and what it was given.
pub struct Rerun {
    pub undone: Vec<Undo>,
    /// The error says why a command did not run to its end.
    pub outputs: Result<Vec<Output>, String>,
}

/// Passes each rerun on, and keeps its answer.
struct Recorder {
    live: Arc<dyn Rerunner>,
    /// An error means that goalpost itself could not make that rerun.
    reruns: Mutex<Vec<Result<Rerun>>>,
}

impl Recorder {
    fn take_reruns(&self) -> Result<Vec<Rerun>> {
        let mut reruns = self.reruns.lock().unwrap_or_else(PoisonError::into_inner);
        reruns.drain(..).collect()
    }
}

impl Rerunner for Recorder {
    fn rerun(&self, inputs: &PluginInputs, undone: &[Undo]) -> Result<Result<Vec<Output>, String>> {
        let rerun = self.live.rerun(inputs, undone).map(|outputs| Rerun {
            undone: undone.to_vec(),
            outputs,
        });
        let answer = match &rerun {
            Ok(rerun) => Ok(rerun.outputs.clone()),
            Err(error) => Err(anyhow!("{error:#}")),
        };
        let mut reruns = self.reruns.lock().unwrap_or_else(PoisonError::into_inner);
        reruns.push(rerun);
        answer
    }
}

impl Checks {
    /// Runs the commands of the first check, and the reruns that its plugin asks for.
    pub async fn record_first(&self, baseline: Arc<Baseline>) -> Result<Recording> {
        let check = Arc::clone(&self.all[0]);
        let all_outputs = commands::run_all(&self.launcher, &self.all[..1]).await;
        let outputs = all_outputs.of(&check.plan)?;
        let current = self.snapshot(&baseline).await?;
        let workspace = Arc::clone(&self.workspace);
        let inputs = PluginInputs::new(check, workspace, baseline, current, outputs);
        self.with_reruns(|live| blocking(move || record(inputs, live)))
            .await
    }
}

fn record(inputs: PluginInputs, live: Arc<dyn Rerunner>) -> Result<Recording> {
    let recorder = Arc::new(Recorder {
        live,
        reruns: Mutex::default(),
    });
    let inputs = Arc::new(inputs.with_rerunner(recorder.clone()));
    if inputs.check.plan.reruns {
        // The answer is dropped, even an error, because a case expects what the plugin says of the
        // masked copy.
        let _ = call_plugin(&inputs);
    }
    Ok(Recording {
        inputs,
        reruns: recorder.take_reruns()?,
    })
}
