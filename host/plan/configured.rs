//! Works out which checks apply, from the policies, the packs, the workspace's config and the
//! flags.

use anyhow::Result;
use indexmap::{IndexMap, IndexSet};

use super::check::resolve_check;
use super::{Grant, Layer, Layers, Resolver, Selection, Sources, TestedFolders};
use crate::checks::CheckPlan;
use crate::config::{CheckConfig, InvalidValue};
use crate::goal::{Condition, LimitChoices, Objective};
use crate::hint::{hinted, suggest};

/// The checks as the config on disk gives them. They are not yet trusted or frozen.
#[derive(Default)]
pub struct ConfiguredChecks {
    pub selection: Selection,
    /// Waived checks are included.
    pub checks: Vec<CheckPlan>,
    /// The saved goal's condition.
    pub condition: Option<Condition>,
    /// The saved goal's limits.
    pub limits: LimitChoices,
    /// What the saved goal minimizes or maximizes.
    pub objective: Option<Objective>,
    /// What the workspace asks to be trusted with.
    pub grants: Vec<Grant>,
    /// The names of the `test-count` checks that allow old failures, apart from a policy's.
    pub lenient_tests: Vec<String>,
    /// It is empty unless the default config applies.
    pub tested_folders: TestedFolders,
    /// For each check from a config, the index of the layer that defines it.
    defined_in: IndexMap<String, usize>,
}

impl ConfiguredChecks {
    /// It downloads what is missing and calls plugins, so keep it off the async runtime's thread.
    pub fn resolve(resolver: &Resolver, selection: Selection) -> Result<Self> {
        let mut sources = Sources::new(resolver)?;
        let layers = Layers::of_workspace(&mut sources, &selection.policies)?;
        let configured = Self::of_layers(&mut sources, &layers, selection)?;
        sources.save()?;
        Ok(configured)
    }

    /// Resolves every saved goal and looks up every plugin, so that any mistake shows. Returns all
    /// that needs trust.
    pub fn resolve_all(sources: &mut Sources<'_>, layers: &Layers) -> Result<Vec<Grant>> {
        let mut grants = IndexSet::new();
        let saved_goals = layers.goal_names().map(|name| Some(name.to_owned()));
        for goal in std::iter::once(None).chain(saved_goals) {
            let selection = Selection {
                goal,
                ..Selection::default()
            };
            grants.extend(Self::of_layers(sources, layers, selection)?.grants);
        }
        for layer in &layers.all {
            for name in layer.config.plugins.keys() {
                let code = layers.find_plugin(sources, layer.index, name);
                code.map_err(|error| layer.locate(&["plugins", name], error))?;
            }
        }
        Ok(grants.into_iter().collect())
    }

    fn of_layers(sources: &mut Sources<'_>, layers: &Layers, selection: Selection) -> Result<Self> {
        let goal_name = selection.goal.clone();
        let mut configured = Self {
            selection,
            ..Self::default()
        };
        let mut goal = None;
        if let Some(name) = &goal_name {
            let layer = find_goal(layers, name)?;
            configured.take_condition_and_limits(layer, name)?;
            goal = Some((name, layer.index));
        }
        for layer in layers.in_force() {
            if layer.is_default {
                configured.tested_folders = layer.tested_folders.clone();
            }
            configured.add_table(sources, layers, layer, &["checks"], &layer.config.checks)?;
            if let Some((name, index)) = goal
                && index == layer.index
            {
                let checks = &layer.config.goals[name].checks;
                configured.add_table(sources, layers, layer, &["goals", name, "checks"], checks)?;
            }
        }
        configured
            .selection
            .apply(sources.resolver, &mut configured.checks, 0)?;
        Ok(configured)
    }

    fn take_condition_and_limits(&mut self, layer: &Layer, goal_name: &str) -> Result<()> {
        let goal = &layer.config.goals[goal_name];
        let condition = Condition::new(&goal.condition)
            .map_err(|error| layer.locate(&["goals", goal_name, "condition"], error))?;
        self.condition = Some(condition);
        self.limits = goal.limits();
        if goal.minimize.is_some() && goal.maximize.is_some() {
            let error = hinted(
                "a goal has `minimize` or `maximize`, and not both",
                "remove one",
            );
            return Err(layer.locate(&["goals", goal_name, "maximize"], error));
        }
        self.objective = goal.minimize.clone().or_else(|| goal.maximize.clone());
        Ok(())
    }

    /// Adds the checks of the table at `table_keys` in `layer`.
    fn add_table(
        &mut self,
        sources: &mut Sources<'_>,
        layers: &Layers,
        layer: &Layer,
        table_keys: &[&str],
        table: &IndexMap<String, CheckConfig>,
    ) -> Result<()> {
        for (name, config) in table {
            if let Err(invalid) = self.add_check(sources, layers, layer, name, config) {
                let mut keys = [table_keys, &[name]].concat();
                keys.extend(invalid.keys.iter().map(String::as_str));
                return Err(layer.locate(&keys, invalid.error));
            }
        }
        Ok(())
    }

    fn add_check(
        &mut self,
        sources: &mut Sources<'_>,
        layers: &Layers,
        layer: &Layer,
        name: &str,
        config: &CheckConfig,
    ) -> Result<(), InvalidValue> {
        if let Some(&index) = self.defined_in.get(name) {
            let earlier = &layers.all[index];
            // A pack and a workspace may both have the same check from `goalpost init`.
            if layer.is_default || earlier.has_same_check(layer, name, config) {
                return Ok(());
            }
            return Err(InvalidValue::at(
                &[],
                name_clash("check", name, earlier, layer),
            ));
        }
        let code = layers.find_plugin(sources, layer.index, &config.plugin);
        let code = code.map_err(|error| InvalidValue::at(&["plugin"], error))?;
        let is_bundled = code.is_bundled();
        let mut check = resolve_check(sources.resolver, code, name, config)?;
        check.policy = layer
            .scope
            .policy
            .as_ref()
            .map(|policy| policy.source.clone());

        // Only commands can use a pack's files.
        let mut scripts = None;
        if !check.run.is_empty()
            && let Some((source, pack)) = &layer.scope.pack
            && let Some(files) = layer.scope.files()
        {
            sources.resolver.packs.insert(&pack.digest, files);
            check.pack = Some(pack.digest.clone());
            scripts = check
                .policy
                .is_none()
                .then_some((source.as_str(), pack.digest.as_str()));
        }
        if needs_trust(layer, &check) && !self.selection.waived.contains(&check.name) {
            self.grants.push(Grant::of(&check, is_bundled, scripts));
        }
        let is_lenient =
            is_bundled && check.required && check.options["expect"] == "no-regressions";
        if is_lenient && layer.scope.policy.is_none() {
            self.lenient_tests.push(name.to_owned());
        }
        self.defined_in.insert(name.to_owned(), layer.index);
        self.checks.push(check);
        Ok(())
    }
}

/// The workspace did not choose the plugin or the globs of a policy's check, or of a default one.
/// Those need trust only for their commands, which run the workspace's code.
fn needs_trust(layer: &Layer, check: &CheckPlan) -> bool {
    let has_commands = !check.run.is_empty();
    match &layer.scope.policy {
        Some(policy) => has_commands && !policy.is_flag,
        None => has_commands || !layer.is_default,
    }
}

/// The one layer that saves the goal `name`.
fn find_goal<'a>(layers: &'a Layers, name: &str) -> Result<&'a Layer> {
    let mut found = layers
        .in_force()
        .filter(|layer| layer.config.goals.contains_key(name));
    match (found.next(), found.next()) {
        (Some(layer), None) => Ok(layer),
        (Some(first), Some(second)) => {
            Err(second.locate(&["goals", name], name_clash("goal", name, first, second)))
        }
        (None, _) => {
            let known: Vec<&str> = layers.goal_names().collect();
            let has_no_config = layers.all.iter().any(|layer| layer.is_default);
            let hint = if known.is_empty() && has_no_config {
                "this workspace has no goalpost.toml".to_owned()
            } else {
                suggest(name, known)
            };
            Err(hinted(format!("there is no saved goal `{name}`"), hint))
        }
    }
}

/// `kind` is "check" or "goal".
fn name_clash(kind: &str, name: &str, first: &Layer, second: &Layer) -> anyhow::Error {
    if first.index == second.index {
        let hint = "rename one; those under [checks] apply to every goal";
        return hinted(format!("two checks are named `{name}`"), hint);
    }
    let owner = first.name();
    if first.scope.policy.is_some() {
        let message = format!("the {kind} `{name}` cannot be redefined: it belongs to {owner}");
        return hinted(message, "give yours another name");
    }
    let other = second.name();
    let message = format!("two {kind}s are named `{name}`: one in {owner}, and one in {other}");
    hinted(message, "rename one")
}
