//! Makes the copy that a goal works in under `--worktree`, and removes it again.

use std::time::Duration;

use anyhow::{Context as _, Result};
use regex::Regex;

use super::validate::ValidatedPlan;
use super::{App, Job};
use crate::checks::CheckPlan;
use crate::config::Project;
use crate::engine::unless_interrupted;
use crate::goal::{first_few, format_duration};
use crate::hint::hinted;
use crate::notice;
use crate::plan::Grant;
use crate::process::{BackgroundProcesses, within};
use crate::text::terminal::printable;
use crate::workspace::worktree;

const SETUP_TIMEOUT: Duration = Duration::from_mins(30);
const SETUP_EXCERPT_BYTES: usize = 1500;

impl App {
    /// Returns a copy of the workspace for `job` to run in. Whatever would refuse the job, and any
    /// question of trust, comes before the copy is paid for.
    pub fn copy_for(&self, job: &Job) -> Result<Self> {
        self.ensure_copyable(job)?;
        self.make_copy(job, false, None)
    }

    pub(super) fn ensure_copyable(&self, job: &Job) -> Result<ValidatedPlan> {
        if let Some(worktree) = &self.location.worktree {
            let hint = format!("run it in {}", worktree.checkout.display());
            return Err(hinted("this is a worktree already", hint));
        }
        let plan = self.plan_job(job)?;
        let root = regex::escape(&self.location.root.to_string_lossy());
        let names_checkout = Regex::new(&format!(r"(^|[^\w.-]){root}([^\w.-]|$)"))?;
        let tests_checkout =
            |check: &&CheckPlan| check.run.values().any(|run| names_checkout.is_match(run));
        if let Some(check) = plan.plan.inputs().active_checks().find(tests_checkout) {
            return Err(hinted(
                format!(
                    "the check `{}` names the checkout's own path, so it would not test the copy",
                    check.name
                ),
                "write the path from the workspace's root, as in ./scripts/test",
            ));
        }
        let grants: Vec<Grant> = self
            .setup_command()?
            .map(Grant::of_setup)
            .into_iter()
            .collect();
        self.ensure_trusted(&grants, job.checks().trust)?;
        Ok(plan)
    }

    pub(super) fn setup_command(&self) -> Result<Option<String>> {
        let config = Project::source_in(&self.location.root)?;
        let config = config.map(|source| Project::parse(&source)).transpose()?;
        Ok(config.and_then(|config| config.setup))
    }

    /// A racer with no `first_racer` is the first.
    pub(super) fn make_copy(
        &self,
        job: &Job,
        is_racer: bool,
        first_racer: Option<&str>,
    ) -> Result<Self> {
        let workspace = &self.context()?.workspace;
        let worktrees = self.location.state.worktrees();
        let (id, folder) = worktrees.reserve()?;
        let mut record = worktree::plan(workspace, id, &folder)?;
        record.race = is_racer.then(|| first_racer.unwrap_or(&record.id).to_owned());
        // The record comes first, so that `prune` finds a copy that was never finished.
        worktrees.save(&record)?;
        self.location.state.record_root(&self.location.root);
        let task = notice::begin("Copying the workspace", false);
        let created = worktree::create(workspace, &record);
        drop(task);
        let copy = self.at(self.location.moved_to(record.root));
        let ready = created.and_then(|left_out| {
            if !left_out.is_empty() && first_racer.is_none() {
                self.console.tell(&printable(&format!(
                    "These are ignored, and too large to copy: {}. If the goal needs them, link them with `setup` in goalpost.toml.",
                    first_few(&left_out)
                )));
            }
            copy.run_setup(job)
        });
        if ready.is_err() {
            copy.delete_worktree();
        }
        ready.map(|()| copy)
    }

    fn run_setup(&self, job: &Job) -> Result<()> {
        let Some(script) = self.setup_command()? else {
            return Ok(());
        };
        // The config may have been edited since it was trusted, and before it was copied.
        self.ensure_trusted(&[Grant::of_setup(script.clone())], job.checks().trust)?;
        let launcher = self.context()?.launcher(None);
        let mut shell = launcher.shell_without_keys(&script)?;
        shell.env("GOALPOST_CHECKOUT", self.location.checkout());
        let _task = notice::begin("Running `setup` in the copy", true);
        let ran = unless_interrupted(async {
            let mut group = launcher.spawn(shell)?;
            let captured = within(
                Some(SETUP_TIMEOUT),
                group.capture("", BackgroundProcesses::Kill),
            )
            .await;
            captured.with_context(|| {
                format!(
                    "`setup` did not end within {}",
                    format_duration(SETUP_TIMEOUT)
                )
            })?
        })?;
        let captured = ran.context("stopped before the goal was set")?;
        if captured.exit_code == 0 {
            return Ok(());
        }
        let printed = [&captured.stdout, &captured.stderr].map(|output| {
            launcher
                .secrets
                .excerpt(output, SETUP_EXCERPT_BYTES)
                .unwrap_or_default()
        });
        Err(hinted(
            format!(
                "`setup` exited with {}: {}",
                captured.exit_code,
                printed.join("\n").trim()
            ),
            "correct it in goalpost.toml; it runs in the copy, with the checkout's path in $GOALPOST_CHECKOUT",
        ))
    }

    /// Removes this worktree if the goal that it was made for was never set.
    pub fn delete_if_unused(&self) {
        let worktrees = self.location.state.worktrees();
        if self
            .location
            .worktree
            .as_ref()
            .is_some_and(|record| worktrees.goal_of(record).is_none())
        {
            self.delete_worktree();
        }
    }

    /// Removes this worktree, with its goals.
    pub(super) fn delete_worktree(&self) {
        if let Some(record) = &self.location.worktree {
            worktree::remove(record);
            self.location.state.worktrees().forget(record);
        }
    }
}
