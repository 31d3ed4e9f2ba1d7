//! The interface between the engine and an agent that does the work.

use anyhow::{Result, anyhow};
use futures::FutureExt;
use futures::future::LocalBoxFuture;

use crate::goal::{Activity, Conversation, Denial, Event, PermissionRequest, Usage};
use crate::hint::hinted;
use crate::model::Cause;
use crate::process::Launcher;

#[async_trait::async_trait(?Send)]
pub trait Worker {
    /// Runs one turn. The caller may drop the future at any point. It calls [`Self::stop`] after
    /// that, after a failure, and before a turn that starts a new conversation.
    async fn take_turn(&mut self, turn: &Turn<'_>) -> Result<(), Failure>;

    /// Ends whatever is running, and returns the end of its stderr. Another turn may follow.
    async fn stop(&mut self) -> String;

    /// Prepares for a wait, after which the turn is tried again in the same conversation.
    async fn pause(&mut self) {
        self.stop().await;
    }
}

/// The settings that every worker is given.
pub struct WorkerConfig {
    pub launcher: Launcher,
    /// Whether `--auto` was given.
    pub auto: bool,
    /// The arguments after `--`, which are passed on to the agent.
    pub arguments: Vec<String>,
}

/// Asks the user for permission. The answer is `None` if there is no user to ask.
pub type Approver<'a> = &'a dyn Fn(PermissionRequest) -> LocalBoxFuture<'static, Option<bool>>;

pub struct Turn<'a> {
    /// The first turn has the number 1.
    pub number: u32,
    pub prompt: &'a str,
    /// The conversation to continue. With `None`, the worker starts one and reports it.
    pub conversation: Option<Conversation>,
    /// What is left of `--max-cost`, in dollars.
    pub cost_left: Option<f64>,
    /// Receives the worker's messages, tool calls and usage as they happen.
    pub report: &'a dyn Fn(Event),
    pub approver: Approver<'a>,
}

impl Turn<'_> {
    pub(super) fn report_activity(&self, activity: Activity) {
        (self.report)(activity.into_event(self.number));
    }

    pub(super) fn report_usage(&self, usage: Usage) {
        (self.report)(Event::Usage(usage));
    }

    pub(super) fn report_conversation(&self, conversation: &Conversation) {
        (self.report)(Event::Conversation(conversation.clone()));
    }

    pub(super) fn notice(&self, text: impl std::fmt::Display) {
        (self.report)(Event::Notice {
            text: format!("worker: {text}"),
        });
    }

    /// Reports how much an agent's running `totals` have grown, and keeps them in `conversation`.
    /// A total that has fallen was reset by the agent, so all of it is new.
    pub(super) fn report_totals(&self, conversation: &mut Conversation, totals: Usage) {
        let before = conversation.reported;
        if totals == before {
            return;
        }
        conversation.reported = totals;
        self.report_usage(Usage {
            tokens: totals
                .tokens
                .checked_sub(before.tokens)
                .unwrap_or(totals.tokens),
            cost: added_cost(before.cost, totals.cost),
        });
        self.report_conversation(conversation);
    }

    /// Asks the user to allow `request`. If there is no user, the request is denied and reported
    /// with `remedy`, which says how to allow it.
    pub(super) async fn ask_permission(&self, request: &str, remedy: &str) -> bool {
        let permission = PermissionRequest {
            id: uuid::Uuid::new_v4().simple().to_string(),
            request: request.to_owned(),
        };
        let mut pending = (self.approver)(permission.clone());
        // Without a user the answer is ready at once, and no event must announce a question.
        let immediate = (&mut pending).now_or_never();
        let answer = if let Some(answer) = immediate {
            answer
        } else {
            (self.report)(Event::PermissionAsked(permission));
            let allowed = pending.await;
            (self.report)(Event::PermissionAnswered { allowed });
            allowed
        };
        if answer.is_none() {
            self.report_denial(request, remedy);
        }
        answer.unwrap_or(false)
    }

    /// Reports a request that was denied without the user being asked.
    pub(super) fn report_denial(&self, request: &str, remedy: &str) {
        let denial = Denial {
            request: request.to_owned(),
            remedy: remedy.to_owned(),
        };
        (self.report)(Event::PermissionDenied {
            turn: self.number,
            denial,
        });
    }
}

/// The growth of a running total of cost. A total that has fallen was reset, so all of it is new.
pub fn added_cost(before: f64, total: f64) -> f64 {
    if total >= before {
        total - before
    } else {
        total
    }
}

pub fn conversation_with_id(id: String) -> Conversation {
    Conversation {
        id,
        ..Conversation::default()
    }
}

pub fn new_conversation() -> Conversation {
    conversation_with_id(uuid::Uuid::new_v4().to_string())
}

/// Why a turn failed, classified by what the engine should do next.
#[derive(Debug)]
pub enum Failure {
    /// Trying again cannot help.
    Fatal(anyhow::Error),
    /// Trying again may help.
    Transient(anyhow::Error),
    /// Its model service is down or has reached a limit. Waiting may help, and a new conversation
    /// cannot.
    Service(Cause, anyhow::Error),
    /// Only a new conversation can help.
    ContextFull(anyhow::Error),
}

impl Failure {
    pub(super) fn from_cause(cause: Cause, error: anyhow::Error) -> Self {
        match cause {
            Cause::Login | Cause::Credit | Cause::UnknownModel => Self::Fatal(error),
            Cause::ContextFull => Self::ContextFull(error),
            Cause::Outage { .. } | Cause::RateLimit { .. } | Cause::UsageLimit { .. } => {
                Self::Service(cause, error)
            }
            _ => Self::Transient(error),
        }
    }

    pub(super) fn error(&self) -> &anyhow::Error {
        match self {
            Self::Fatal(error)
            | Self::Transient(error)
            | Self::Service(_, error)
            | Self::ContextFull(error) => error,
        }
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::Transient(error)
    }
}

/// The words that differ between agents in the messages for a failed model request.
pub struct FailureWording {
    /// The agent as the subject of a sentence, such as "it".
    pub subject: &'static str,
    /// The possessive form of `subject`, such as "its".
    pub possessive: &'static str,
    pub login_hint: &'static str,
    pub model_hint: &'static str,
}

impl FailureWording {
    /// Builds the failure for the agent's own error `message`, with a hint if the user must act.
    pub fn failure(&self, cause: Cause, message: &str) -> Failure {
        let error = match cause {
            Cause::Login => hinted(
                format!("{} login was refused ({message})", self.possessive),
                self.login_hint,
            ),
            Cause::Credit => hinted(
                format!("{} has no credit left ({message})", self.subject),
                "add credit, then `goalpost resume`",
            ),
            Cause::UnknownModel => hinted(message, self.model_hint),
            _ => anyhow!("{message}"),
        };
        Failure::from_cause(cause, error)
    }
}
