//! What the flags add to the workspace's own checks, and take away from them.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::check::resolve_check;
use super::{Code, Resolver};
use crate::checks::CheckPlan;
use crate::config::CheckConfig;
use crate::hint::{hinted, suggest};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Selection {
    /// A saved goal's name.
    pub goal: Option<String>,
    pub commands: Vec<String>,
    pub waived: Vec<String>,
    pub policies: Vec<String>,
}

impl Selection {
    /// Adds a check for each command after the first `already_added`, and refuses a waiver that
    /// names no check or a policy's.
    pub(super) fn apply(
        &self,
        resolver: &Resolver,
        checks: &mut Vec<CheckPlan>,
        already_added: usize,
    ) -> Result<()> {
        for command in &self.commands[already_added..] {
            let config = CheckConfig {
                plugin: CheckPlan::COMMAND_PLUGIN.to_owned(),
                run: [(String::new(), command.clone())].into(),
                ..CheckConfig::default()
            };
            let code = Code::bundled(CheckPlan::COMMAND_PLUGIN).expect("it is bundled");
            let check = resolve_check(resolver, code, &unused_name(checks), &config);
            checks.push(check.map_err(|invalid| invalid.error.context("--check"))?);
        }
        for name in &self.waived {
            if let Some(policy) = &ensure_named(checks, name)?.policy {
                return Err(hinted(
                    format!("`{name}` cannot be waived: it belongs to the policy {policy}"),
                    "ask whoever owns that policy",
                ));
            }
        }
        Ok(())
    }
}

/// The first of `check`, `check-2`, `check-3` and so on that no check has.
fn unused_name(checks: &[CheckPlan]) -> String {
    let numbered = (2..).map(|number| format!("check-{number}"));
    let mut names = std::iter::once("check".to_owned()).chain(numbered);
    let is_unused = |name: &String| checks.iter().all(|check| check.name != *name);
    names.find(is_unused).unwrap_or_default()
}

/// The check called `name`, or an error that suggests the nearest name.
pub fn ensure_named<'a>(checks: &'a [CheckPlan], name: &str) -> Result<&'a CheckPlan> {
    checks
        .iter()
        .find(|check| check.name == name)
        .ok_or_else(|| {
            let known = checks.iter().map(|check| check.name.as_str());
            hinted(format!("there is no check `{name}`"), suggest(name, known))
        })
}
