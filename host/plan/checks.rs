//! Works out which checks apply, and finds every mistake in them before a command runs.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use super::plugins::Code;
use super::{Detected, Grant, Host};
use crate::checks::CheckPlan;
use crate::config::{CheckConfig, Mistake, Project, Source};
use crate::goal::{Condition, LimitChoices};
use crate::hint::{hinted, suggest};
use crate::workspace::Globs;

const DEFAULT_TIMEOUT: Duration = Duration::from_mins(30);

/// What the flags add to the workspace's own checks, and take away.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Selection {
    /// A saved goal's name.
    pub goal: Option<String>,
    pub commands: Vec<String>,
    pub waived: Vec<String>,
}

/// The checks as the config on disk gives them, not yet trusted or frozen.
pub struct Draft {
    pub selection: Selection,
    /// The waived ones too.
    pub checks: Vec<CheckPlan>,
    pub condition: Option<Condition>,
    pub limits: LimitChoices,
    /// What the workspace asks to be trusted with.
    pub grants: Vec<Grant>,
}

impl Selection {
    /// Adds a check for each command but the first `present`, and makes sure that each waiver names a check.
    pub(super) fn apply(&self, host: &Host, checks: &mut Vec<CheckPlan>, present: usize) -> Result<()> {
        for command in &self.commands[present..] {
            let mut names = ["check".to_owned()].into_iter().chain((2..).map(|number| format!("check-{number}")));
            let name = names.find(|name| checks.iter().all(|check| check.name != *name)).unwrap_or_default();
            let config = CheckConfig {
                plugin: "command".to_owned(),
                run: [(String::new(), command.clone())].into(),
                ..CheckConfig::default()
            };
            checks.push(
                resolve_check(host, &Project::default(), &name, &config)
                    .map_err(|mistake| mistake.error.context("--check"))?
                    .0,
            );
        }
        self.waived.iter().try_for_each(|name| ensure_named(checks, name))
    }
}

pub fn ensure_named(checks: &[CheckPlan], name: &str) -> Result<()> {
    if checks.iter().any(|check| check.name == name) {
        return Ok(());
    }
    Err(hinted(format!("there is no check `{name}`"), suggest(name, checks.iter().map(|check| check.name.as_str()))))
}

impl Draft {
    /// It calls plugins, so keep it off the async runtime's thread.
    pub fn resolve(host: &Host, selection: Selection) -> Result<Self> {
        let config = Project::read(&host.site.root)?;
        let mut draft = Self::empty(selection);
        match (&config, &draft.selection.goal) {
            (Some((project, source)), _) => draft.add_configured(host, project, source)?,
            (None, Some(name)) => {
                return Err(hinted(format!("there is no saved goal `{name}`"), "this workspace has no goalpost.toml"));
            }
            (None, None) => {
                let source =
                    Source::of_text("the default config", Detected::in_workspace(&host.site.root).config(false));
                draft.add_configured(host, &source.parse(|_| None)?, &source)?;
                // The workspace chose no plugin and no glob here, but its code is what the commands run.
                draft.grants.retain(|grant| !grant.runs.is_empty());
            }
        }
        draft.selection.apply(host, &mut draft.checks, 0)?;
        Ok(draft)
    }

    /// No checks at all, whatever the config says.
    pub fn empty(selection: Selection) -> Self {
        Self { selection, checks: Vec::new(), condition: None, limits: LimitChoices::default(), grants: Vec::new() }
    }

    /// What the whole config asks to be trusted with, under every saved goal.
    pub fn all_grants(host: &Host) -> Result<Vec<Grant>> {
        let goals = Project::read(&host.site.root)?.map(|(project, _)| project.goals.into_keys()).into_iter().flatten();
        let mut grants = indexmap::IndexSet::new();
        for goal in [None].into_iter().chain(goals.map(Some)) {
            grants.extend(Self::resolve(host, Selection { goal, ..Selection::default() })?.grants);
        }
        Ok(grants.into_iter().collect())
    }

    fn add_configured(&mut self, host: &Host, project: &Project, source: &Source) -> Result<()> {
        let mut tables = vec![(vec!["checks".to_owned()], &project.checks)];
        if let Some(name) = &self.selection.goal {
            let known = project.goals.keys().map(String::as_str);
            let goal = project
                .goals
                .get(name)
                .ok_or_else(|| hinted(format!("there is no saved goal `{name}`"), suggest(name, known)))?;
            let keys = ["goals", name, "checks"].map(str::to_owned);
            let condition = Condition::new(&goal.condition)
                .map_err(|error| source.locate(&keys[..2], &Mistake::at(&["condition"], error)));
            self.condition = Some(condition?);
            self.limits = goal.limits();
            tables.push((keys.to_vec(), &goal.checks));
        }
        for (keys, checks) in tables {
            for (name, config) in checks {
                let resolved = if self.checks.iter().any(|check| check.name == *name) {
                    Err(Mistake::at(
                        &[],
                        hinted(
                            format!("two checks are named `{name}`"),
                            "rename one; those under [checks] apply to every goal",
                        ),
                    ))
                } else {
                    resolve_check(host, project, name, config)
                };
                let (check, bundled) = resolved
                    .map_err(|mistake| source.locate(&[&keys[..], std::slice::from_ref(name)].concat(), &mistake))?;
                if !self.selection.waived.contains(name) {
                    self.grants.push(Grant::of(&check, bundled));
                }
                self.checks.push(check);
            }
        }
        Ok(())
    }
}

/// The check, and whether its plugin is a bundled one.
fn resolve_check(
    host: &Host,
    project: &Project,
    name: &str,
    config: &CheckConfig,
) -> Result<(CheckPlan, bool), Mistake> {
    let at = |key| move |error| Mistake::at(&[key], error);
    let source = project.plugins.get(&config.plugin).unwrap_or(&config.plugin);
    let code = Code::find(source, &host.site.root, project.plugins.keys().map(String::as_str)).map_err(at("plugin"))?;
    let bundled = code.is_bundled();
    let unusable = || format!("cannot use the plugin `{source}`");
    let loaded = host.plugins.load(code).with_context(unusable).map_err(at("plugin"))?;
    let manifest = loaded.manifest().with_context(unusable).map_err(at("plugin"))?;

    let options = serde_json::to_value(&config.with).map_err(|error| at("with")(error.into()))?;
    if let Err(complaint) = loaded.plugin.validate(&options.to_string()).with_context(unusable).map_err(at("plugin"))? {
        let key = complaint.split('`').nth(1).unwrap_or_default();
        return Err(Mistake::at(&["with", key], anyhow!("{}: {complaint}", config.plugin)));
    }
    let run = if config.run.is_empty() { manifest.commands() } else { config.run.clone() };
    if run.values().any(|command| command.trim().is_empty()) {
        return Err(at("run")(hinted(
            "the command is empty",
            "an empty command always succeeds; write the one that measures the goal",
        )));
    } else if run.is_empty() && (manifest.needs_command() || config.reports.is_some()) {
        return Err(at("run")(hinted(format!("the check `{name}` has no command"), "add `run = \"...\"`")));
    }
    let files = config.files.clone().unwrap_or(manifest.files);
    Globs::new(&files).map_err(at("files"))?;
    // Everything in that folder counts already.
    let reports: Vec<String> =
        config.reports.iter().flatten().filter(|glob| !glob.starts_with("$GOALPOST_OUT")).cloned().collect();
    Globs::new(&reports).map_err(at("reports"))?;

    let check = CheckPlan {
        name: name.to_owned(),
        plugin: config.plugin.clone(),
        digest: loaded.code.digest.clone(),
        files,
        run,
        reports,
        options,
        required: config.required.unwrap_or(true),
        when: config.when,
        timeout: Some(config.timeout.unwrap_or(DEFAULT_TIMEOUT)).filter(|timeout| !timeout.is_zero()),
        details: config.details.unwrap_or(true),
    };
    Ok((check, bundled))
}
