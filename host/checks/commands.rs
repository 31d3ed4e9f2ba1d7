//! Runs the checks' commands. A command that several checks share runs only once.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use indexmap::IndexMap;

use super::{Check, CheckPlan, MissingProgram, missing_program, on_disk};
use crate::goal::format_duration;
use crate::hint::{explain, hinted};
use crate::process::{BackgroundProcesses, Captured, Launcher, within};
use crate::sandbox::Output;
use crate::store::{Blob, BlobFile};
use crate::workspace::{Globs, ReportFiles, find_reports};

/// The shell exits with one of these when it cannot execute, or cannot find, a program.
const CANNOT_START_CODES: [i32; 2] = [126, 127];
const STDERR_EXCERPT_BYTES: usize = 400;

/// Maps a check's name and its name for a command to the output of each of that command's runs, or
/// to an error message.
#[derive(Default)]
pub struct CommandOutputs(HashMap<(String, String), Result<Vec<Output>, String>>);

impl CommandOutputs {
    /// Returns the check's outputs sorted by name, or an error if any of its commands did not run
    /// to its end.
    pub fn of(&self, plan: &CheckPlan) -> Result<Vec<Output>> {
        let output = |name: &String| {
            let key = (plan.name.clone(), name.clone());
            self.0[&key].clone().map_err(|message| anyhow!(message))
        };
        let by_command: Vec<Vec<Output>> = plan.run.keys().map(output).collect::<Result<_>>()?;
        Ok(by_command.concat())
    }

    /// Returns, by name, the outputs of those `checks` that have commands, if all ran to their end.
    pub fn completed(&self, checks: &[Arc<Check>]) -> BTreeMap<String, Vec<Output>> {
        checks
            .iter()
            .filter(|check| !check.plan.run.is_empty())
            .filter_map(|check| Some((check.plan.name.clone(), self.of(&check.plan).ok()?)))
            .collect()
    }

    /// Records what the commands of `plan` printed earlier.
    pub fn insert(&mut self, plan: &CheckPlan, outputs: &[Output]) {
        for runs in outputs.chunk_by(|a, b| a.name == b.name) {
            self.0
                .insert((plan.name.clone(), runs[0].name.clone()), Ok(runs.to_vec()));
        }
    }

    /// Runs `command` and records its outcome. Commands must run one at a time, because two test
    /// runs in one workspace disturb each other, and a report must be traced to its command.
    pub async fn run(&mut self, launcher: &Launcher, command: &SharedCommand<'_>) {
        let runs = command.sample(launcher).await;
        for (index, user) in command.users.iter().enumerate() {
            let outcome = match &runs {
                Ok(runs) => Ok(runs.iter().map(|outputs| outputs[index].clone()).collect()),
                Err(error) => Err(format!("`{}`: {}", command.script, explain(error))),
            };
            let key = (user.check.plan.name.clone(), user.name.to_owned());
            self.0.insert(key, outcome);
        }
    }
}

/// Holds one shell script, with every check that runs it.
pub struct SharedCommand<'a> {
    script: &'a str,
    users: Vec<CommandUser<'a>>,
}

struct CommandUser<'a> {
    check: &'a Check,
    /// The check's `run` table has the command under this name.
    name: &'a str,
}

/// Returns each command once, in the order of the first check that has it.
pub fn distinct(checks: &[Arc<Check>]) -> Vec<SharedCommand<'_>> {
    // The pack is part of the key, because `$GOALPOST_PACK` makes the same text run other files.
    let mut by_script: IndexMap<_, Vec<CommandUser<'_>>> = IndexMap::new();
    for check in checks {
        for (name, script) in &check.plan.run {
            let users = by_script
                .entry((script, &check.plan.pack, check.plan.samples()))
                .or_default();
            users.push(CommandUser { check, name });
        }
    }
    by_script
        .into_iter()
        .map(|((script, ..), users)| SharedCommand { script, users })
        .collect()
}

/// Runs the commands of `selected`, and takes no snapshots between them.
pub async fn run_all(launcher: &Launcher, selected: &[Arc<Check>]) -> CommandOutputs {
    let mut outputs = CommandOutputs::default();
    for command in distinct(selected) {
        outputs.run(launcher, &command).await;
    }
    outputs
}

impl SharedCommand<'_> {
    pub fn first_check(&self) -> &Check {
        self.users[0].check
    }

    pub fn check_names(&self) -> Vec<String> {
        self.users
            .iter()
            .map(|user| user.check.plan.name.clone())
            .collect()
    }

    /// Returns the longest timeout of the command's checks, or `None` if any of them has no limit.
    fn timeout(&self) -> Option<Duration> {
        let mut longest = Duration::ZERO;
        for user in &self.users {
            longest = longest.max(user.check.plan.timeout?);
        }
        Some(longest)
    }

    /// Runs the command as often as its checks want, or until it fails.
    async fn sample(&self, launcher: &Launcher) -> Result<Vec<Vec<Output>>> {
        let mut runs = Vec::new();
        for _ in 0..self.first_check().plan.samples().unwrap_or(1) {
            let outputs = self.run(launcher).await?;
            let has_failed = outputs[0].exit_code != 0;
            runs.push(outputs);
            if has_failed {
                break;
            }
        }
        Ok(runs)
    }

    /// Returns one output for each check, with the reports that the check asks for.
    async fn run(&self, launcher: &Launcher) -> Result<Vec<Output>> {
        let out_folder = tempfile::Builder::new()
            .prefix("goalpost-out-")
            .tempdir()
            .context("cannot create $GOALPOST_OUT")?;
        let reports_of =
            |user: &CommandUser<'_>| find_reports(&launcher.folder, &user.check.reports);
        let reports_before: Vec<ReportFiles> = self.users.iter().map(reports_of).collect();

        let captured = self.execute(launcher, out_folder.path()).await?;
        // A scratch copy's packages are links to the workspace's, which have been looked at.
        if launcher.copy_environment.is_none() {
            on_disk::ensure_own_node_packages(&launcher.folder, self.script)?;
        }

        let mut blobs = BlobFile::temporary()?;
        let everything = Globs::new(&["**".to_owned()])?;
        let in_out_folder = find_reports(out_folder.path(), &everything);
        let shared_reports = copy_reports(in_out_folder, "$GOALPOST_OUT/", &mut blobs)?;
        let mut outputs = Vec::new();
        for (user, before) in self.users.iter().zip(reports_before) {
            // A report with the same stamp as before is left over from an earlier run.
            let mut written = reports_of(user);
            written.retain(|path, file| before.get(path) != Some(file));
            let mut reports = shared_reports.clone();
            reports.extend(copy_reports(written, "", &mut blobs)?);
            reports.sort_by(|(a, _), (b, _)| a.cmp(b));
            outputs.push(Output {
                name: user.name.to_owned(),
                exit_code: captured.exit_code,
                stdout: captured.stdout.clone(),
                stderr: captured.stderr.clone(),
                reports,
            });
        }
        Ok(outputs)
    }

    /// A script that the worker has yet to write is a failure like any other. Only a check of the
    /// exit code can take it so, since any other would find no output to measure.
    fn awaits_script(&self, launcher: &Launcher) -> bool {
        self.users
            .iter()
            .all(|user| user.check.plan.plugin == CheckPlan::COMMAND_PLUGIN)
            && matches!(
                missing_program(&launcher.folder, self.script),
                Some(MissingProgram::NotWritten(_))
            )
    }

    /// Runs the script. It is an error if the script times out or the shell cannot start it.
    async fn execute(&self, launcher: &Launcher, out_folder: &Path) -> Result<Captured> {
        let mut shell = launcher.shell_without_keys(self.script)?;
        shell.env("GOALPOST_OUT", out_folder);
        shell.envs(
            on_disk::own_python_path(&launcher.folder, self.script)
                .map(|path| ("PYTHONPATH", path)),
        );
        let pack = self.first_check().pack.as_ref();
        let pack_folder = pack.map(|files| files.unpack()).transpose()?;
        match &pack_folder {
            Some(folder) => shell.env("GOALPOST_PACK", folder.path()),
            None => shell.env_remove("GOALPOST_PACK"),
        };

        let timeout = self.timeout();
        let mut group = launcher.spawn(shell)?;
        let Some(captured) = within(timeout, group.capture("", BackgroundProcesses::Kill)).await
        else {
            let printed = group.interrupt(&launcher.secrets).await;
            return Err(timeout_error(timeout.unwrap_or_default(), &printed));
        };
        let captured = captured?;
        let code = captured.exit_code;
        if CANNOT_START_CODES.contains(&code) && !self.awaits_script(launcher) {
            let secrets = &launcher.secrets;
            let stderr = secrets.excerpt(&captured.stderr, STDERR_EXCERPT_BYTES)?;
            return Err(hinted(
                format!(
                    "it could not start (exit {code}){}",
                    if stderr.is_empty() {
                        stderr
                    } else {
                        format!(": {stderr}")
                    }
                ),
                "install what is missing, such as the project's dependencies",
            ));
        }
        Ok(captured)
    }
}

fn timeout_error(timeout: Duration, printed: &str) -> anyhow::Error {
    let timeout = format_duration(timeout);
    let message = if printed.is_empty() {
        format!("it did not end within {timeout}")
    } else {
        format!("it did not end within {timeout}, and had printed: {printed}")
    };
    hinted(
        message,
        "look for what hangs, or raise the check's `timeout`",
    )
}

/// Copies the files at once, before another command can overwrite them.
fn copy_reports(
    files: ReportFiles,
    name_prefix: &str,
    blobs: &mut BlobFile,
) -> Result<Vec<(String, Blob)>> {
    let mut reports = Vec::new();
    for (name, (path, _)) in files {
        std::io::copy(&mut fs_err::File::open(path)?, blobs)?;
        reports.push((format!("{name_prefix}{name}"), blobs.finish_blob()));
    }
    Ok(reports)
}
