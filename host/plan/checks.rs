//! Works out which checks apply, and finds every mistake in them before a command runs.

use std::time::Duration;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use super::layers::{Layer, Layers, unusable};
use super::{Code, Grant, Host, Sources};
use crate::checks::CheckPlan;
use crate::config::{CheckConfig, Mistake};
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
    #[serde(default)]
    pub policies: Vec<String>,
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
    /// Adds a check for each command but the first `present`, and makes sure that each waiver may be given.
    pub(super) fn apply(
        &self,
        host: &Host,
        checks: &mut Vec<CheckPlan>,
        present: usize,
    ) -> Result<()> {
        for command in &self.commands[present..] {
            let mut names = ["check".to_owned()]
                .into_iter()
                .chain((2..).map(|number| format!("check-{number}")));
            let name = names
                .find(|name| checks.iter().all(|check| check.name != *name))
                .unwrap_or_default();
            let config = CheckConfig {
                plugin: "command".to_owned(),
                run: [(String::new(), command.clone())].into(),
                ..CheckConfig::default()
            };
            let code = Code::bundled(&config.plugin).expect("it is bundled");
            checks.push(
                resolve_check(host, code, &name, &config)
                    .map_err(|mistake| mistake.error.context("--check"))?,
            );
        }
        for name in &self.waived {
            ensure_named(checks, name)?;
            if let Some(policy) = checks
                .iter()
                .find(|check| check.name == *name)
                .and_then(|check| check.policy.as_ref())
            {
                return Err(hinted(
                    format!("`{name}` cannot be waived: it belongs to the policy {policy}"),
                    "ask whoever owns that policy",
                ));
            }
        }
        Ok(())
    }
}

pub fn ensure_named(checks: &[CheckPlan], name: &str) -> Result<()> {
    if checks.iter().any(|check| check.name == name) {
        return Ok(());
    }
    Err(hinted(
        format!("there is no check `{name}`"),
        suggest(name, checks.iter().map(|check| check.name.as_str())),
    ))
}

impl Draft {
    /// It downloads what is missing and calls plugins, so keep it off the async runtime's thread.
    pub fn resolve(host: &Host, selection: Selection) -> Result<Self> {
        let mut sources = Sources::new(host, &host.location.root)?;
        let layers = Layers::of_workspace(&mut sources, &selection.policies)?;
        let draft = Self::of_layers(&mut sources, &layers, selection)?;
        sources.save()?;
        Ok(draft)
    }

    /// No checks at all, whatever the config says.
    pub fn empty(selection: Selection) -> Self {
        Self {
            selection,
            checks: Vec::new(),
            condition: None,
            limits: LimitChoices::default(),
            grants: Vec::new(),
        }
    }

    /// Looks up every plugin, and resolves every saved goal. Gives all that needs trust.
    pub fn survey(sources: &mut Sources<'_>, layers: &Layers) -> Result<Vec<Grant>> {
        let mut grants = indexmap::IndexSet::new();
        let goals = layers
            .all
            .iter()
            .flat_map(|layer| layer.config.goals.keys().cloned());
        for goal in [None].into_iter().chain(goals.map(Some)) {
            grants.extend(
                Self::of_layers(
                    sources,
                    layers,
                    Selection {
                        goal,
                        ..Selection::default()
                    },
                )?
                .grants,
            );
        }
        for (place, layer) in layers.all.iter().enumerate() {
            for name in layer.config.plugins.keys() {
                layers
                    .find_plugin(sources, place, name)
                    .map_err(|error| layer.locate(&["plugins", name], error))?;
            }
        }
        Ok(grants.into_iter().collect())
    }

    fn of_layers(sources: &mut Sources<'_>, layers: &Layers, selection: Selection) -> Result<Self> {
        let mut draft = Self::empty(selection);
        let goal = draft
            .selection
            .goal
            .clone()
            .map(|name| draft.take_goal(layers, &name).map(|place| (name, place)))
            .transpose()?;
        // The layer of each check so far.
        let mut givers: Vec<&Layer> = Vec::new();
        for (place, layer) in layers
            .all
            .iter()
            .enumerate()
            .filter(|(_, layer)| !layer.is_overruled)
        {
            let mut tables = vec![(vec!["checks"], &layer.config.checks)];
            let own_goal = goal.as_ref().filter(|(_, giver)| *giver == place);
            tables.extend(own_goal.map(|(name, _)| {
                (
                    vec!["goals", name, "checks"],
                    &layer.config.goals[name].checks,
                )
            }));
            for (keys, name, config) in tables.iter().flat_map(|(keys, checks)| {
                checks
                    .iter()
                    .map(move |(name, config)| (keys, name, config))
            }) {
                let resolved = match draft.checks.iter().position(|check| check.name == *name) {
                    Some(_) if layer.is_default => continue,
                    // Both may have it from `goalpost init`.
                    Some(earlier) if givers[earlier].repeats(layer, name, config) => continue,
                    Some(earlier) => Err(Mistake::at(
                        &[],
                        clash("check", name, givers[earlier], layer),
                    )),
                    None => (layers
                        .find_plugin(sources, place, &config.plugin)
                        .map_err(|error| Mistake::at(&["plugin"], error)))
                    .and_then(|code| {
                        Ok((
                            code.is_bundled(),
                            resolve_check(sources.host, code, name, config)?,
                        ))
                    }),
                };
                let (is_bundled, check) = resolved.map_err(|Mistake { keys: inner, error }| {
                    let inner = [name].into_iter().chain(&inner).map(String::as_str);
                    layer.locate(
                        &keys.iter().copied().chain(inner).collect::<Vec<_>>(),
                        error,
                    )
                })?;
                draft.add(sources.host, layer, check, is_bundled);
                givers.push(layer);
            }
        }
        draft.selection.apply(sources.host, &mut draft.checks, 0)?;
        Ok(draft)
    }

    /// Gives the place of the layer that saves it.
    fn take_goal(&mut self, layers: &Layers, name: &str) -> Result<usize> {
        let mut givers = layers
            .all
            .iter()
            .enumerate()
            .filter(|(_, layer)| !layer.is_overruled && layer.config.goals.contains_key(name));
        let Some((place, layer)) = givers.next() else {
            let known: Vec<&str> = layers
                .all
                .iter()
                .flat_map(|layer| layer.config.goals.keys())
                .map(String::as_str)
                .collect();
            let has_no_config = known.is_empty() && layers.all.iter().any(|layer| layer.is_default);
            let hint = if has_no_config {
                "this workspace has no goalpost.toml".to_owned()
            } else {
                suggest(name, known)
            };
            return Err(hinted(format!("there is no saved goal `{name}`"), hint));
        };
        if let Some((_, second)) = givers.next() {
            return Err(second.locate(&["goals", name], clash("goal", name, layer, second)));
        }
        let goal = &layer.config.goals[name];
        self.condition = Some(
            Condition::new(&goal.condition)
                .map_err(|error| layer.locate(&["goals", name, "condition"], error))?,
        );
        self.limits = goal.limits();
        Ok(place)
    }

    fn add(&mut self, host: &Host, layer: &Layer, mut check: CheckPlan, is_bundled: bool) {
        let (policy, has_commands) = (layer.scope.policy.as_ref(), !check.run.is_empty());
        check.policy = policy.map(|policy| policy.source.clone());
        let pack = layer
            .scope
            .pack
            .as_ref()
            .zip(layer.scope.files())
            .filter(|_| has_commands);
        if let Some(((_, pack), files)) = pack {
            host.packs.hold(&pack.digest, files);
            check.pack = Some(pack.digest.clone());
        }
        // In a policy or the defaults the workspace chose no plugin and no glob, but its code is what the commands run.
        let needs_trust = match policy {
            Some(policy) => !policy.is_flag && has_commands,
            None => !layer.is_default || has_commands,
        };
        if needs_trust && !self.selection.waived.contains(&check.name) {
            let scripts = pack
                .filter(|_| policy.is_none())
                .map(|((source, pack), _)| (source.as_str(), pack.digest.as_str()));
            self.grants.push(Grant::of(&check, is_bundled, scripts));
        }
        self.checks.push(check);
    }
}

fn clash(what: &str, name: &str, first: &Layer, second: &Layer) -> anyhow::Error {
    if std::ptr::eq(first, second) {
        hinted(
            format!("two checks are named `{name}`"),
            "rename one; those under [checks] apply to every goal",
        )
    } else if first.scope.policy.is_some() {
        hinted(
            format!(
                "the {what} `{name}` cannot be redefined: it belongs to {}",
                first.name()
            ),
            "give yours another name",
        )
    } else {
        hinted(
            format!(
                "two {what}s are named `{name}`: one in {}, and one in {}",
                first.name(),
                second.name()
            ),
            "rename one",
        )
    }
}

fn resolve_check(
    host: &Host,
    code: Code,
    name: &str,
    config: &CheckConfig,
) -> Result<CheckPlan, Mistake> {
    let at = |key| move |error| Mistake::at(&[key], error);
    let source = code.source.clone();
    let broken = |error| at("plugin")(unusable(error, "plugin", &source));
    let loaded = host.plugins.load(code).map_err(broken)?;
    let manifest = loaded.manifest().map_err(broken)?;

    let options = serde_json::to_value(&config.with).map_err(|error| at("with")(error.into()))?;
    if let Err(complaint) = loaded
        .plugin
        .validate(&options.to_string())
        .map_err(broken)?
    {
        let key = complaint.split('`').nth(1).unwrap_or_default();
        return Err(Mistake::at(
            &["with", key],
            anyhow!("{}: {complaint}", config.plugin),
        ));
    }
    let run = if config.run.is_empty() {
        manifest.commands()
    } else {
        config.run.clone()
    };
    if run.values().any(|command| command.trim().is_empty()) {
        return Err(at("run")(hinted(
            "the command is empty",
            "an empty command always succeeds; write the one that measures the goal",
        )));
    } else if run.is_empty() && (manifest.needs_command() || config.reports.is_some()) {
        return Err(at("run")(hinted(
            format!("the check `{name}` has no command"),
            "add `run = \"...\"`",
        )));
    }
    let files = config.files.clone().unwrap_or(manifest.files);
    Globs::new(&files).map_err(at("files"))?;
    // Everything in that folder counts already.
    let reports: Vec<String> = config
        .reports
        .iter()
        .flatten()
        .filter(|glob| !glob.starts_with("$GOALPOST_OUT"))
        .cloned()
        .collect();
    Globs::new(&reports).map_err(at("reports"))?;

    Ok(CheckPlan {
        name: name.to_owned(),
        plugin: config.plugin.clone(),
        digest: loaded.code.digest.clone(),
        files,
        run,
        reports,
        options,
        required: config.required.unwrap_or(true),
        when: config.when,
        timeout: Some(config.timeout.unwrap_or(DEFAULT_TIMEOUT))
            .filter(|timeout| !timeout.is_zero()),
        details: config.details.unwrap_or(true),
        pack: None,
        policy: None,
    })
}
