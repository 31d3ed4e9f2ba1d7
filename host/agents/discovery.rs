//! Chooses the worker and the evaluator when the user has not, and diagnoses a worker for `doctor`.

use anyhow::Result;

use super::agent::{PreferredEvaluator, join_list};
use super::evaluator::evaluator_clis;
use super::{AGENTS, AgentEvaluator, WorkerSpec};
use crate::config::{Choices, Environment};
use crate::goal::Limits;
use crate::hint::hinted;
use crate::model::Provider;
use crate::process::program_output;

fn is_installed(program: &str) -> bool {
    which::which(program).is_ok()
}

/// The value of `--worker` for the first agent that is installed.
pub fn default_worker() -> Result<String> {
    let candidates = || AGENTS.iter().filter_map(|agent| agent.discovery.as_ref());
    if let Some(found) = candidates().find(|candidate| is_installed(candidate.program)) {
        return Ok(found.worker.to_owned());
    }
    let programs: Vec<&str> = candidates().map(|candidate| candidate.program).collect();
    let programs = join_list(&programs, "and");
    Err(hinted(
        format!("no worker is chosen, and none of {programs} is on the PATH"),
        "install one, or set ANTHROPIC_API_KEY or OPENAI_API_KEY and pass --worker builtin:PROVIDER:MODEL",
    ))
}

/// The value of `--evaluator` for the small model of the worker's vendor. An API with a key is
/// preferred to a CLI, which is slower.
pub fn default_evaluator(worker: &str, providers: &[Provider]) -> Result<String> {
    let preferred = match WorkerSpec::parse(worker) {
        Ok(spec) => spec.kind().preferred_evaluator(providers),
        Err(_) => PreferredEvaluator::Any,
    };
    let clis = match preferred {
        PreferredEvaluator::Exactly(evaluator) => return Ok(evaluator),
        PreferredEvaluator::SameVendorAs(cli) => vec![cli],
        PreferredEvaluator::Any => evaluator_clis().collect(),
    };
    let is_available = |name: &str| match providers.iter().find(|provider| provider.name == name) {
        Some(provider) => provider.key.is_some(),
        None => is_installed(name),
    };
    let apis = clis.iter().map(|cli| cli.provider());
    let programs = clis.iter().map(|cli| cli.program());
    if let Some(name) = apis.chain(programs).find(|name| is_available(name)) {
        return Ok(name.to_owned());
    }
    let programs = join_list(&AgentEvaluator::names(), "or");
    Err(hinted(
        "no evaluator is chosen, and none was found",
        format!(
            "set ANTHROPIC_API_KEY or OPENAI_API_KEY, install {programs}, or name one with \
             --evaluator or GOALPOST_EVALUATOR; `none` lets the checks alone decide"
        ),
    ))
}

/// Tests the worker without starting a turn, and describes the result for `doctor`.
pub fn diagnose_worker(
    worker: &str,
    choices: &Choices,
    providers: &[Provider],
    environment: &Environment,
) -> Result<String> {
    let spec = WorkerSpec::parse(worker)?;
    spec.ensure_usable(&Limits::default(), choices, providers)?;
    spec.kind().diagnose(spec.as_str(), environment)
}

/// How to find out whether an agent's CLI can reach its model.
pub struct LoginCheck {
    pub program: &'static str,
    /// With these arguments, the program succeeds only if the user is logged in.
    pub status_arguments: &'static [&'static str],
    /// No login is needed if one of these environment variables is set.
    pub key_variables: &'static [&'static str],
}

impl LoginCheck {
    /// Describes the program's version and credentials. Fails if it has neither a key nor a login.
    pub fn run(&self, environment: &Environment) -> Result<String> {
        let program = self.program;
        let version = program_output(program, &["--version"])?;
        if self
            .key_variables
            .iter()
            .any(|name| environment.get(name).is_some())
        {
            return Ok(format!("{version}, with a key"));
        }
        match program_output(program, self.status_arguments) {
            Ok(_) => Ok(format!("{version}, logged in")),
            Err(_) => Err(hinted(
                format!("{version} is not logged in"),
                format!("run `{program}`, and log in"),
            )),
        }
    }
}

/// The environment variables in which agents look for a key, other than those of the providers.
pub fn key_variables() -> Vec<&'static str> {
    AGENTS
        .iter()
        .flat_map(|agent| agent.key_variables)
        .copied()
        .collect()
}
