//! Asks a separate model whether the goal holds.

mod exam;
mod phrase;
mod reply;
mod request;
#[cfg(test)]
mod tests;

use std::time::Duration;

use anyhow::Result;

pub use exam::Exam;
pub use request::Evidence;

use crate::agents::AgentEvaluator;
use crate::config::Choices;
use crate::goal::{Arbiter, EvaluatorVerdict, Event};
use crate::hint::hinted;
use crate::model::{Cause, Model, ModelError, Provider, Reply, Request, with_retries};
use crate::process::Launcher;

const SYSTEM_PROMPT: &str = include_str!("system.md");
const DEFAULT_BYTES: usize = 24_000;
const DEFAULT_TIMEOUT: Duration = Duration::from_mins(2);
/// Leaves room for a model that thinks before it answers.
const MAX_REPLY_TOKENS: u32 = 8192;
/// What a goal must leave free in the request, for there to be any evidence in it.
const LEAST_EVIDENCE_BYTES: usize = 1000;

pub struct Evaluator {
    judge: Judge,
    label: String,
    bytes: usize,
    retry_period: Duration,
}

enum Judge {
    Checks,
    /// A `loop`, with the phrase that ends it.
    Phrase(Option<String>),
    Model(Box<Reader>),
}

/// A way to a model.
enum Reader {
    Api(Model),
    Agent(AgentEvaluator),
}

impl Reader {
    fn secrets(&self) -> &crate::secrets::Secrets {
        match self {
            Self::Api(model) => model.secrets(),
            Self::Agent(agent) => agent.secrets(),
        }
    }

    fn size(&self, request: &Request<'_>) -> usize {
        match self {
            Self::Api(model) => model.body(request).len(),
            Self::Agent(_) => serde_json::json!([request.system, request.prompt, request.schema])
                .to_string()
                .len(),
        }
    }

    async fn ask(&self, request: &Request<'_>) -> Result<Reply, ModelError> {
        match self {
            Self::Api(model) => model.ask(request).await,
            Self::Agent(agent) => agent.ask(request).await,
        }
    }
}

impl Evaluator {
    pub fn new(
        text: &str,
        choices: &Choices,
        providers: &[Provider],
        launcher: Launcher,
    ) -> Result<Self> {
        let timeout = choices
            .evaluator_timeout
            .filter(|timeout| !timeout.is_zero())
            .unwrap_or(DEFAULT_TIMEOUT);
        let (name, model) = text
            .split_once(':')
            .map_or((text, None), |(name, model)| (name, Some(model)));
        let (judge, label) = if name == "none" {
            (Judge::Checks, text.to_owned())
        } else if AgentEvaluator::names().contains(&name) {
            (
                Judge::Model(Box::new(Reader::Agent(AgentEvaluator::new(
                    name, model, launcher, timeout,
                )?))),
                text.to_owned(),
            )
        } else {
            let model = Model::new(
                Provider::find(providers, name, &["claude", "codex", "none"])?,
                model,
                timeout,
                &launcher.secrets,
            )?;
            let label = format!("{name}:{}", model.name());
            (Judge::Model(Box::new(Reader::Api(model))), label)
        };
        Ok(Self {
            judge,
            label,
            bytes: choices.evaluator_bytes.unwrap_or(DEFAULT_BYTES),
            retry_period: choices.retry_period(),
        })
    }

    pub fn for_loop(until_says: Option<String>) -> Self {
        let label = until_says.as_ref().map_or_else(
            || "none (a loop)".to_owned(),
            |phrase| format!("none (a loop, until \"{phrase}\")"),
        );
        Self {
            judge: Judge::Phrase(until_says),
            label,
            bytes: 0,
            retry_period: Duration::ZERO,
        }
    }

    pub fn label(&self) -> &str {
        &self.label
    }

    pub fn is_model(&self) -> bool {
        matches!(self.judge, Judge::Model(_))
    }

    pub fn is_checks(&self) -> bool {
        matches!(self.judge, Judge::Checks)
    }

    /// Who judges the turn that the worker ended with `last_reply`.
    pub fn arbiter(&self, last_reply: &str) -> Arbiter {
        match &self.judge {
            Judge::Checks => Arbiter::Checks,
            Judge::Phrase(phrase) => {
                Arbiter::Given(phrase::by_phrase(phrase.as_deref(), last_reply))
            }
            Judge::Model(_) => Arbiter::Model,
        }
    }

    /// Refuses a goal that could not be judged, before a turn is paid for.
    pub fn ensure_room(&self, evidence: &Evidence<'_>) -> Result<()> {
        let Judge::Model(model) = &self.judge else {
            return Ok(());
        };
        prompt(
            model,
            evidence,
            self.bytes.saturating_sub(LEAST_EVIDENCE_BYTES),
        )
        .map(drop)
        .map_err(|needed| {
            let message = format!(
                "the condition and the checks leave no room for evidence in a request of {} bytes",
                self.bytes
            );
            hinted(
                message,
                format!(
                    "pass --evaluator-bytes {}",
                    (needed + 8000).next_multiple_of(1000)
                ),
            )
        })
    }

    /// Asks the model. `report` hears of retries and of tokens spent.
    pub async fn judge(
        &self,
        evidence: &Evidence<'_>,
        report: impl Fn(Event),
    ) -> Result<EvaluatorVerdict> {
        let Judge::Model(model) = &self.judge else {
            anyhow::bail!("the evaluator {} is no model", self.label)
        };
        let schema = reply::schema();
        let mut text = prompt(model, evidence, self.bytes).map_err(|needed| {
            hinted(
                format!(
                    "the evaluator's request needs {needed} bytes, and may have {}",
                    self.bytes
                ),
                "raise --evaluator-bytes",
            )
        })?;
        let ask = async || {
            let reply = match model.ask(&request(&text, &schema)).await {
                Err(error) if error.cause == Cause::ContextFull => {
                    let shorter = prompt(
                        model,
                        evidence,
                        model.size(&request(&text, &schema)) * 2 / 3,
                    );
                    text = shorter.map_err(|_| ModelError::new(error.cause, &error.message))?;
                    return Err(ModelError::new(Cause::Unreadable, error.message));
                }
                other => other?,
            };
            report(Event::Usage(reply.usage));
            reply::read(&reply, model.secrets())
                .map_err(|unreadable| ModelError::new(Cause::Unreadable, unreadable.to_string()))
        };
        let notify = |text| {
            report(Event::Notice {
                text: format!("evaluator: {text}"),
            })
        };
        with_retries(self.retry_period, ask, notify)
            .await
            .map_err(|error| {
                let hint = match error.cause {
                    Cause::Timeout => {
                        "give it longer with `goalpost resume --evaluator-timeout 10m`"
                    }
                    Cause::UnknownModel | Cause::Unreadable | Cause::Rejected => {
                        "choose another with `goalpost resume --evaluator PROVIDER:MODEL`"
                    }
                    Cause::ContextFull => "send less with `goalpost resume --evaluator-bytes N`",
                    _ => "once that is mended, `goalpost resume` judges the finished turn",
                };
                hinted(
                    format!("the evaluator {} failed: {error}", self.label),
                    hint,
                )
            })
    }
}

fn request<'a>(prompt: &'a str, schema: &'a serde_json::Value) -> Request<'a> {
    Request {
        system: SYSTEM_PROMPT,
        prompt,
        schema,
        max_tokens: MAX_REPLY_TOKENS,
    }
}

fn prompt(model: &Reader, evidence: &Evidence<'_>, bytes: usize) -> Result<String, usize> {
    let schema = reply::schema();
    evidence.prompt(bytes, |prompt| model.size(&request(prompt, &schema)))
}
