//! Asks a stronger model, which can read the files, to draft a goal's checks and to review its
//! work.

mod conversation;
mod draft;
mod exam;
mod review;
mod tools;

use std::cell::Cell;
use std::time::Duration;

use anyhow::Result;

pub use draft::{DraftRequest, Drafting, PluginOnOffer, Proposal};
pub use exam::{DraftExam, ReviewExam};
pub use review::ReviewRequest;
pub use tools::FileTools;

use self::conversation::ToolUse;
use crate::agents::main_model_of;
use crate::config::Choices;
use crate::evaluator::{Client, DEFAULT_BYTES, EvaluatorSpec, Route};
use crate::model::{Provider, RetryPolicy};
use crate::process::Launcher;

/// The longest that a draft, or one request of a review, may take with all its steps.
const MAX_TIME: Duration = Duration::from_mins(10);
const REPLY_TIMEOUT: Duration = Duration::from_mins(5);
/// The most that the first request of a conversation may hold, however large the model's context.
const MAX_REQUEST_BYTES: usize = 150_000;
const MIN_REQUEST_BYTES: usize = 12_000;

pub struct Reviewer {
    client: Client,
    /// The most that the first request of a conversation holds. Tools may add as much again.
    max_bytes: usize,
    retry_policy: RetryPolicy,
    /// This changes if the service turns out to refuse tools.
    tool_use: Cell<ToolUse>,
}

impl Reviewer {
    /// Returns `None` if `choices` ask for no reviewer. It fails if the model lacks a key or its
    /// agent is not installed, and sends no request.
    pub fn new(
        choices: &Choices,
        providers: &[Provider],
        launcher: Launcher,
    ) -> Result<Option<Self>> {
        let EvaluatorSpec::Model { name, model } =
            EvaluatorSpec::parse(&chosen(choices, providers))
        else {
            return Ok(None);
        };
        let timeout = REPLY_TIMEOUT.max(choices.evaluator_timeout.unwrap_or_default());
        let client = Client::new(&name, model.as_deref(), timeout, providers, launcher)?;
        let (tool_use, room) = match &client.route {
            Route::Agent(_) => (ToolUse::InReply, MAX_REQUEST_BYTES),
            // A local server cuts a request that is too long, and does not say so.
            Route::Api(model) if model.has_unknown_context() => (
                ToolUse::Native,
                choices.evaluator_bytes.unwrap_or(DEFAULT_BYTES),
            ),
            Route::Api(model) => (ToolUse::Native, model.context_tokens()),
        };
        Ok(Some(Self {
            client,
            max_bytes: room.clamp(MIN_REQUEST_BYTES, MAX_REQUEST_BYTES),
            retry_policy: choices.retry_policy(),
            tool_use: tool_use.into(),
        }))
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn label(&self) -> &str {
        &self.client.label
    }
}

/// The reviewer that the user named, or else their evaluator, or else the main model of the default
/// evaluator's vendor.
fn chosen(choices: &Choices, providers: &[Provider]) -> String {
    let evaluator = choices.evaluator.as_deref().unwrap_or(EvaluatorSpec::NONE);
    let main_model = || {
        let provider = providers.iter().find(|provider| provider.name == evaluator);
        provider.map_or_else(|| main_model_of(evaluator), |provider| provider.main_model)
    };
    match (
        &choices.reviewer,
        main_model().filter(|_| choices.has_default_evaluator),
    ) {
        (Some(reviewer), _) => reviewer.clone(),
        (None, Some(model)) => format!("{evaluator}:{model}"),
        (None, None) => evaluator.to_owned(),
    }
}
