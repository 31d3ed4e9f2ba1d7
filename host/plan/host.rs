//! One invocation's surroundings.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result};

use super::own_files::OwnFiles;
use super::packs::Packs;
use super::plugins::Plugins;
use crate::checks::{Check, CheckPlan, Checks};
use crate::config::{Environment, Sharing, UserConfig};
use crate::goal::{Binding, HOOK_WORKER, Outcome, Progress};
use crate::model::Provider;
use crate::process::{GOAL_VARIABLE, Launcher, Reaper, is_descendant_of};
use crate::secrets::Secrets;
use crate::store::{Cache, GoalDir, State};
use crate::workspace::{CONFIG_FILE, Workspace, find_root};

/// Which workspace, and where its state is. It is cheap, and all that looking at a goal needs.
#[derive(Clone)]
pub struct Location {
    pub root: PathBuf,
    pub state: State,
    pub environment: Environment,
    /// Found on first use.
    secrets: Arc<OnceLock<Arc<Secrets>>>,
}

impl Location {
    pub fn find(folder: &Path, environment: Environment) -> Result<Self> {
        let state_of = |root: &Path| State::new(environment.state_folder.clone(), root);
        // A worker that deletes or stashes the config must not put its goal out of reach.
        let holds_on = |(_, goal): (GoalDir, Progress)| {
            goal.ending
                .is_none_or(|ending| ending.outcome == Outcome::Paused)
                || goal
                    .changed
                    .files
                    .iter()
                    .any(|file| file.path == CONFIG_FILE)
        };
        let root = find_root(folder, |folder| {
            state_of(folder).unmet_goal().is_some_and(holds_on)
        })?;
        Ok(Self {
            state: state_of(&root),
            root,
            environment,
            secrets: Arc::default(),
        })
    }

    /// The same workspace, with the goal of one conversation under `hook --checks-only`.
    pub fn of_conversation(&self, session: &str) -> Self {
        Self {
            state: self.state.of_conversation(session),
            secrets: Arc::default(),
            ..self.clone()
        }
    }

    pub fn secrets(&self) -> Arc<Secrets> {
        Arc::clone(self.secrets.get_or_init(|| {
            // The error about a config that cannot be read must itself be masked.
            let model_keys = UserConfig::read(&self.environment)
                .map(|user| model_keys(&user, &self.environment))
                .unwrap_or_default();
            let secrets = Secrets::new(&self.root, &self.environment.variables, &model_keys);
            Arc::new(secrets.with_history(self.state.secrets_file()))
        }))
    }

    /// For text that is about to be shown.
    pub fn masked(&self, text: &str) -> String {
        let secrets = self.secrets();
        secrets.refresh();
        secrets.mask(text).into_owned()
    }

    /// The goal whose worker, or whose check command, is running this process.
    pub fn calling_goal(&self) -> Result<Option<GoalDir>> {
        // The variable is easily unset, and ancestry is lost by a daemon, so either counts.
        if let Some(goal) = self.state.current()?
            && (self
                .environment
                .get(GOAL_VARIABLE)
                .is_some_and(|id| id == goal.id)
                || self.state.owner()?.is_some_and(is_descendant_of)
                || goal
                    .progress()
                    .is_ok_and(|progress| self.is_agent_of(&progress)))
        {
            return Ok(Some(goal));
        }
        // Under `hook --checks-only` each conversation has a goal of its own.
        let mut sessions = crate::agents::hook::calling_sessions(&self.environment)
            .into_iter()
            .map(|(_, session)| session);
        Ok(sessions.find_map(|session| self.state.of_conversation(&session).current().ok()?))
    }

    /// The conversation whose shell is running this process, where its agent says so.
    pub fn calling_conversation(&self) -> Option<Binding> {
        self.calling_conversations().next()
    }

    /// One agent may have started another.
    fn calling_conversations(&self) -> impl Iterator<Item = Binding> {
        crate::agents::hook::calling_sessions(&self.environment)
            .into_iter()
            .map(|(agent, session)| Binding::new(agent.name(), &session, None))
    }

    /// A goal that has stopped short counts too, or its agent could resume it with a check waived.
    fn is_agent_of(&self, goal: &Progress) -> bool {
        if goal.settings.worker != HOOK_WORKER
            || goal
                .ending
                .as_ref()
                .is_some_and(|ending| !ending.outcome.is_unfinished())
        {
            return false;
        }
        // Gemini CLI does not tell its shell which conversation it serves.
        let in_gemini =
            crate::agents::hook::calling_agent_without_session(&self.environment).is_some();
        let Some(bound) = &goal.binding else {
            return in_gemini || self.calling_conversation().is_some();
        };
        (in_gemini && bound.agent == "gemini")
            || self
                .calling_conversations()
                .any(|shell| shell.session == bound.session)
            || bound.process.is_some_and(is_descendant_of)
    }
}

/// All that measuring a workspace or running a goal needs.
pub struct Host {
    pub location: Location,
    pub user: UserConfig,
    pub workspace: Arc<Workspace>,
    /// The machine's rules, and the user's.
    pub sharing: [Sharing; 2],
    pub plugins: Plugins,
    pub(super) packs: Packs,
    own_files: Mutex<OwnFiles>,
    reaper: Arc<Reaper>,
}

impl Host {
    pub fn new(location: Location) -> Result<Self> {
        // It fails only for a second host in one process, which shares the first one's threads.
        let _ = rayon::ThreadPoolBuilder::new()
            .stack_size(crate::sandbox::THREAD_STACK_BYTES)
            .build_global();
        let environment = &location.environment;
        let user = UserConfig::read(environment)?;
        let cache = Cache::new(environment.cache_folder.clone());
        let workspace = Workspace::new(&location.root, cache.clone());
        let own_files = OwnFiles::find(environment);
        workspace.disregard(own_files.ids());
        Ok(Self {
            sharing: [
                Sharing::of_machine(environment)?,
                user.sharing(environment)?,
            ],
            packs: Packs::default(),
            user,
            workspace: Arc::new(workspace),
            plugins: Plugins::new(cache),
            own_files: own_files.into(),
            reaper: Arc::new(Reaper::new()),
            location,
        })
    }

    pub fn providers(&self) -> Vec<Provider> {
        self.user.providers(&self.location.environment)
    }

    pub fn launcher(&self, goal: Option<&GoalDir>) -> Launcher {
        Launcher {
            folder: self.location.root.clone(),
            goal: goal.map(|goal| goal.id.clone()),
            secrets: self.location.secrets(),
            reaper: Arc::clone(&self.reaper),
            model_keys: model_keys(&self.user, &self.location.environment),
            confinement: None,
        }
    }

    /// Looks again for the files that take goalpost's output, leaves them out of snapshots, and notes them in `goal`.
    pub fn disregard_own_output(&self, goal: Option<&GoalDir>) {
        self.update_own_files(|own_files| {
            own_files.add_piped();
            goal.inspect(|goal| own_files.keep(goal, &self.location.root));
        });
    }

    /// Leaves out of snapshots the files that took the output of `goal`.
    pub fn recall_own_output(&self, goal: &GoalDir) {
        self.update_own_files(|own_files| own_files.recall(goal));
    }

    fn update_own_files(&self, update: impl FnOnce(&mut OwnFiles)) {
        let mut own_files = self
            .own_files
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        update(&mut own_files);
        self.workspace.disregard(own_files.ids());
    }

    /// Suspends whatever workers and commands have left running, until it is released or killed. False if there was nothing.
    pub fn suspend_children(&self) -> bool {
        self.reaper.suspend()
    }

    pub fn release_children(&self) {
        self.reaper.release();
    }

    /// Kills whatever workers and commands have left running.
    pub fn reap(&self) {
        self.reaper.reap();
    }

    pub fn load_checks(
        &self,
        plans: &[CheckPlan],
        waived: &[String],
        goal: Option<&GoalDir>,
        confined: bool,
    ) -> Result<Checks> {
        let load = |plan: &CheckPlan| {
            let loaded = self
                .plugins
                .by_digest(&plan.digest, &self.location.state)
                .with_context(|| format!("cannot load the plugin of `{}`", plan.name))?;
            let pack = plan
                .pack
                .as_ref()
                .map(|digest| self.packs.by_digest(digest, &self.location.state))
                .transpose()?;
            Check::new(plan.clone(), Arc::clone(&loaded.plugin), pack).map(Arc::new)
        };
        Ok(Checks {
            all: plans
                .iter()
                .filter(|plan| !waived.contains(&plan.name))
                .map(load)
                .collect::<Result<_>>()?,
            workspace: Arc::clone(&self.workspace),
            launcher: if confined {
                self.launcher(goal).confined()?
            } else {
                self.launcher(goal)
            },
        })
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.reap();
    }
}

fn model_keys(user: &UserConfig, environment: &Environment) -> Vec<String> {
    let mut keys = user.provider_keys(environment);
    keys.extend(
        crate::agents::key_variables()
            .into_iter()
            .map(str::to_owned),
    );
    keys
}
