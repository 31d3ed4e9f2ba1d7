//! Asks a separate model whether the goal holds.

mod reply;
mod request;
#[cfg(test)]
mod tests;

use std::time::Duration;

use anyhow::Result;

pub use request::Evidence;

use crate::config::{Choices, EvaluatorSpec};
use crate::goal::{CheckResult, Event, Judgement, Part, Status, Usage, Verdict};
use crate::hint::{hinted, suggest};
use crate::model::{Cause, Model, ModelError, Provider, Request, with_retries};

const SYSTEM_PROMPT: &str = include_str!("system.md");
const DEFAULT_BYTES: usize = 24_000;
const DEFAULT_TIMEOUT: Duration = Duration::from_mins(2);
/// Leaves room for a model that thinks before it answers.
const MAX_REPLY_TOKENS: u32 = 8192;
/// What a goal must leave free in the request, for there to be any evidence in it.
const LEAST_EVIDENCE_BYTES: usize = 1000;

pub struct Evaluator {
    /// `None` when the checks alone decide.
    model: Option<Model>,
    label: String,
    bytes: usize,
    patience: Duration,
}

impl Evaluator {
    pub fn new(text: &str, choices: &Choices, providers: &[Provider]) -> Result<Self> {
        let (model, label) = match EvaluatorSpec::parse(text) {
            EvaluatorSpec::Checks => (None, text.to_owned()),
            EvaluatorSpec::Model { provider, model } => {
                let names = providers.iter().map(|known| known.name.as_str()).chain(["none"]);
                let found = providers.iter().find(|known| known.name == provider);
                let found = found
                    .ok_or_else(|| hinted(format!("`{provider}` is not an evaluator"), suggest(provider, names)))?;
                let timeout = choices.evaluator_timeout.filter(|timeout| !timeout.is_zero()).unwrap_or(DEFAULT_TIMEOUT);
                let model = Model::new(found, model, timeout)?;
                let label = format!("{provider}:{}", model.name());
                (Some(model), label)
            }
        };
        Ok(Self { model, label, bytes: choices.evaluator_bytes.unwrap_or(DEFAULT_BYTES), patience: choices.patience() })
    }

    pub fn label(&self) -> &str {
        &self.label
    }

    pub fn is_model(&self) -> bool {
        self.model.is_some()
    }

    /// Refuses a goal that could not be judged, before a turn is paid for.
    pub fn ensure_room(&self, evidence: &Evidence<'_>) -> Result<()> {
        let Some(model) = &self.model else { return Ok(()) };
        prompt(model, evidence, self.bytes.saturating_sub(LEAST_EVIDENCE_BYTES)).map(drop).map_err(|needed| {
            let message =
                format!("the condition and the checks leave no room for evidence in a request of {} bytes", self.bytes);
            hinted(message, format!("pass --evaluator-bytes {}", (needed + 8000).next_multiple_of(1000)))
        })
    }

    /// `report` hears of retries and of tokens spent.
    pub async fn judge(&self, evidence: &Evidence<'_>, report: impl Fn(Event)) -> Result<Judgement> {
        let Some(model) = &self.model else { return Ok(by_checks_alone(&evidence.progress.checks)) };
        let schema = reply::schema();
        let mut text = prompt(model, evidence, self.bytes).map_err(|needed| {
            hinted(
                format!("the evaluator's request needs {needed} bytes, and may have {}", self.bytes),
                "raise --evaluator-bytes",
            )
        })?;
        let ask = async || {
            let reply = match model.ask(&request(&text, &schema)).await {
                Err(error) if error.cause == Cause::ContextFull => {
                    let shorter = prompt(model, evidence, model.body(&request(&text, &schema)).len() * 2 / 3);
                    text = shorter.map_err(|_| ModelError::new(error.cause, &error.message))?;
                    return Err(ModelError::new(Cause::Unreadable, error.message));
                }
                other => other?,
            };
            report(Event::Usage(Usage::tokens(reply.tokens)));
            reply::read(&reply).map_err(|unreadable| ModelError::new(Cause::Unreadable, unreadable.to_string()))
        };
        let notify = |text| report(Event::Notice { text: format!("evaluator: {text}") });
        with_retries(self.patience, ask, notify).await.map_err(|error| {
            let hint = match error.cause {
                Cause::Timeout => "give it longer with `goalpost resume --evaluator-timeout 10m`",
                Cause::UnknownModel | Cause::Unreadable | Cause::Rejected => {
                    "choose another with `goalpost resume --evaluator PROVIDER:MODEL`"
                }
                Cause::ContextFull => "send less with `goalpost resume --evaluator-bytes N`",
                _ => "once that is mended, `goalpost resume` judges the finished turn",
            };
            hinted(format!("the evaluator {} failed: {error}", self.label), hint)
        })
    }
}

fn request<'a>(prompt: &'a str, schema: &'a serde_json::Value) -> Request<'a> {
    Request { system: SYSTEM_PROMPT, prompt, schema, max_tokens: MAX_REPLY_TOKENS }
}

fn prompt(model: &Model, evidence: &Evidence<'_>, bytes: usize) -> Result<String, usize> {
    let schema = reply::schema();
    evidence.prompt(bytes, |prompt| model.body(&request(prompt, &schema)).len())
}

/// Like a model, it leaves pending and final checks to the rules.
fn by_checks_alone(checks: &[CheckResult]) -> Judgement {
    let part = |check: &CheckResult| Part {
        requirement: check.name.clone(),
        evidence: check.summary.clone(),
        met: !matches!(check.status, Status::Fail | Status::Error),
    };
    let parts: Vec<Part> = checks.iter().filter(|check| check.required).map(part).collect();
    let unmet: Vec<&str> = parts.iter().filter(|part| !part.met).map(|part| part.requirement.as_str()).collect();
    let (verdict, reason) = match unmet.as_slice() {
        [] => (Verdict::Met, "Every required check passes.".to_owned()),
        names => (Verdict::NotMet, format!("These required checks do not pass: {}.", names.join(", "))),
    };
    Judgement { parts, reason, verdict }
}
