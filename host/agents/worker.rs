//! The agents that do the work, behind one trait.

use anyhow::Result;
use futures::future::LocalBoxFuture;

use crate::goal::{Activity, Conversation, Denial, Event, PermissionRequest, Usage};

use crate::model::Cause;
use crate::process::Launcher;

/// Puts a request to the user. The answer is `None` when nobody is there.
pub type Approver<'a> = &'a dyn Fn(PermissionRequest) -> LocalBoxFuture<'static, Option<bool>>;

pub struct Turn<'a> {
    /// From 1.
    pub number: u32,
    pub prompt: &'a str,
    /// The conversation to go on with. With `None`, start one, and report it.
    pub conversation: Option<Conversation>,
    /// Hears what the worker says, does and spends, as it happens.
    pub report: &'a dyn Fn(Event),
    pub approver: Approver<'a>,
}

impl Turn<'_> {
    pub fn tell(&self, activity: Activity) {
        (self.report)(activity.into_event(self.number));
    }

    pub fn notice(&self, text: impl std::fmt::Display) {
        (self.report)(Event::Notice {
            text: format!("worker: {text}"),
        });
    }

    /// Counts what an agent's running `totals` have gained. A total that fell has started again from nothing.
    pub fn count(&self, conversation: &mut Conversation, totals: Usage) {
        let before = std::mem::replace(&mut conversation.reported, totals);
        if totals != before {
            let tokens = totals
                .tokens
                .checked_sub(before.tokens)
                .unwrap_or(totals.tokens);
            let cost = if totals.cost >= before.cost {
                totals.cost - before.cost
            } else {
                totals.cost
            };
            (self.report)(Event::Usage(Usage { tokens, cost }));
            (self.report)(Event::Conversation(conversation.clone()));
        }
    }

    /// Whether the user allows `request`. `way_out` names the flag that would, should nobody be there.
    pub async fn permit(&self, request: &str, way_out: &str) -> bool {
        let asking = PermissionRequest {
            id: uuid::Uuid::new_v4().simple().to_string(),
            request: request.to_owned(),
        };
        let mut answering = (self.approver)(asking.clone());
        // With nobody there the answer comes at once, and nobody is to be called.
        let answer = if let Some(answer) = futures::FutureExt::now_or_never(&mut answering) {
            answer
        } else {
            (self.report)(Event::PermissionAsked(asking));
            let allowed = answering.await;
            (self.report)(Event::PermissionAnswered { allowed });
            allowed
        };
        if answer.is_none() {
            self.denied(request, way_out);
        }
        answer.unwrap_or(false)
    }

    /// Records a request that was denied with no person having been asked.
    pub fn denied(&self, request: &str, way_out: &str) {
        let denial = Denial {
            request: request.to_owned(),
            way_out: way_out.to_owned(),
        };
        (self.report)(Event::PermissionDenied {
            turn: self.number,
            denial,
        });
    }
}

pub fn new_conversation() -> Conversation {
    Conversation {
        id: uuid::Uuid::new_v4().to_string(),
        ..Conversation::default()
    }
}

#[derive(Debug)]
pub enum Failure {
    /// Trying again cannot help.
    Fatal(anyhow::Error),
    Transient(anyhow::Error),
    /// Only a new conversation can help.
    ContextFull(anyhow::Error),
}

impl Failure {
    pub fn of(cause: Cause, error: anyhow::Error) -> Self {
        match cause {
            Cause::Login | Cause::Credit | Cause::UnknownModel => Self::Fatal(error),
            Cause::ContextFull => Self::ContextFull(error),
            _ => Self::Transient(error),
        }
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::Transient(error)
    }
}

#[async_trait::async_trait(?Send)]
pub trait Worker {
    /// The caller may drop the future at any point. It calls [`Self::stop`] after that, after a
    /// failure, and before a turn that starts a new conversation.
    async fn take_turn(&mut self, turn: &Turn<'_>) -> Result<(), Failure>;

    /// Ends whatever is running, and gives the end of its stderr. Another turn may follow.
    async fn stop(&mut self) -> String;
}

/// What every worker is given.
pub struct WorkerConfig {
    pub launcher: Launcher,
    pub auto: bool,
    /// From after `--`.
    pub arguments: Vec<String>,
    pub max_cost: Option<f64>,
}
