//! The plugins and the commands that a draft may use, and how its tables become checks.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use indexmap::IndexMap;

use super::check::resolve_loaded;
use super::{Code, Detected, Grant, Layers, LoadedPlugin, Resolver, Sources};
use crate::checks::CheckPlan;
use crate::config::{Project, Source};
use crate::hint::{hinted, suggest};

pub struct Offer {
    /// The key is the name by which a check asks for it.
    pub plugins: IndexMap<String, OfferedPlugin>,
    /// The key is the command.
    pub commands: IndexMap<String, OfferedCommand>,
}

pub struct OfferedPlugin {
    pub loaded: Arc<LoadedPlugin>,
    /// It is `None` if the plugin needs no trust.
    grant: Option<Grant>,
}

pub struct OfferedCommand {
    /// What it is for, such as `lint`.
    pub purpose: String,
    reports: Vec<String>,
    needs_trust: bool,
}

/// What a drafted check needs before it may run.
#[derive(Default)]
pub struct Needs {
    /// The usual trust covers these.
    pub grants: Vec<Grant>,
    /// These commands are not on offer, so only a person's yes will do.
    pub other_commands: Vec<String>,
}

impl Offer {
    /// Loads the bundled plugins and the configured ones. `active` are trusted already.
    pub fn new(resolver: &Resolver, policies: &[String], active: &[&CheckPlan]) -> Result<Self> {
        let mut sources = Sources::new(resolver)?;
        let layers = Layers::of_workspace(&mut sources, policies)?;
        let mut offer = Self::of_layers(&mut sources, &layers, active);
        sources.save()?;
        for name in Code::bundled_names() {
            if !offer.plugins.contains_key(name) {
                let loaded = resolver
                    .plugins
                    .load(Code::bundled(name).expect("it is bundled"))?;
                offer.plugins.insert(
                    name.to_owned(),
                    OfferedPlugin {
                        loaded,
                        grant: None,
                    },
                );
            }
        }
        Ok(offer)
    }

    /// Returns all that a draft may need trust for, besides the checks of `layers`.
    pub fn grants(sources: &mut Sources<'_>, layers: &Layers, trusted: &[Grant]) -> Vec<Grant> {
        let offer = Self::of_layers(sources, layers, &[]);
        let is_new = |grant: &Grant| match &grant.sha256 {
            Some(_) => trusted.iter().all(|other| other.sha256 != grant.sha256),
            None => trusted.iter().all(|other| other.runs != grant.runs),
        };
        let plugins = offer
            .plugins
            .into_values()
            .filter_map(|plugin| plugin.grant);
        let commands = offer.commands.into_keys().map(Grant::of_drafted_command);
        plugins.chain(commands).filter(is_new).collect()
    }

    fn of_layers(sources: &mut Sources<'_>, layers: &Layers, active: &[&CheckPlan]) -> Self {
        let resolver = sources.resolver;
        let mut offer = Self {
            plugins: IndexMap::new(),
            commands: IndexMap::new(),
        };
        // A held-out check's command would give away where its answers are.
        for check in active
            .iter()
            .filter(|check| check.details && check.pack.is_none())
        {
            for command in check.run.values() {
                offer.add_command(
                    command,
                    format!("what the check {} runs", check.name),
                    check.reports.clone(),
                    false,
                );
            }
        }
        for found in Detected::in_workspace(resolver.root()).commands() {
            offer.add_command(
                &found.command,
                found.purpose,
                Vec::from_iter(found.reports.map(str::to_owned)),
                true,
            );
        }
        for layer in layers.in_force() {
            let used = layer
                .config
                .checks
                .values()
                .filter(|check| check.details != Some(false));
            for name in layer
                .config
                .plugins
                .keys()
                .chain(used.map(|check| &check.plugin))
            {
                let code = layers.find_plugin(sources, layer.index, name);
                let is_trusted = |digest: &str| {
                    layer.scope.policy.is_some()
                        || active.iter().any(|check| check.digest == digest)
                };
                match code.and_then(|code| resolver.plugins.load(code)) {
                    Ok(loaded) => offer.add_plugin(
                        name,
                        !loaded.code.is_bundled() && !is_trusted(&loaded.code.digest),
                        loaded,
                    ),
                    Err(error) => tracing::warn!(name, "not offered to the draft: {error:#}"),
                }
            }
        }
        offer
    }

    fn add_command(
        &mut self,
        command: &str,
        purpose: String,
        reports: Vec<String>,
        needs_trust: bool,
    ) {
        let offered = OfferedCommand {
            purpose,
            reports,
            needs_trust,
        };
        self.commands.entry(command.to_owned()).or_insert(offered);
    }

    fn add_plugin(&mut self, name: &str, needs_trust: bool, loaded: Arc<LoadedPlugin>) {
        let manifest = loaded.manifest().unwrap_or_default();
        for command in manifest.commands().values() {
            self.add_command(
                command,
                format!("what the plugin {name} runs by default"),
                Vec::new(),
                true,
            );
        }
        let grant = needs_trust
            .then(|| Grant::of_drafted_plugin(name, &loaded.code.digest, manifest.needs_reruns()));
        self.plugins
            .entry(name.to_owned())
            .or_insert(OfferedPlugin { loaded, grant });
    }

    /// Cuts a draft's config into one text for each check, so that a mistake costs only that check.
    pub fn split(config: &str) -> Result<IndexMap<String, String>> {
        let source = Source::of_text("the draft", config.to_owned());
        let mut document: toml_edit::DocumentMut = config.parse().map_err(|error| {
            Project::parse(&source)
                .err()
                .unwrap_or_else(|| anyhow!("{error}"))
        })?;
        let checks = document
            .remove("checks")
            .and_then(|checks| checks.into_table().ok())
            .unwrap_or_default();
        ensure!(
            document.is_empty(),
            "a draft may have nothing but [checks.NAME] tables"
        );
        let alone = |(name, check): (&str, &toml_edit::Item)| {
            let mut one = toml_edit::Table::new();
            one.set_implicit(true);
            one.insert(name, check.clone());
            let mut document = toml_edit::DocumentMut::new();
            document.insert("checks", one.into());
            (name.to_owned(), document.to_string().trim().to_owned())
        };
        Ok(checks.iter().map(alone).collect())
    }

    /// `table` is one of the texts from [`Self::split`]. It gains the reports of an offered
    /// command.
    pub fn resolve(&self, table: &mut String) -> Result<CheckPlan> {
        let source = Source::of_text("the draft", table.clone());
        let project = Project::parse(&source)?;
        let (name, config) = project.checks.first().context("it has no check")?;
        let plugin = self.plugins.get(&config.plugin).ok_or_else(|| {
            hinted(
                format!("there is no plugin `{}`", config.plugin),
                suggest(&config.plugin, self.plugins.keys().map(String::as_str)),
            )
        })?;
        let mut check =
            resolve_loaded(&plugin.loaded, name, config).map_err(|invalid| invalid.error)?;
        if check.reports.is_empty() {
            let offered = check
                .run
                .values()
                .filter_map(|command| self.commands.get(command));
            check.reports = offered
                .flat_map(|command| command.reports.clone())
                .collect();
            if !check.reports.is_empty() {
                let mut document: toml_edit::DocumentMut = table.parse()?;
                document["checks"][name]["reports"] =
                    toml_edit::value(toml_edit::Array::from_iter(&check.reports));
                document.to_string().trim().clone_into(table);
            }
        }
        Ok(check)
    }

    pub fn needs_of(&self, check: &CheckPlan) -> Needs {
        let mut needs = Needs::default();
        needs.grants.extend(
            self.plugins
                .get(&check.plugin)
                .and_then(|plugin| plugin.grant.clone()),
        );
        for command in check.run.values() {
            match self.commands.get(command) {
                Some(offered) if offered.needs_trust => needs
                    .grants
                    .push(Grant::of_drafted_command(command.clone())),
                Some(_) => {}
                None => needs.other_commands.push(command.clone()),
            }
        }
        needs
    }
}
