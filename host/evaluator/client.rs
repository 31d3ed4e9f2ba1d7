//! Reaches a model that judges, through its API or an agent's CLI.

use std::time::Duration;

use anyhow::Result;

use super::EvaluatorSpec;
use crate::agents::AgentEvaluator;
use crate::goal::Event;
use crate::hint::hinted;
use crate::model::{Model, ModelError, Provider, Reply, Request};
use crate::process::Launcher;
use crate::secrets::Secrets;
use crate::store::Exchange;

pub struct Client {
    pub route: Route,
    /// How the journal and the views name it.
    pub label: String,
}

pub enum Route {
    Api(Model),
    Agent(AgentEvaluator),
}

/// Is told what happens while a model is asked.
#[derive(Clone, Copy)]
pub struct Listener<'a> {
    /// Takes notices of retries, and the tokens spent.
    pub event: &'a dyn Fn(Event),
    pub exchange: &'a dyn Fn(&Exchange),
}

impl Listener<'_> {
    pub const NOBODY: Listener<'static> = Listener {
        event: &|_| {},
        exchange: &|_| {},
    };
}

impl Client {
    /// `name` is that of an agent or of a provider.
    pub fn new(
        name: &str,
        model: Option<&str>,
        timeout: Duration,
        providers: &[Provider],
        launcher: Launcher,
    ) -> Result<Self> {
        let agents = AgentEvaluator::names();
        let (route, model_name) = if agents.contains(&name) {
            let agent = AgentEvaluator::new(name, model, launcher, timeout)?;
            (Route::Agent(agent), model.map(str::to_owned))
        } else {
            let other_names = [&agents[..], &[EvaluatorSpec::NONE]].concat();
            let provider = Provider::find(providers, name, &other_names)?;
            let model = Model::new(provider, model, timeout, &launcher.secrets)?;
            let model_name = model.name().to_owned();
            (Route::Api(model), Some(model_name))
        };
        let label = model_name.map_or_else(|| name.to_owned(), |model| format!("{name}:{model}"));
        Ok(Self { route, label })
    }

    pub fn secrets(&self) -> &Secrets {
        match &self.route {
            Route::Api(model) => model.secrets(),
            Route::Agent(agent) => agent.secrets(),
        }
    }

    /// How many bytes `request` takes when it is sent.
    pub(super) fn size(&self, request: &Request<'_>) -> usize {
        match &self.route {
            Route::Api(model) => model.body(request).len(),
            Route::Agent(_) => serde_json::json!([request.system, request.prompt, request.schema])
                .to_string()
                .len(),
        }
    }

    pub async fn ask(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        match &self.route {
            Route::Api(model) => model.ask(request).await,
            Route::Agent(agent) => agent.ask(request).await,
        }
    }

    /// `role` is the name of the flag that chooses this model. An agent's login is not tried.
    pub async fn ensure_access(&self, role: &str) -> Result<()> {
        let Route::Api(model) = &self.route else {
            return Ok(());
        };
        model.try_access().await.map_err(|error| {
            hinted(
                format!("the {role} {} cannot be used: {error}", self.label),
                format!("mend that, or choose another with --{role}; no turn has been taken"),
            )
        })
    }

    /// Tells `listener` what came of the request in `exchange`, and what it cost.
    pub fn report(
        &self,
        mut exchange: Exchange,
        outcome: &Result<Reply, ModelError>,
        listener: Listener<'_>,
    ) {
        match outcome {
            Ok(reply) => {
                let calls = reply
                    .calls
                    .iter()
                    .map(|call| format!("{} {}", call.name, call.input));
                let lines: Vec<_> = std::iter::once(reply.text.clone()).chain(calls).collect();
                lines.join("\n").trim().clone_into(&mut exchange.reply);
                exchange.tokens = reply.usage.tokens;
                (listener.event)(Event::Usage(reply.usage));
            }
            Err(error) => exchange.reply = format!("[no reply: {error}]"),
        }
        self.secrets().mask_in_place(&mut exchange.reply);
        (listener.exchange)(&exchange);
    }
}
