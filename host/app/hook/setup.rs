//! `hook install` and `hook uninstall`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::checks_only;
use crate::agents::hook::{self, HookAgent};
use crate::app::App;
use crate::hint::{explain, hinted};

pub struct HookSetup {
    /// The agent's settings.
    pub file: PathBuf,
    pub changed: bool,
    /// What may keep the hook from running, and what to do next.
    pub notes: Vec<String>,
}

impl App {
    pub fn install_hook(
        &self,
        agent: HookAgent,
        checks_only: bool,
        timeout: Duration,
    ) -> Result<HookSetup> {
        if timeout < Duration::from_secs(1) {
            return Err(hinted(
                "an agent needs a timeout for its hook",
                "try --timeout 1h",
            ));
        }
        let root = &self.location.root;
        let environment = &self.location.environment;
        let changed = hook::install(root, environment, agent, checks_only, timeout)?;

        let mut notes = hook::obstacles(root, environment, agent);
        notes.push(format!(
            "Start {agent} in {}, where it finds the hook.",
            root.display()
        ));
        if !checks_only {
            notes.push(how_to_set_a_goal(agent).to_owned());
        } else if let Err(error) = checks_only::trusted_checks(self) {
            notes.push(format!(
                "It cannot hold the agent back yet: {}.",
                explain(&error)
            ));
        }
        Ok(HookSetup {
            file: root.join(agent.settings_file()),
            changed,
            notes,
        })
    }

    pub fn uninstall_hook(&self, agent: HookAgent) -> Result<HookSetup> {
        let root = &self.location.root;
        Ok(HookSetup {
            file: root.join(agent.settings_file()),
            changed: hook::uninstall(root, agent)?,
            notes: Vec::new(),
        })
    }

    /// The agents whose settings in this workspace have goalpost's hook.
    pub fn agents_with_hook(&self) -> Vec<HookAgent> {
        let is_installed = |agent: &HookAgent| hook::is_installed(&self.location.root, *agent);
        HookAgent::all()
            .iter()
            .copied()
            .filter(is_installed)
            .collect()
    }
}

fn how_to_set_a_goal(agent: HookAgent) -> &'static str {
    if agent.has_slash_command() {
        "Set a goal with `/goalpost CONDITION` in it, or with `goalpost set CONDITION` here."
    } else {
        "Set a goal with `goalpost set CONDITION`."
    }
}
