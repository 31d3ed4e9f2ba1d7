//! The values of `--worker`.

use anyhow::Result;

use super::{Worker, WorkerConfig, acp, builtin, claude, codex, command};
use crate::config::Choices;
use crate::goal::Limits;
use crate::hint::hinted;
use crate::model::Provider;
use crate::process::Launcher;
use crate::store::GoalDir;

/// A worker as the user named it.
#[derive(Clone)]
pub struct WorkerSpec(String);

impl WorkerSpec {
    pub fn parse(text: &str) -> Result<Self> {
        Kind::parse(text)?;
        Ok(Self(text.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn kind(&self) -> Kind<'_> {
        Kind::parse(&self.0).expect("it was parsed before")
    }

    pub fn ensure_usable(
        &self,
        limits: &Limits,
        choices: &Choices,
        providers: &[Provider],
    ) -> Result<()> {
        self.kind().ensure_fit(limits, choices, providers)
    }

    pub fn is_sandboxed(&self, choices: &Choices) -> bool {
        self.kind().is_sandboxed(choices)
    }

    pub fn reports_tool_calls(&self) -> bool {
        !matches!(self.kind(), Kind::Command(_))
    }

    pub fn start(
        &self,
        launcher: Launcher,
        goal: &GoalDir,
        limits: &Limits,
        choices: &Choices,
        providers: &[Provider],
    ) -> Result<Box<dyn Worker>> {
        self.kind()
            .start(launcher, goal, limits, choices, providers)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind<'a> {
    Claude,
    Codex,
    Acp(&'a str),
    Builtin { provider: &'a str, model: &'a str },
    Command(&'a str),
}

impl<'a> Kind<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let spec = match text
            .split_once(':')
            .filter(|(_, rest)| !rest.trim().is_empty())
        {
            None if text == "claude" => Some(Self::Claude),
            None if text == "codex" => Some(Self::Codex),
            Some(("acp", command)) => Some(Self::Acp(command)),
            Some(("cmd", command)) => Some(Self::Command(command)),
            Some(("builtin", rest)) => rest
                .split_once(':')
                .filter(|(_, model)| !model.is_empty())
                .map(|(provider, model)| Self::Builtin { provider, model }),
            _ => None,
        };
        let forms = "write claude, codex, acp:COMMAND, builtin:PROVIDER:MODEL or cmd:SHELL-COMMAND; an agent's own flags go after `--`";
        spec.ok_or_else(|| hinted(format!("`{text}` is not a worker"), forms))
    }
}

impl Kind<'_> {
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

    pub fn start(
        self,
        launcher: Launcher,
        goal: &GoalDir,
        limits: &Limits,
        choices: &Choices,
        providers: &[Provider],
    ) -> Result<Box<dyn Worker>> {
        let config = WorkerConfig {
            launcher,
            auto: choices.auto,
            arguments: choices.agent_arguments.clone(),
            max_cost: limits.max_cost,
        };
        Ok(match self {
            Self::Command(script) => Box::new(command::Command::new(script, config)),
            Self::Claude => Box::new(claude::Claude::new(config)),
            Self::Codex => Box::new(codex::Codex::new(config)),
            Self::Acp(command) => Box::new(acp::Acp::new(command, config)),
            Self::Builtin { provider, model } => Box::new(builtin::Builtin::new(
                builtin::model(provider, model, providers, &config.launcher.secrets)?,
                choices.retry_period(),
                goal,
                config,
            )?),
        })
    }
}
