//! Who works and who judges, when the user has not said.

use anyhow::Result;

use super::spec::Kind;
use crate::config::{Choices, Environment};
use crate::goal::Limits;
use crate::hint::hinted;
use crate::model::{Api, Provider};
use crate::process::program_output;
use crate::text::terminal::short;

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
    let preferred: &[&str] = match Kind::parse(worker) {
        Ok(Kind::Builtin { provider, model }) => {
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
        Ok(Kind::Claude) => &["anthropic", "claude"],
        Ok(Kind::Codex) => &["openai", "codex"],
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

/// For `doctor`: tries the worker without starting a turn, and says what it found.
pub fn diagnose_worker(
    worker: &str,
    choices: &Choices,
    providers: &[Provider],
    environment: &Environment,
) -> Result<String> {
    let spec = Kind::parse(worker)?;
    spec.ensure_fit(&Limits::default(), choices, providers)?;
    let has_key = |names: &[&str]| names.iter().any(|name| environment.get(name).is_some());
    let (program, login, has_key) = match spec {
        Kind::Claude => (
            "claude",
            ["auth", "status"],
            has_key(&["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"]),
        ),
        Kind::Codex => (
            "codex",
            ["login", "status"],
            has_key(&["CODEX_API_KEY", "OPENAI_API_KEY"]),
        ),
        Kind::Acp(command) => {
            let program = shlex::split(command)
                .and_then(|words| words.into_iter().next())
                .unwrap_or_default();
            return crate::process::ensure_installed(&program)
                .map(|()| format!("{worker} is installed; its login was not tried"));
        }
        Kind::Builtin { .. } | Kind::Command(_) => {
            return Ok(format!("{} is set up; it was not run", short(worker, 100)));
        }
    };
    let version = program_output(program, &["--version"])?;
    if !has_key {
        program_output(program, &login).map_err(|_| {
            hinted(
                format!("{version} is not logged in"),
                format!("run `{program}`, and log in"),
            )
        })?;
    }
    Ok(format!(
        "{version}, {}",
        if has_key { "with a key" } else { "logged in" }
    ))
}

/// The variables in which agents look for a key, besides those of the providers.
pub fn key_variables() -> Vec<&'static str> {
    vec![
        "ANTHROPIC_AUTH_TOKEN",
        "CLAUDE_CODE_OAUTH_TOKEN",
        "CODEX_API_KEY",
        "GEMINI_API_KEY",
        "OPENROUTER_API_KEY",
    ]
}
