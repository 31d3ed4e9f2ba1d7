//! Holds one check: its frozen settings, and its loaded plugin.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::ApprovalContext;
use crate::config::When;
use crate::goal::PlannedCheck;
use crate::registry::PackFiles;
use crate::sandbox::Plugin;
use crate::workspace::Globs;

/// The fewest runs that have a median and a spread around it.
const DEFAULT_SAMPLES: u64 = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CheckPlan {
    pub name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// This is the plugin's name or source, as the config gives it.
    pub plugin: String,
    pub digest: String,
    pub files: Vec<String>,
    /// This maps a name to a shell command. A check's only command has the empty name.
    pub run: BTreeMap<String, String>,
    pub reports: Vec<String>,
    pub options: serde_json::Value,
    pub required: bool,
    pub when: When,
    /// `None` means that there is no limit.
    pub timeout: Option<Duration>,
    pub details: bool,
    /// The plugin may read the changed files, and have its commands run with some changes undone.
    #[serde(default)]
    pub reruns: bool,
    /// This is the digest of the pack that its commands find at `$GOALPOST_PACK`.
    pub pack: Option<String>,
    /// This is the source of the policy that the check belongs to.
    pub policy: Option<String>,
}

impl CheckPlan {
    /// The bundled plugin that judges a command by its exit code and its output.
    pub const COMMAND_PLUGIN: &str = "command";

    /// Compares what the two measure. That leaves out the title, and what the plugin says of itself,
    /// because it may have been upgraded.
    pub fn is_defined_as(&self, other: &Self) -> bool {
        let other = Self {
            title: self.title.clone(),
            digest: self.digest.clone(),
            reruns: self.reruns,
            ..other.clone()
        };
        *self == other
    }

    /// How often the command runs each time, if this is a `command` check that measures a number.
    pub fn samples(&self) -> Option<u64> {
        let has_ratio = ["max-ratio", "min-ratio"]
            .iter()
            .any(|key| self.options.get(key).is_some());
        let samples = self.options["samples"]
            .as_u64()
            .or(has_ratio.then_some(DEFAULT_SAMPLES));
        samples.filter(|_| self.plugin == Self::COMMAND_PLUGIN)
    }

    /// Makes a `command` check measure a number, if it does not yet.
    pub fn ensure_samples(&mut self) {
        if self.plugin == Self::COMMAND_PLUGIN && self.samples().is_none() {
            self.options["samples"] = DEFAULT_SAMPLES.into();
        }
    }

    pub fn planned(&self) -> PlannedCheck {
        PlannedCheck {
            name: self.name.clone(),
            title: self.title.clone(),
            plugin: self.plugin.clone(),
            required: self.required,
            details: self.details,
            is_final: self.when == When::Final,
            has_commands: !self.run.is_empty(),
        }
    }

    /// Describes what the check measures, so that a model can tell what its result proves.
    pub fn description(&self) -> Option<String> {
        let mut words = vec![self.plugin.clone()];
        words.extend(self.run.values().map(|command| format!("on `{command}`")));
        if !self.files.is_empty() {
            words.push(format!("in {}", self.files.join(", ")));
        }
        let options = self.options.as_object();
        if options.is_some_and(|options| !options.is_empty()) {
            words.push(format!("with {}", self.options));
        }
        // The command and the options of a held-out check would give away where its answers are.
        self.details.then(|| words.join(" "))
    }
}

pub struct Check {
    pub plan: CheckPlan,
    pub(super) plugin: Arc<Plugin>,
    pub(super) files: Globs,
    pub(super) reports: Globs,
    pub(super) pack: Option<Arc<PackFiles>>,
    /// Without this, no test is allowed to change, and no failure can be approved.
    pub(super) approval: Option<ApprovalContext>,
}

impl Check {
    pub fn new(plan: CheckPlan, plugin: Arc<Plugin>, pack: Option<Arc<PackFiles>>) -> Result<Self> {
        Ok(Self {
            files: Globs::new(&plan.files)?,
            reports: Globs::new(&plan.reports)?,
            plan,
            plugin,
            pack,
            approval: None,
        })
    }

    /// Lets the user excuse this check's failures, unless it belongs to a policy.
    pub fn with_approval(self, context: &ApprovalContext) -> Self {
        Self {
            approval: self.plan.policy.is_none().then(|| context.clone()),
            ..self
        }
    }
}
