//! A test case: a plain folder with all that a plugin sees.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::expected::Expected;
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
/// git keeps no empty folder, so this file stands in one. No plugin sees it.
pub const PLACEHOLDER: &str = ".gitkeep";

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Settings {
    #[serde(deserialize_with = "strings")]
    pub files: Option<Vec<String>>,
    #[serde(skip_serializing_if = "toml::Table::is_empty")]
    pub with: toml::Table,
}

/// What the plugin reports on the case in `folder`.
pub fn run(folder: &Path, loaded: &LoadedPlugin) -> Result<Expected> {
    let names = names_in(
        folder,
        &[
            SETTINGS,
            EXPECTED,
            BASELINE,
            CURRENT,
            OUTPUT,
            BASELINE_OUTPUT,
        ],
    )?;
    let advice = |key: &str| {
        (key == "run")
            .then(|| format!("a case runs no command: put what it printed in {OUTPUT}/{STDOUT}"))
    };
    let settings: Settings = Source::read(&folder.join(SETTINGS))?
        .map(|source| source.parse(advice))
        .transpose()?
        .unwrap_or_default();
    let options = serde_json::to_value(&settings.with)?;
    if let Err(complaint) = loaded.plugin.validate(&options.to_string())? {
        return Ok(Expected::error(complaint));
    }

    let empty = tempfile::tempdir()?;
    let mut blobs = BlobFile::temporary()?;
    let present = |name| Some(folder.join(name)).filter(|path| path.exists());
    let current = present(CURRENT).unwrap_or_else(|| empty.path().to_owned());
    let trial = Trial {
        baseline: present(BASELINE).unwrap_or_else(|| current.clone()),
        current,
        baseline_outputs: Some(outputs(folder, &names, BASELINE_OUTPUT, &mut blobs)?)
            .filter(|all| !all.is_empty()),
        outputs: outputs(folder, &names, OUTPUT, &mut blobs)?,
    };
    let mut files = settings
        .files
        .map_or_else(|| loaded.manifest().map(|manifest| manifest.files), Ok)?;
    files.extend((!files.is_empty()).then(|| format!("!{PLACEHOLDER}")));
    let plan = CheckPlan {
        name: String::new(),
        plugin: String::new(),
        digest: loaded.code.digest.clone(),
        files,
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
        pack: None,
        policy: None,
    };
    let check = Check::new(plan, loaded.plugin.clone(), None)
        .with_context(|| format!("`files` in {SETTINGS}"))?;
    Ok(trial.run(check)?.into())
}

/// The names are sorted. An unknown one is an error, since the case would otherwise test something
/// other than what was meant.
fn names_in(folder: &Path, known: &[&str]) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs_err::read_dir(folder)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let kind = name
            .split_once('.')
            .map(|(kind, _)| kind)
            .filter(|kind| kind.ends_with(OUTPUT))
            .unwrap_or(&name);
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

fn outputs(case: &Path, names: &[String], kind: &str, blobs: &mut BlobFile) -> Result<Vec<Output>> {
    let commands = names.iter().filter_map(|name| {
        Some((
            name.strip_prefix(kind)?.trim_start_matches('.'),
            case.join(name),
        ))
    });
    commands
        .map(|(command, folder)| output(command, &folder, blobs))
        .collect()
}

fn output(name: &str, folder: &Path, blobs: &mut BlobFile) -> Result<Output> {
    names_in(
        folder,
        &[
            STDOUT,
            STDERR,
            EXIT_CODE,
            REPORT_FOLDERS[0].0,
            REPORT_FOLDERS[1].0,
        ],
    )?;
    let exit_code = if_present(fs_err::read(folder.join(EXIT_CODE)))?
        .map_or(Ok(0), |bytes| decode(&bytes).trim().parse());
    let no_number = |_| {
        hinted(
            format!("{} is not a number", folder.join(EXIT_CODE).display()),
            "write one, such as 1",
        )
    };
    let mut reports = BTreeMap::new();
    for (subfolder, prefix) in REPORT_FOLDERS {
        for (path, file) in files_under(&folder.join(subfolder)) {
            reports.insert(format!("{prefix}{path}"), blob(&file, blobs)?);
        }
    }
    Ok(Output {
        name: name.to_owned(),
        exit_code: exit_code.map_err(no_number)?,
        stdout: blob(&folder.join(STDOUT), blobs)?,
        stderr: blob(&folder.join(STDERR), blobs)?,
        reports: reports.into_iter().collect(),
    })
}

fn files_under(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> {
    let walk = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .build()
        .flatten();
    walk.map(ignore::DirEntry::into_path)
        .filter(|path| path.is_file() && !path.ends_with(PLACEHOLDER))
        .filter_map(move |path| {
            Some((
                path.strip_prefix(folder)
                    .ok()?
                    .to_string_lossy()
                    .into_owned(),
                path,
            ))
        })
}

/// Empty for a file that is not there.
fn blob(path: &Path, blobs: &mut BlobFile) -> Result<Blob> {
    if let Some(mut file) = if_present(fs_err::File::open(path))? {
        std::io::copy(&mut file, blobs)?;
    }
    Ok(blobs.finish_blob())
}
