//! Wires together the parts that measuring a workspace or running a goal needs.
//!
//! Only `app/` sees this type. The layers below are each handed the parts that they use.

use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;

use super::Location;
use super::location::model_keys;
use crate::agents::{default_evaluator, default_worker};
use crate::checks::{ApprovalContext, Baseline, CheckPlan, Checks, own_python_path};
use crate::config::{Choices, RegistryRules, UserConfig};
use crate::engine::OwnFiles;
use crate::evaluator::{Evaluator, EvaluatorSpec};
use crate::goal::Approvals;
use crate::model::Provider;
use crate::plan::{Mode, Plan, Resolver};
use crate::process::{Launcher, Reaper};
use crate::reviewer::Reviewer;
use crate::store::{Cache, GoalDir, Worktree};
use crate::workspace::{Checkpoints, Workspace, worktree};

pub(super) struct Context {
    pub user: UserConfig,
    pub providers: Vec<Provider>,
    pub workspace: Arc<Workspace>,
    pub resolver: Resolver,
    pub own_files: Rc<OwnFiles>,
    pub reaper: Arc<Reaper>,
    writable: Vec<PathBuf>,
    location: Location,
}

impl Context {
    pub fn new(location: &Location) -> Result<Self> {
        // This fails only if the process has its pool already, and then that one is used.
        let _ = rayon::ThreadPoolBuilder::new()
            .stack_size(crate::sandbox::THREAD_STACK_BYTES)
            .build_global();

        let Location {
            root,
            environment,
            state,
            ..
        } = location;
        let user = UserConfig::read(environment)?;
        let cache = Cache::new(environment.cache_folder.clone());
        let workspace = Arc::new(Workspace::new(root, cache.clone()));
        let own_files = Rc::new(OwnFiles::exclude_from(
            &workspace,
            environment,
            location.log_file.as_deref(),
        ));
        let registry_rules = [
            RegistryRules::of_machine(environment)?,
            user.registry_rules(environment)?,
        ];
        Ok(Self {
            providers: user.providers(environment),
            writable: user.writable_folders()?,
            user,
            workspace,
            resolver: Resolver::new(
                root,
                environment,
                registry_rules,
                cache,
                state.frozen_code(),
            ),
            own_files,
            reaper: Arc::new(Reaper::new()),
            location: location.clone(),
        })
    }

    /// `flags`, with whatever they leave open taken from the environment and the user's config.
    pub fn choices(&self, flags: Choices) -> Choices {
        flags.or(self.user.choices(&self.location.environment))
    }

    /// As [`Self::choices`], with an evaluator even if no worker is installed.
    pub fn judging_choices(&self, flags: Choices) -> Result<Choices> {
        let mut choices = self.choices(flags);
        if choices.evaluator.is_none() {
            let worker = choices.worker.clone().or_else(|| default_worker().ok());
            match default_evaluator(&worker.unwrap_or_default(), &self.providers) {
                Ok(evaluator) => choices.evaluator = Some(evaluator),
                // A reviewer that the user has named needs no evaluator to be derived from.
                Err(_) if choices.reviewer.is_some() => {}
                Err(error) => return Err(error),
            }
            choices.has_default_evaluator = true;
        }
        Ok(choices)
    }

    pub fn launcher(&self, goal: Option<&GoalDir>) -> Launcher {
        Launcher {
            folder: self.location.root.clone(),
            goal: goal.map(|goal| goal.id.clone()),
            secrets: self.location.secrets(),
            reaper: Arc::clone(&self.reaper),
            model_keys: model_keys(&self.user, &self.location.environment),
            writable: self.writable.clone(),
            confinement: None,
            worktree_environment: self.worktree_environment(),
            copy_environment: None,
        }
    }

    pub fn worktree(&self) -> Option<&Worktree> {
        self.location.worktree.as_ref()
    }

    /// The worker gets these too, so that the tests which it runs itself use the copy's code.
    fn worktree_environment(&self) -> Vec<(&'static str, OsString)> {
        let Some(record) = self.worktree() else {
            return Vec::new();
        };
        let mut variables = worktree::environment(record);
        variables.extend(own_python_path(&record.root, "").map(|path| ("PYTHONPATH", path)));
        variables
    }

    pub fn evaluator(&self, spec: &EvaluatorSpec, choices: &Choices) -> Result<Evaluator> {
        Evaluator::new(spec, choices, &self.providers, self.launcher(None))
    }

    pub fn reviewer(&self, choices: &Choices) -> Result<Option<Reviewer>> {
        Reviewer::new(choices, &self.providers, self.launcher(None))
    }

    /// Under `--checks-only` there are none, since no command can name such a goal.
    pub fn checkpoints_of(
        &self,
        plan: &Plan,
        goal: &GoalDir,
        baseline: &Baseline,
    ) -> Result<Option<Checkpoints>> {
        let has_checkpoints = !matches!(plan.mode(), Mode::ChecksOnly);
        has_checkpoints
            .then(|| Checkpoints::load(goal, &self.workspace, &baseline.files))
            .transpose()
    }

    pub fn checks_of(&self, plan: &Plan, goal: &GoalDir) -> Result<Checks> {
        self.checks(
            plan.inputs().active_checks(),
            Some(goal),
            &plan.inputs().approvals,
            plan.confines_checks(),
        )
    }

    /// With `is_confined`, the checks' commands can write no more than a sandboxed worker can.
    pub fn checks<'a>(
        &self,
        plans: impl Iterator<Item = &'a CheckPlan>,
        goal: Option<&GoalDir>,
        approvals: &Approvals,
        is_confined: bool,
    ) -> Result<Checks> {
        let approval = ApprovalContext {
            approvals: approvals.clone(),
            secrets: self.location.secrets(),
        };
        let all = plans
            .map(|plan| self.resolver.load_check(plan))
            .map(|check| Ok(Arc::new(check?.with_approval(&approval))))
            .collect::<Result<_>>()?;
        let mut launcher = self.launcher(goal);
        if is_confined {
            launcher = launcher.confined()?;
        }
        Ok(Checks {
            all,
            workspace: Arc::clone(&self.workspace),
            launcher,
        })
    }
}

impl Drop for Context {
    /// Kills whatever workers and commands have left running.
    fn drop(&mut self) {
        self.reaper.reap();
    }
}
