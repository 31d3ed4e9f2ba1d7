//! Who works and who judges, when the user has not said.

use anyhow::Result;

use crate::config::WorkerSpec;
use crate::hint::hinted;
use crate::model::{Api, Provider};

/// Programs, in the order that they are looked for, with the worker that each makes.
const AGENTS: [(&str, &str); 4] = [
    ("claude", "claude"),
    ("codex", "codex"),
    ("gemini", "acp:gemini --acp"),
    ("opencode", "acp:opencode acp"),
];

fn is_installed(program: &str) -> bool {
    which::which(program).is_ok()
}

pub fn default_worker() -> Result<String> {
    AGENTS.iter().find(|(program, _)| is_installed(program)).map(|(_, worker)| (*worker).to_owned()).ok_or_else(|| {
        hinted(
            "no worker is chosen, and none of claude, codex, gemini and opencode is on the PATH",
            "install one, or set ANTHROPIC_API_KEY or OPENAI_API_KEY and pass --worker builtin:PROVIDER:MODEL",
        )
    })
}

/// The small model of the worker's vendor. A key comes before the vendor's CLI, which is slower to ask.
pub fn default_evaluator(worker: &str, providers: &[Provider]) -> Result<String> {
    let named = |name: &str| providers.iter().find(|provider| provider.name == name);
    let preferred: &[&str] = match WorkerSpec::parse(worker) {
        Ok(WorkerSpec::Builtin { provider, model }) => {
            // A local server has only the models that its user has pulled.
            let elsewhere = |found: &Provider| {
                found.api == Api::Openai && found.name == "openai" && found.base_url.is_some()
            };
            let has_small_model = named(provider)
                .is_some_and(|found| found.default_model.is_some() && !elsewhere(found));
            return Ok(if has_small_model {
                provider.to_owned()
            } else {
                format!("{provider}:{model}")
            });
        }
        Ok(WorkerSpec::Claude) => &["anthropic", "claude"],
        Ok(WorkerSpec::Codex) => &["openai", "codex"],
        _ => &["anthropic", "openai", "claude", "codex"],
    };
    let usable = |name: &&&str| {
        named(name).map_or_else(|| is_installed(name), |provider| provider.key.is_some())
    };
    preferred.iter().find(usable).map(|name| (*name).to_owned()).ok_or_else(|| {
        hinted(
            "no evaluator is chosen, and none was found",
            "set ANTHROPIC_API_KEY or OPENAI_API_KEY, install claude or codex, or name one with --evaluator or GOALPOST_EVALUATOR; `none` lets the checks alone decide",
        )
    })
}
