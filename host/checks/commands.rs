//! Runs the checks' commands, each once however many checks share it.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use indexmap::IndexMap;

use super::{Check, CheckPlan, Checks};
use crate::goal::format_duration;
use crate::hint::{explain, hinted};
use crate::process::{Captured, Stragglers, within};
use crate::sandbox::Output;
use crate::store::{Blob, BlobFile};
use crate::workspace::{Globs, Stamp, written_files};

/// What the shell exits with when it cannot run, or cannot find, a program.
const CANNOT_START: [i32; 2] = [126, 127];

/// The outcome of each command, by the check's name and the command's.
#[derive(Default)]
pub struct Executions(HashMap<(String, String), Result<Output, String>>);

impl Executions {
    /// Sorted by name. An error if any of the check's commands did not run to its end.
    pub fn of(&self, plan: &CheckPlan) -> Result<Vec<Output>> {
        let output = |name: &String| {
            self.0[&(plan.name.clone(), name.clone())]
                .clone()
                .map_err(|message| anyhow!(message))
        };
        plan.run.keys().map(output).collect()
    }

    /// Run one at a time, because two test runs in one workspace get in each other's way, and because a
    /// report must be traced to the command that wrote it.
    pub async fn run(
        &mut self,
        checks: &Checks,
        SharedCommand { script, sharers }: &SharedCommand<'_>,
    ) {
        let outputs = run_shared(checks, script, sharers).await;
        for (index, (check, name)) in sharers.iter().enumerate() {
            let outcome = match &outputs {
                Ok(outputs) => Ok(outputs[index].clone()),
                Err(error) => Err(format!("`{script}`: {}", explain(error))),
            };
            self.0
                .insert((check.plan.name.clone(), (*name).to_owned()), outcome);
        }
    }
}

pub struct SharedCommand<'a> {
    script: &'a str,
    /// Each check that has it, with its name for it.
    sharers: Vec<(&'a Check, &'a str)>,
}

impl SharedCommand<'_> {
    pub fn first_check(&self) -> &Check {
        self.sharers[0].0
    }

    pub fn check_names(&self) -> Vec<String> {
        self.sharers
            .iter()
            .map(|(check, _)| check.plan.name.clone())
            .collect()
    }
}

/// In the order of the first check that has each.
pub fn distinct(chosen: &[Arc<Check>]) -> Vec<SharedCommand<'_>> {
    // The same words mean another script in another pack.
    let mut sharers: IndexMap<_, Vec<(&Check, &str)>> = IndexMap::new();
    for check in chosen {
        for (name, script) in &check.plan.run {
            sharers
                .entry((script, &check.plan.pack))
                .or_default()
                .push((check, name));
        }
    }
    sharers
        .into_iter()
        .map(|((script, _), sharers)| SharedCommand { script, sharers })
        .collect()
}

/// For a caller that does not care what each command writes.
pub async fn run(checks: &Checks, chosen: &[Arc<Check>]) -> Executions {
    let mut executions = Executions::default();
    for command in distinct(chosen) {
        executions.run(checks, &command).await;
    }
    executions
}

async fn run_shared(
    checks: &Checks,
    command: &str,
    sharers: &[(&Check, &str)],
) -> Result<Vec<Output>> {
    let (root, secrets) = (&checks.workspace.root, &checks.launcher.secrets);
    let out = tempfile::Builder::new()
        .prefix("goalpost-out-")
        .tempdir()
        .context("cannot create $GOALPOST_OUT")?;
    let left_from_before: Vec<_> = sharers
        .iter()
        .map(|(check, _)| written_files(root, &check.reports))
        .collect();
    let timeout = sharers
        .iter()
        .map(|(check, _)| check.plan.timeout)
        .reduce(|a, b| Some(a?.max(b?)))
        .flatten();

    let mut shell = checks.launcher.shell_without_keys(command)?;
    let pack = sharers[0]
        .0
        .pack
        .as_ref()
        .map(|files| files.unpack())
        .transpose()?;
    shell
        .env("GOALPOST_OUT", out.path())
        .env_remove("GOALPOST_PACK");
    shell.envs(pack.iter().map(|folder| ("GOALPOST_PACK", folder.path())));
    let mut group = checks.launcher.spawn(shell)?;
    let Some(captured) = within(timeout, group.capture("", Stragglers::Kill)).await else {
        let printed = group.interrupt(secrets).await;
        let printed = if printed.is_empty() {
            printed
        } else {
            format!(", and had printed: {printed}")
        };
        let message = format!(
            "it did not end within {}{printed}",
            format_duration(timeout.unwrap_or_default())
        );
        return Err(hinted(
            message,
            "look for what hangs, or raise the check's `timeout`",
        ));
    };
    let Captured {
        exit_code,
        stdout,
        stderr,
    } = captured?;
    if CANNOT_START.contains(&exit_code) {
        let message = format!(
            "it could not start (exit {exit_code}): {}",
            secrets.excerpt(&stderr, 400)?
        );
        return Err(hinted(
            message,
            "install what is missing or, if the worker is to write it, guard it: `test -x ./it && ./it`",
        ));
    }

    let mut pack = BlobFile::temporary()?;
    let in_out = keep(
        written_files(out.path(), &Globs::new(&["**".to_owned()])?),
        "$GOALPOST_OUT/",
        &mut pack,
    )?;
    let output = |((check, name), before): (&(&Check, &str), Files)| {
        let mut written = written_files(root, &check.reports);
        written.retain(|path, file| before.get(path) != Some(file));
        let mut reports = [in_out.clone(), keep(written, "", &mut pack)?].concat();
        reports.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(Output {
            name: (*name).to_owned(),
            exit_code,
            stdout: stdout.clone(),
            stderr: stderr.clone(),
            reports,
        })
    };
    sharers.iter().zip(left_from_before).map(output).collect()
}

type Files = BTreeMap<String, (PathBuf, Stamp)>;

/// Copies the files at once, before another command can overwrite them.
fn keep(files: Files, prefix: &str, pack: &mut BlobFile) -> Result<Vec<(String, Blob)>> {
    files
        .into_iter()
        .map(|(name, (path, _))| Ok((format!("{prefix}{name}"), copy(&path, pack)?)))
        .collect()
}

fn copy(path: &Path, pack: &mut BlobFile) -> Result<Blob> {
    std::io::copy(&mut fs_err::File::open(path)?, pack)?;
    Ok(pack.finish_blob())
}
