//! What an agent's folder provides, so that the shared code can use the agent without naming it.

use std::sync::Arc;

use anyhow::Result;

use super::evaluator::EvaluatorCli;
use super::worker::{Worker, WorkerConfig};
use crate::config::{Choices, Environment};
use crate::model::Provider;
use crate::store::GoalDir;

/// One entry in the list of agents.
pub struct Agent {
    /// Set if the agent has a value of `--worker` of its own.
    pub worker: Option<WorkerSyntax>,
    /// Set if the agent can be the default worker.
    pub discovery: Option<Discovery>,
    /// Set if the agent's CLI can be the evaluator.
    pub evaluator: Option<&'static dyn EvaluatorCli>,
    /// The environment variables in which it looks for a key, other than those of the providers.
    /// They are removed from the environment of code that a worker wrote.
    pub key_variables: &'static [&'static str],
    /// The environment variables by which it tells that it was started from its own shell.
    pub nesting_variables: &'static [&'static str],
}

pub struct WorkerSyntax {
    /// The form of the value as hints show it, such as `NAME:ARGUMENT`.
    pub usage: &'static str,
    /// Returns `None` if the value does not have that form.
    pub parse: fn(&str) -> Option<Arc<dyn WorkerKind>>,
}

pub struct Discovery {
    /// The program to look for on the `PATH`.
    pub program: &'static str,
    /// The value of `--worker` to use if it is there.
    pub worker: &'static str,
}

/// A parsed value of `--worker`: what is known of a worker before it starts.
pub trait WorkerKind: Send + Sync {
    fn reports(&self) -> Reports;

    /// Fails if the worker could not start, for example because it is not installed.
    fn ensure_usable(&self, _choices: &Choices, _providers: &[Provider]) -> Result<()> {
        Ok(())
    }

    /// Whether the worker's shell runs in a sandbox.
    fn is_sandboxed(&self, _choices: &Choices) -> bool {
        false
    }

    fn preferred_evaluator(&self, _providers: &[Provider]) -> PreferredEvaluator {
        PreferredEvaluator::Any
    }

    /// Tests what can be tested without starting a turn, and describes the result for `doctor`.
    /// `spec` is the value of `--worker`.
    fn diagnose(&self, spec: &str, _environment: &Environment) -> Result<String> {
        let spec = crate::text::terminal::single_line(spec, 100);
        Ok(format!("{spec} is set up; it was not run"))
    }

    fn start(&self, config: WorkerConfig, context: &StartContext<'_>) -> Result<Box<dyn Worker>>;
}

/// What a worker reports about its turns. A limit can be enforced only on a figure that it reports.
#[derive(Clone, Copy)]
pub struct Reports {
    pub tool_calls: bool,
    pub tokens: bool,
    pub cost: bool,
}

/// The evaluator to use with a worker when the user has chosen none.
pub enum PreferredEvaluator {
    /// The first one that is available, from any vendor.
    Any,
    /// The API of this CLI's vendor if there is a key for it, and otherwise the CLI.
    SameVendorAs(&'static dyn EvaluatorCli),
    /// This value of `--evaluator`.
    Exactly(String),
}

/// What a worker may consult as it starts, beyond the [`WorkerConfig`] that it keeps.
pub struct StartContext<'a> {
    pub goal: &'a GoalDir,
    pub choices: &'a Choices,
    pub providers: &'a [Provider],
}

/// The text after `prefix` in a value of `--worker`, unless that text is blank.
pub fn argument_after<'a>(prefix: &str, spec: &'a str) -> Option<&'a str> {
    spec.strip_prefix(prefix)
        .filter(|argument| !argument.trim().is_empty())
}

/// Joins `items` as in "a, b or c", where `conjunction` is "or".
pub fn join_list(items: &[&str], conjunction: &str) -> String {
    match items {
        [first @ .., last] if !first.is_empty() => {
            format!("{} {conjunction} {last}", first.join(", "))
        }
        _ => items.concat(),
    }
}
