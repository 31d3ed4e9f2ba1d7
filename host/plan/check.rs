//! Turns one check's config into its plan, and finds every mistake in it before a command runs.

use std::time::Duration;

use anyhow::anyhow;

use super::{Code, LoadedPlugin, Resolver, with_source_context};
use crate::checks::CheckPlan;
use crate::config::{CheckConfig, InvalidValue};
use crate::hint::hinted;
use crate::workspace::Globs;

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(30);

/// A mistake's keys start at the check's own table.
pub(super) fn resolve_check(
    resolver: &Resolver,
    code: Code,
    name: &str,
    config: &CheckConfig,
) -> Result<CheckPlan, InvalidValue> {
    let source = code.source.clone();
    let loaded = resolver
        .plugins
        .load(code)
        .map_err(|error| unusable(error, &source))?;
    resolve_loaded(&loaded, name, config)
}

fn unusable(error: anyhow::Error, source: &str) -> InvalidValue {
    InvalidValue::at(&["plugin"], with_source_context(error, "plugin", source))
}

pub(super) fn resolve_loaded(
    loaded: &LoadedPlugin,
    name: &str,
    config: &CheckConfig,
) -> Result<CheckPlan, InvalidValue> {
    let at = |key| move |error| InvalidValue::at(&[key], error);
    let unusable = |error| unusable(error, &loaded.code.source);
    let manifest = loaded.manifest().map_err(unusable)?;

    let options = serde_json::to_value(&config.with).map_err(|error| at("with")(error.into()))?;
    if let Err(complaint) = loaded
        .plugin
        .validate(&options.to_string())
        .map_err(unusable)?
    {
        // The SDKs put the option's name in backticks. Without one, the whole table is marked.
        let key = complaint.split('`').nth(1).unwrap_or_default();
        let error = anyhow!("{}: {complaint}", config.plugin);
        return Err(InvalidValue::at(&["with", key], error));
    }

    let run = if config.run.is_empty() {
        manifest.commands()
    } else {
        config.run.clone()
    };
    if run.values().any(|command| command.trim().is_empty()) {
        let hint = "an empty command always succeeds; write the one that measures the goal";
        return Err(at("run")(hinted("the command is empty", hint)));
    }
    if run.is_empty() && (manifest.needs_command() || config.reports.is_some()) {
        let message = format!("the check `{name}` has no command");
        return Err(at("run")(hinted(message, "add `run = \"...\"`")));
    }

    let reruns = manifest.needs_reruns() && !run.is_empty();
    let files = config.files.clone().unwrap_or(manifest.files);
    Globs::new(&files).map_err(at("files"))?;
    let mut reports = config.reports.clone().unwrap_or_default();
    // Every file in that folder is a report already.
    reports.retain(|glob| !glob.starts_with("$GOALPOST_OUT"));
    Globs::new(&reports).map_err(at("reports"))?;

    let timeout = config.timeout.unwrap_or(DEFAULT_TIMEOUT);
    Ok(CheckPlan {
        name: name.to_owned(),
        title: config
            .title
            .clone()
            .filter(|title| !title.trim().is_empty()),
        plugin: config.plugin.clone(),
        digest: loaded.code.digest.clone(),
        files,
        run,
        reports,
        options,
        required: config.required.unwrap_or(true),
        when: config.when,
        timeout: (!timeout.is_zero()).then_some(timeout),
        details: config.details.unwrap_or(true),
        reruns,
        pack: None,
        policy: None,
    })
}
