//! A test case: a plain folder with all that a plugin sees.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::expected::Expected;
use super::reruns::{self, Player};
use crate::checks::{Check, CheckPlan, Trial};
use crate::config::{Source, When, strings};
use crate::hint::{hinted, suggest};
use crate::plan::LoadedPlugin;
use crate::sandbox::Output;
use crate::store::{Blob, BlobFile, if_present};
use crate::text::encoding::decode;

pub const SETTINGS: &str = "case.toml";
pub const EXPECTED: &str = "expected.toml";
pub const BASELINE: &str = "baseline";
pub const CURRENT: &str = "current";
/// A named command's folder ends with a dot and that name.
pub const OUTPUT: &str = "output";
pub const BASELINE_OUTPUT: &str = "baseline-output";
pub const STDOUT: &str = "stdout";
pub const STDERR: &str = "stderr";
pub const EXIT_CODE: &str = "exit-code";
/// Where a command's folder keeps report files, and how their paths start for a plugin.
pub const REPORT_FOLDERS: [(&str, &str); 2] = [("out", "$GOALPOST_OUT/"), ("reports", "")];
pub const PLACEHOLDER: &str = Trial::PLACEHOLDER;
const FIRST_RERUN: &str = "rerun-1";

const CASE_ENTRIES: [&str; 7] = [
    SETTINGS,
    EXPECTED,
    BASELINE,
    CURRENT,
    OUTPUT,
    BASELINE_OUTPUT,
    FIRST_RERUN,
];

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default, rename_all = "kebab-case")]
pub struct Settings {
    #[serde(deserialize_with = "strings")]
    pub files: Option<Vec<String>>,
    #[serde(deserialize_with = "strings", skip_serializing_if = "Option::is_none")]
    pub allow_tests: Option<Vec<String>>,
    #[serde(skip_serializing_if = "toml::Table::is_empty")]
    pub with: toml::Table,
}

impl Settings {
    fn read(case: &Path) -> Result<Self> {
        let hint_for_key = |key: &str| {
            let hint = format!("a case runs no command: put what it printed in {OUTPUT}/{STDOUT}");
            (key == "run").then_some(hint)
        };
        match Source::read(&case.join(SETTINGS))? {
            Some(source) => source.parse(hint_for_key),
            None => Ok(Self::default()),
        }
    }
}

/// What the plugin reports on the case in `folder`.
pub fn run(folder: &Path, loaded: &LoadedPlugin) -> Result<Expected> {
    let names = names_in(folder, &CASE_ENTRIES)?;
    let settings = Settings::read(folder)?;
    let options = serde_json::to_value(&settings.with)?;
    if let Err(complaint) = loaded.plugin.validate(&options.to_string())? {
        return Ok(Expected::error(complaint));
    }

    let empty = tempfile::tempdir()?;
    let mut blobs = BlobFile::temporary()?;
    let present = |name| Some(folder.join(name)).filter(|path| path.exists());
    let current = present(CURRENT).unwrap_or_else(|| empty.path().to_owned());
    let baseline_outputs = outputs(folder, &names, BASELINE_OUTPUT, &mut blobs)?;
    let player = Arc::new(Player::read(folder, &names, &mut blobs)?);
    let trial = Trial {
        baseline: present(BASELINE).unwrap_or_else(|| current.clone()),
        current,
        baseline_outputs: (!baseline_outputs.is_empty()).then_some(baseline_outputs),
        outputs: outputs(folder, &names, OUTPUT, &mut blobs)?,
        rerunner: player.clone(),
        allowed_tests: settings.allow_tests.unwrap_or_default(),
    };
    let manifest = loaded.manifest()?;
    let reruns = manifest.needs_reruns() && !trial.outputs.is_empty();
    let plan = CheckPlan {
        name: String::new(),
        title: None,
        plugin: String::new(),
        digest: loaded.code.digest.clone(),
        files: settings.files.unwrap_or(manifest.files),
        run: trial
            .outputs
            .iter()
            .map(|output| (output.name.clone(), String::new()))
            .collect(),
        reports: Vec::new(),
        options,
        required: true,
        when: When::Always,
        timeout: None,
        details: true,
        reruns,
        pack: None,
        policy: None,
    };
    let check = Check::new(plan, loaded.plugin.clone(), None)
        .with_context(|| format!("`files` in {SETTINGS}"))?;
    let (result, offered) = trial.run(check)?;
    player.ensure_played(&result)?;
    Ok(Expected::of(result, offered))
}

/// The names are sorted. An unknown one is an error, since the case would otherwise test something
/// other than what was meant.
pub fn names_in(folder: &Path, known: &[&str]) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs_err::read_dir(folder)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        // The folder of a named command's output is `output.NAME`.
        let kind = match name.split_once('.') {
            Some((kind, _)) if kind.ends_with(OUTPUT) => kind,
            _ if name.starts_with(reruns::FOLDER_PREFIX) => FIRST_RERUN,
            _ => &name,
        };
        if known.contains(&kind) {
            names.push(name);
        } else if !name.starts_with('.') && !name.to_lowercase().starts_with("readme") {
            let message = format!("{} has no meaning in a case", folder.join(&name).display());
            return Err(hinted(message, suggest(&name, known.iter().copied())));
        }
    }
    names.sort();
    Ok(names)
}

/// Reads each of the folders in `names` that starts with `kind`.
pub fn outputs(
    case: &Path,
    names: &[String],
    kind: &str,
    blobs: &mut BlobFile,
) -> Result<Vec<Output>> {
    let mut outputs = Vec::new();
    for name in names {
        if let Some(suffix) = name.strip_prefix(kind) {
            let command = suffix.trim_start_matches('.');
            outputs.push(output(command, &case.join(name), blobs)?);
        }
    }
    Ok(outputs)
}

fn output(command: &str, folder: &Path, blobs: &mut BlobFile) -> Result<Output> {
    let mut known = vec![STDOUT, STDERR, EXIT_CODE];
    known.extend(REPORT_FOLDERS.map(|(subfolder, _)| subfolder));
    names_in(folder, &known)?;

    let mut reports = BTreeMap::new();
    for (subfolder, prefix) in REPORT_FOLDERS {
        let root = folder.join(subfolder);
        for file in files_under(&root) {
            let path = file.strip_prefix(&root)?.display();
            reports.insert(format!("{prefix}{path}"), blob(&file, blobs)?);
        }
    }
    Ok(Output {
        name: command.to_owned(),
        exit_code: exit_code(&folder.join(EXIT_CODE))?,
        stdout: blob(&folder.join(STDOUT), blobs)?,
        stderr: blob(&folder.join(STDERR), blobs)?,
        reports: reports.into_iter().collect(),
    })
}

/// It is 0 if the file is missing.
fn exit_code(file: &Path) -> Result<i32> {
    let Some(bytes) = if_present(fs_err::read(file))? else {
        return Ok(0);
    };
    decode(&bytes).trim().parse().map_err(|_| {
        hinted(
            format!("{} is not a number", file.display()),
            "write one, such as 1",
        )
    })
}

fn files_under(folder: &Path) -> impl Iterator<Item = PathBuf> {
    ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .build()
        .flatten()
        .map(ignore::DirEntry::into_path)
        .filter(|path| path.is_file() && !path.ends_with(PLACEHOLDER))
}

/// The blob is empty if the file is missing.
fn blob(path: &Path, blobs: &mut BlobFile) -> Result<Blob> {
    if let Some(mut file) = if_present(fs_err::File::open(path))? {
        std::io::copy(&mut file, blobs)?;
    }
    Ok(blobs.finish_blob())
}
