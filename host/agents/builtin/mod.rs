//! `builtin:`, a small agent of goalpost's own, for a user who has only an API key or a local
//! model.

mod history;
mod tools;
mod worker;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::agent::{
    Agent, PreferredEvaluator, Reports, StartContext, WorkerKind, WorkerSyntax, argument_after,
};
use super::worker::{Worker, WorkerConfig};
use crate::config::Choices;
use crate::hint::hinted;
use crate::model::{Api, Model, Provider};
use worker::BuiltinWorker;

const REPLY_TIMEOUT: Duration = Duration::from_mins(10);

pub const AGENT: Agent = Agent {
    worker: Some(WorkerSyntax {
        usage: "builtin:PROVIDER:MODEL",
        parse,
    }),
    discovery: None,
    evaluator: None,
    key_variables: &[],
    nesting_variables: &[],
};

fn parse(spec: &str) -> Option<Arc<dyn WorkerKind>> {
    let (provider, model) = argument_after("builtin:", spec)?.split_once(':')?;
    if model.is_empty() {
        return None;
    }
    Some(Arc::new(Builtin {
        provider: provider.to_owned(),
        model: model.to_owned(),
    }))
}

struct Builtin {
    provider: String,
    model: String,
}

impl WorkerKind for Builtin {
    fn reports(&self) -> Reports {
        Reports {
            tool_calls: true,
            tokens: true,
            cost: false,
        }
    }

    fn ensure_usable(&self, choices: &Choices, providers: &[Provider]) -> Result<()> {
        if !choices.agent_arguments.is_empty() {
            return Err(hinted(
                "the builtin worker takes no arguments",
                "leave out `--` and what follows it",
            ));
        }
        let provider = Provider::find(providers, &self.provider, &[])?;
        Model::ensure_usable(provider, Some(&self.model))
    }

    fn is_sandboxed(&self, choices: &Choices) -> bool {
        choices.auto
    }

    /// Prefers the provider's default model, which is a small one, to the worker's own.
    fn preferred_evaluator(&self, providers: &[Provider]) -> PreferredEvaluator {
        let provider = providers.iter().find(|known| known.name == self.provider);
        PreferredEvaluator::Exactly(if provider.is_some_and(serves_default_model) {
            self.provider.clone()
        } else {
            format!("{}:{}", self.provider, self.model)
        })
    }

    fn start(&self, config: WorkerConfig, context: &StartContext<'_>) -> Result<Box<dyn Worker>> {
        let provider = Provider::find(context.providers, &self.provider, &[])?;
        let secrets = &config.launcher.secrets;
        let model = Model::new(provider, Some(&self.model), REPLY_TIMEOUT, secrets)?;
        let retry_policy = context.choices.retry_policy();
        let worker = BuiltinWorker::new(model, retry_policy, context.goal, config)?;
        Ok(Box::new(worker))
    }
}

/// With a base URL, the standard `openai` provider is usually a local server. That has only the
/// models which its user has pulled, and not the vendor's small one.
fn serves_default_model(provider: &Provider) -> bool {
    let is_redirected =
        provider.api == Api::Openai && provider.name == "openai" && provider.base_url.is_some();
    provider.default_model.is_some() && !is_redirected
}
