//! Asks a separate model whether the goal holds.

mod client;
mod exam;
mod fold;
mod model;
mod reply;
mod request;
#[cfg(test)]
mod tests;

use anyhow::Result;

pub use client::{Client, Listener, Route};
pub use exam::Exam;
pub use fold::{FoldedFile, fold, quoted_path};
pub use model::{DEFAULT_BYTES, ModelEvaluator};
pub use reply::{object_schema, read as read_reply, unfenced, verdict_properties};
pub use request::Evidence;

use crate::config::Choices;
use crate::goal::{VerdictSource, by_phrase};
use crate::model::Provider;
use crate::process::Launcher;

const SYSTEM_PROMPT: &str = include_str!("system.md");

/// A value of `--evaluator`.
#[derive(Clone, PartialEq)]
pub enum EvaluatorSpec {
    /// The checks alone decide.
    None,
    /// `name` is that of an agent or of a provider.
    Model { name: String, model: Option<String> },
}

impl EvaluatorSpec {
    pub const NONE: &str = "none";

    pub fn parse(text: &str) -> Self {
        // Only the first colon divides, since a model's own name may have one, as Ollama's do.
        let (name, model) = match text.split_once(':') {
            Some((name, model)) => (name, Some(model.to_owned())),
            None => (text, None),
        };
        if name == Self::NONE {
            return Self::None;
        }
        Self::Model {
            name: name.to_owned(),
            model,
        }
    }
}

/// What says whether the condition holds.
pub enum Evaluator {
    Model(Box<ModelEvaluator>),
    /// The required checks are the condition.
    Checks,
    /// A `loop` ends when the worker says this phrase. Without one, only a limit ends it.
    Phrase(Option<String>),
}

impl Evaluator {
    /// It fails if the model lacks a key or its agent is not installed, and sends no request.
    pub fn new(
        spec: &EvaluatorSpec,
        choices: &Choices,
        providers: &[Provider],
        launcher: Launcher,
    ) -> Result<Self> {
        let EvaluatorSpec::Model { name, model } = spec else {
            return Ok(Self::Checks);
        };
        let evaluator = ModelEvaluator::new(name, model.as_deref(), choices, providers, launcher)?;
        Ok(Self::Model(Box::new(evaluator)))
    }

    /// How the journal and the views name it.
    pub fn label(&self) -> String {
        match self {
            Self::Model(model) => model.label().to_owned(),
            Self::Checks => EvaluatorSpec::NONE.to_owned(),
            Self::Phrase(None) => "none (a loop)".to_owned(),
            Self::Phrase(Some(phrase)) => format!("none (a loop, until \"{phrase}\")"),
        }
    }

    pub fn model(&self) -> Option<&ModelEvaluator> {
        match self {
            Self::Model(model) => Some(model),
            Self::Checks | Self::Phrase(_) => None,
        }
    }

    /// Where the verdict comes from, for a turn that the worker ended with `last_reply`.
    pub fn verdict_source(&self, last_reply: &str) -> VerdictSource {
        match self {
            Self::Model(_) => VerdictSource::Model,
            Self::Checks => VerdictSource::Checks,
            Self::Phrase(phrase) => VerdictSource::Given(by_phrase(phrase.as_deref(), last_reply)),
        }
    }
}
