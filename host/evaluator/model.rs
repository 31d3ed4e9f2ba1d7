//! Sends the evidence to a model, through its API or an agent's CLI, and retries what may pass.

use std::time::Duration;

use anyhow::Result;

use super::request::Prompt;
use super::{Client, Evidence, Listener, SYSTEM_PROMPT, reply};

use crate::config::Choices;
use crate::goal::EvaluatorVerdict;
use crate::hint::hinted;
use crate::model::{Cause, ModelError, Provider, Request, Retries, RetryPolicy};
use crate::process::Launcher;
use crate::store::{Exchange, Purpose};

pub const DEFAULT_BYTES: usize = 24_000;
const DEFAULT_TIMEOUT: Duration = Duration::from_mins(2);
/// This leaves room for a model that thinks before it answers.
const MAX_REPLY_TOKENS: u32 = 8192;
/// A goal is refused if its condition and checks leave less of the request for evidence.
const MIN_EVIDENCE_BYTES: usize = 1000;

pub struct ModelEvaluator {
    client: Client,

    max_bytes: usize,
    retry_policy: RetryPolicy,
    schema: serde_json::Value,
}

impl ModelEvaluator {
    /// `name` is that of an agent or of a provider.
    pub(super) fn new(
        name: &str,
        model: Option<&str>,
        choices: &Choices,
        providers: &[Provider],
        launcher: Launcher,
    ) -> Result<Self> {
        let timeout = choices
            .evaluator_timeout
            .filter(|timeout| !timeout.is_zero());
        let timeout = timeout.unwrap_or(DEFAULT_TIMEOUT);
        Ok(Self {
            client: Client::new(name, model, timeout, providers, launcher)?,
            max_bytes: choices.evaluator_bytes.unwrap_or(DEFAULT_BYTES),
            retry_policy: choices.retry_policy(),
            schema: reply::object_schema(reply::verdict_properties()),
        })
    }

    pub fn label(&self) -> &str {
        &self.client.label
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn max_bytes(&self) -> usize {
        self.max_bytes
    }

    /// Refuses a goal whose request would have no room for evidence, before a turn is paid for.
    pub fn ensure_room(&self, evidence: &Evidence<'_>) -> Result<()> {
        let room = self.max_bytes.saturating_sub(MIN_EVIDENCE_BYTES);
        let Err(needed) = self.prompt(evidence, room) else {
            return Ok(());
        };
        Err(hinted(
            format!(
                "the condition and the checks leave no room for evidence in a request of {} bytes",
                self.max_bytes
            ),
            format!(
                "pass --evaluator-bytes {}",
                (needed + 8000).next_multiple_of(1000)
            ),
        ))
    }

    /// Returns the verdict, and the number of changed files whose diff was not shown whole.
    pub async fn evaluate(
        &self,
        evidence: &Evidence<'_>,
        listener: Listener<'_>,
    ) -> Result<(EvaluatorVerdict, usize)> {
        let mut prompt = self.prompt(evidence, self.max_bytes).map_err(|needed| {
            hinted(
                format!(
                    "the evaluator's request needs {needed} bytes, and may have {}",
                    self.max_bytes
                ),
                "raise --evaluator-bytes",
            )
        })?;
        let ask = async || {
            let outcome = self.client.ask(&self.request(&prompt.text)).await;
            let exchange = Exchange::new(
                Purpose::Evaluation,
                self.label(),
                SYSTEM_PROMPT,
                prompt.text.clone(),
            );
            self.client.report(exchange, &outcome, listener);
            let reply = match outcome {
                Err(error) if error.cause == Cause::ContextFull => {
                    let smaller = self.client.size(&self.request(&prompt.text)) * 2 / 3;
                    let Ok(shorter) = self.prompt(evidence, smaller) else {
                        return Err(error);
                    };
                    prompt = shorter;
                    // This cause is retried, and the retry sends the shorter prompt.
                    return Err(ModelError::new(Cause::Unreadable, error.message));
                }
                other => other?,
            };

            reply::read(&reply, self.client.secrets())
                .map(|verdict| (verdict, prompt.unseen))
                .map_err(|unreadable| ModelError::new(Cause::Unreadable, unreadable.to_string()))
        };
        Retries::new(self.retry_policy, "evaluator", listener.event)
            .run(ask)
            .await
            .map_err(|error| {
                if let Cause::UsageLimit { .. } = error.cause {
                    return anyhow::Error::new(error).context("the evaluator cannot go on");
                }
                let message = format!("the evaluator {} failed: {error}", self.label());
                hinted(message, hint_for(error.cause))
            })
    }

    fn request<'a>(&'a self, prompt: &'a str) -> Request<'a> {
        Request {
            system: SYSTEM_PROMPT,
            prompt,
            schema: &self.schema,
            max_tokens: MAX_REPLY_TOKENS,
        }
    }

    /// The error is the size of the smallest possible request, when that is over `max_bytes`.
    fn prompt(&self, evidence: &Evidence<'_>, max_bytes: usize) -> Result<Prompt, usize> {
        evidence.prompt(max_bytes, |prompt| self.client.size(&self.request(prompt)))
    }
}

fn hint_for(cause: Cause) -> &'static str {
    match cause {
        Cause::Timeout => "give it longer with `goalpost resume --evaluator-timeout 10m`",
        Cause::UnknownModel | Cause::Unreadable | Cause::Rejected => {
            "choose another with `goalpost resume --evaluator PROVIDER:MODEL`"
        }
        Cause::ContextFull => "send less with `goalpost resume --evaluator-bytes N`",
        _ => "once that is mended, `goalpost resume` judges the finished turn",
    }
}
