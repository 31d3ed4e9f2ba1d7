//! The reruns of a test case. The plugin's first rerun is answered from `rerun-1/`, and so on.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};

use super::case::{OUTPUT, names_in, outputs};
use crate::checks::{PluginInputs, Rerun, Rerunner};
use crate::config::Source;
use crate::goal::CheckResult;
use crate::hint::hinted;
use crate::sandbox::{Output, Undo};
use crate::store::{BlobFile, if_present};
use crate::text::encoding::decode;

/// A rerun's folder has this name, and then its number.
pub const FOLDER_PREFIX: &str = "rerun-";
pub const UNDONE: &str = "undone.toml";
pub const ERROR: &str = "error";

/// The content of `undone.toml`.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Undone {
    pub undo: Vec<Undo>,
}

/// `index` counts from 0.
pub fn folder_name(index: usize) -> String {
    format!("{FOLDER_PREFIX}{}", index + 1)
}

fn read_rerun(folder: &Path, blobs: &mut BlobFile) -> Result<Rerun> {
    let names = names_in(folder, &[UNDONE, OUTPUT, ERROR])?;
    let outputs = outputs(folder, &names, OUTPUT, blobs)?;
    let outputs = match if_present(fs_err::read(folder.join(ERROR)))? {
        None if !outputs.is_empty() => Ok(outputs),
        Some(error) if outputs.is_empty() => Err(decode(&error).trim_end().to_owned()),
        _ => {
            return Err(hinted(
                format!("{} needs either {OUTPUT}/ or {ERROR}", folder.display()),
                format!(
                    "put what the command printed in {OUTPUT}/, or why it did not end in {ERROR}"
                ),
            ));
        }
    };
    Ok(Rerun {
        undone: read_undone(folder)?,
        outputs,
    })
}

/// The result is in the order that a [`Rerunner`] is given, so the file may use any order.
fn read_undone(folder: &Path) -> Result<Vec<Undo>> {
    let Some(source) = Source::read(&folder.join(UNDONE))? else {
        return Ok(Vec::new());
    };
    let Undone { mut undo } = source.parse(|_| None)?;
    undo.sort_by(|a, b| a.path.cmp(&b.path));
    for positions in undo.iter_mut().filter_map(|undo| undo.hunks.as_mut()) {
        positions.sort_unstable();
        positions.dedup();
    }
    Ok(undo)
}

/// Answers a plugin's reruns from the folders of a case.
pub struct Player {
    reruns: Vec<Rerun>,
    /// This holds what each of the plugin's reruns has undone.
    asked: Mutex<Vec<Vec<Undo>>>,
}

impl Player {
    /// `names` are the entries of the folder `case`.
    pub fn read(case: &Path, names: &[String], blobs: &mut BlobFile) -> Result<Self> {
        let folders = names.iter().filter(|name| name.starts_with(FOLDER_PREFIX));
        let mut reruns = Vec::new();
        for name in (0..folders.count()).map(folder_name) {
            if !names.contains(&name) {
                return Err(hinted(
                    format!("{} is missing", case.join(name).display()),
                    "number the reruns from 1, with no gap",
                ));
            }
            reruns.push(read_rerun(&case.join(name), blobs)?);
        }
        Ok(Self {
            reruns,
            asked: Mutex::default(),
        })
    }

    /// Fails unless the plugin has asked for exactly the case's reruns. This is not left to the
    /// plugin's `result`, because a case that expects an error would then accept a mismatch.
    pub fn ensure_played(&self, result: &CheckResult) -> Result<()> {
        let asked = lock(&self.asked);
        for (index, undone) in asked.iter().enumerate() {
            let folder = folder_name(index);
            let Some(rerun) = self.reruns.get(index) else {
                return Err(hinted(
                    format!(
                        "the plugin asks for a rerun that undoes {}, and the case has no {folder}/",
                        describe(undone)
                    ),
                    format!("add {folder}/ with {UNDONE} and {OUTPUT}/, or record the case again"),
                ));
            };
            if rerun.undone != *undone {
                return Err(hinted(
                    format!(
                        "{folder}/ undoes {}, but the plugin asks to undo {}",
                        describe(&rerun.undone),
                        describe(undone)
                    ),
                    format!(
                        "if the plugin is right, correct {folder}/{UNDONE} and its output, or \
                         record the case again"
                    ),
                ));
            }
        }
        if asked.len() < self.reruns.len() {
            let folder = folder_name(asked.len());
            return Err(hinted(
                format!(
                    "the plugin never asks for {folder}/, and reports {}: {}",
                    result.status, result.summary
                ),
                "if the plugin is right, delete that folder",
            ));
        }
        Ok(())
    }
}

impl Rerunner for Player {
    fn rerun(&self, _: &PluginInputs, undone: &[Undo]) -> Result<Result<Vec<Output>, String>> {
        let mut asked = lock(&self.asked);
        let next = self.reruns.get(asked.len());
        asked.push(undone.to_vec());
        next.filter(|rerun| rerun.undone == undone)
            .map(|rerun| rerun.outputs.clone())
            .ok_or_else(|| anyhow!("the case has no such rerun"))
    }
}

fn describe(undone: &[Undo]) -> String {
    let describe_one = |Undo { path, hunks }: &Undo| match hunks {
        Some(hunks) => format!("{path} (hunks {hunks:?})"),
        None => path.clone(),
    };
    if undone.is_empty() {
        return "nothing".to_owned();
    }
    let all: Vec<String> = undone.iter().map(describe_one).collect();
    all.join(", ")
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
