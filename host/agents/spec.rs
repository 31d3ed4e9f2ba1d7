//! Parses a value of `--worker`, and starts the worker that it names.

use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;

use super::AGENTS;
use super::agent::{StartContext, WorkerKind, join_list};
use super::worker::{Failure, Turn, Worker, WorkerConfig};
use crate::config::Choices;
use crate::goal::Limits;
use crate::hint::hinted;
use crate::model::Provider;
use crate::process::Launcher;
use crate::store::GoalDir;

/// A worker as the user named it.
#[derive(Clone)]
pub struct WorkerSpec {
    text: String,
    kind: Arc<dyn WorkerKind>,
}

impl WorkerSpec {
    pub fn parse(text: &str) -> Result<Self> {
        let syntaxes = || AGENTS.iter().filter_map(|agent| agent.worker.as_ref());
        let Some(kind) = syntaxes().find_map(|syntax| (syntax.parse)(text)) else {
            let usages: Vec<&str> = syntaxes().map(|syntax| syntax.usage).collect();
            let usages = join_list(&usages, "or");
            return Err(hinted(
                format!("`{text}` is not a worker"),
                format!("write {usages}; an agent's own flags go after `--`"),
            ));
        };
        Ok(Self {
            text: text.to_owned(),
            kind,
        })
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub(super) fn kind(&self) -> &dyn WorkerKind {
        &*self.kind
    }

    /// Fails if the goal could not run with this worker. Call it before the costly baseline.
    pub fn ensure_usable(
        &self,
        limits: &Limits,
        choices: &Choices,
        providers: &[Provider],
    ) -> Result<()> {
        let reports = self.kind.reports();
        if limits.max_tokens.is_some() && !reports.tokens {
            return Err(unenforceable_limit("--max-tokens", "tokens"));
        }
        if limits.max_cost.is_some() && !reports.cost {
            return Err(unenforceable_limit("--max-cost", "cost"));
        }
        if self.is_sandboxed(choices) {
            crate::process::ensure_confinable()?;
        }
        self.kind.ensure_usable(choices, providers)
    }

    /// Whether the worker's shell runs in a sandbox. If so, check commands must be confined too,
    /// because they run code that the worker wrote.
    pub fn is_sandboxed(&self, choices: &Choices) -> bool {
        self.kind.is_sandboxed(choices)
    }

    pub fn reports_tool_calls(&self) -> bool {
        self.kind.reports().tool_calls
    }

    pub fn start(
        &self,
        launcher: Launcher,
        goal: &GoalDir,
        choices: &Choices,
        providers: &[Provider],
    ) -> Result<Box<dyn Worker>> {
        let config = WorkerConfig {
            launcher,
            auto: choices.auto,
            arguments: choices.agent_arguments.clone(),
        };
        let context = StartContext {
            goal,
            choices,
            providers,
        };
        let worker = self.kind.start(config, &context)?;
        Ok(Box::new(LoggedWorker(worker)))
    }
}

fn unenforceable_limit(flag: &str, figure: &str) -> anyhow::Error {
    hinted(
        format!("{flag} cannot hold, because this worker does not report its {figure}"),
        format!("use --max-turns or --max-time; `{flag} 0` lifts a limit from a config"),
    )
}

/// Logs the start, the duration and the failure of each turn of the worker inside it.
struct LoggedWorker(Box<dyn Worker>);

#[async_trait::async_trait(?Send)]
impl Worker for LoggedWorker {
    async fn take_turn(&mut self, turn: &Turn<'_>) -> Result<(), Failure> {
        tracing::debug!(turn = turn.number, "worker turn started");
        let started = Instant::now();
        let result = self.0.take_turn(turn).await;
        tracing::debug!(
            turn = turn.number,
            elapsed_ms = started.elapsed().as_millis(),
            error = result
                .as_ref()
                .err()
                .map(|failure| format!("{:#}", failure.error())),
            "worker turn ended"
        );
        result
    }

    async fn stop(&mut self) -> String {
        self.0.stop().await
    }

    async fn pause(&mut self) {
        self.0.pause().await;
    }
}

#[cfg(test)]
mod tests {
    use super::WorkerSpec;
    use crate::hint::hint_of;

    #[test]
    fn accepts_each_form_and_lists_them_otherwise() {
        for text in ["claude", "codex", "acp:a b", "builtin:p:m:tag", "cmd:a:b"] {
            assert!(WorkerSpec::parse(text).is_ok(), "{text}");
        }
        for text in [
            "",
            "gemini",
            "claude:",
            "codex:x",
            "acp: ",
            "builtin:p",
            "builtin:p:",
            "cmd",
        ] {
            let error = WorkerSpec::parse(text).err().expect(text);
            assert_eq!(
                hint_of(&error).unwrap(),
                "write claude, codex, acp:COMMAND, builtin:PROVIDER:MODEL or cmd:SHELL-COMMAND; \
                 an agent's own flags go after `--`"
            );
        }
    }
}
