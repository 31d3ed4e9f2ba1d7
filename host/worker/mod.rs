//! The agents that do the work, behind one trait.

mod acp;
mod builtin;
mod claude;
mod codex;
mod command;
mod peer;
mod rpc;

use anyhow::Result;
use futures::future::LocalBoxFuture;

use crate::config::{Choices, WorkerSpec};
use crate::goal::{Activity, Asking, Conversation, Denial, Event, Limits, Usage};
use crate::hint::hinted;
use crate::model::{Cause, Provider};
use crate::process::Launcher;
use crate::store::GoalDir;

/// Puts a request to the user. The answer is `None` when nobody is there.
pub type Person<'a> = &'a dyn Fn(Asking) -> LocalBoxFuture<'static, Option<bool>>;

pub struct Turn<'a> {
    /// From 1.
    pub number: u32,
    pub prompt: &'a str,
    /// The conversation to go on with. With `None`, start one, and report it.
    pub conversation: Option<Conversation>,
    /// Hears what the worker says, does and spends, as it happens.
    pub report: &'a dyn Fn(Event),
    pub person: Person<'a>,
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
    fn count(&self, conversation: &mut Conversation, totals: Usage) {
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
        let asking = Asking {
            id: uuid::Uuid::new_v4().simple().to_string(),
            request: request.to_owned(),
        };
        let mut answering = (self.person)(asking.clone());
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

fn new_conversation() -> Conversation {
    Conversation {
        id: uuid::Uuid::new_v4().to_string(),
        ..Conversation::default()
    }
}

#[derive(Debug)]
pub enum Failure {
    /// Trying again cannot help.
    Fatal(anyhow::Error),
    Passing(anyhow::Error),
    /// Only a new conversation can help.
    ContextFull(anyhow::Error),
}

impl Failure {
    pub fn of(cause: Cause, error: anyhow::Error) -> Self {
        match cause {
            Cause::Login | Cause::Credit | Cause::UnknownModel => Self::Fatal(error),
            Cause::ContextFull => Self::ContextFull(error),
            _ => Self::Passing(error),
        }
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::Passing(error)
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
pub struct Hiring {
    pub launcher: Launcher,
    pub auto: bool,
    /// From after `--`.
    pub arguments: Vec<String>,
    pub max_cost: Option<f64>,
}

impl WorkerSpec<'_> {
    /// Refuses what could not work, before a baseline is paid for.
    pub fn ensure_fit(
        self,
        limits: &Limits,
        choices: &Choices,
        providers: &[Provider],
    ) -> Result<()> {
        let (tokens, cost) = match self {
            Self::Command(_) | Self::Acp(_) => (false, false),
            Self::Codex | Self::Builtin { .. } => (true, false),
            Self::Claude => (true, true),
        };
        let unmeasured = [
            limits
                .max_tokens
                .filter(|_| !tokens)
                .map(|_| ("tokens", "--max-tokens")),
            limits
                .max_cost
                .filter(|_| !cost)
                .map(|_| ("cost", "--max-cost")),
        ];
        if let Some((figure, flag)) = unmeasured.into_iter().flatten().next() {
            return Err(hinted(
                format!("{flag} cannot hold, because this worker does not report its {figure}"),
                format!("use --max-turns or --max-time; `{flag} 0` lifts a limit from a config"),
            ));
        }
        if self.is_sandboxed(choices) {
            crate::process::ensure_confinable()?;
        }
        match self {
            Self::Claude => crate::process::ensure_installed("claude"),
            Self::Codex => crate::process::ensure_installed("codex"),
            Self::Builtin { provider, model } => {
                builtin::ensure_fit(provider, model, choices, providers)
            }
            Self::Command(_) | Self::Acp(_) => Ok(()),
        }
    }

    /// Whether goalpost has this worker's shell sandboxed, and so must confine check commands too.
    pub fn is_sandboxed(self, choices: &Choices) -> bool {
        let asks_for = |mode: &str| {
            choices
                .agent_arguments
                .iter()
                .any(|argument| argument.contains(mode))
        };
        match self {
            Self::Builtin { .. } => choices.auto,
            Self::Codex => {
                (choices.auto || asks_for("workspace-write") || asks_for("read-only"))
                    && !asks_for("danger-full-access")
            }
            _ => false,
        }
    }

    pub fn hire(
        self,
        launcher: Launcher,
        goal: &GoalDir,
        limits: &Limits,
        choices: &Choices,
        providers: &[Provider],
    ) -> Result<Box<dyn Worker>> {
        let hiring = Hiring {
            launcher,
            auto: choices.auto,
            arguments: choices.agent_arguments.clone(),
            max_cost: limits.max_cost,
        };
        Ok(match self {
            Self::Command(script) => Box::new(command::Command::new(script, hiring)),
            Self::Claude => Box::new(claude::Claude::new(hiring)),
            Self::Codex => Box::new(codex::Codex::new(hiring)),
            Self::Acp(command) => Box::new(acp::Acp::new(command, hiring)),
            Self::Builtin { provider, model } => Box::new(builtin::Builtin::new(
                builtin::model(provider, model, providers, &hiring.launcher.secrets)?,
                choices.patience(),
                goal,
                hiring,
            )?),
        })
    }
}
