//! What a run left in the workspace when it ended unmet. Whoever changes the files after that is the user.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::goal::{Byproducts, FileChange, Files, Fingerprint};
use crate::plan::Host;
use crate::store::{self, Document, GoalDir};
use crate::text::encoding::decode;
use crate::workspace::{BaselineFiles, CONFIG_FILE, Entry, Snapshot};

const FILE: &str = "leftovers.json";
/// A sample is enough to tell whether the work is still there.
const MAX_FILES: usize = 500;
const MAX_LINES: usize = 50;
const MAX_COMPARED_BYTES: u64 = 1 << 20;

#[derive(Serialize, Deserialize)]
pub struct Leftovers {
    files: Vec<LeftFile>,
    /// The text of the workspace's config.
    config: Option<String>,
    /// Whether that differed from the baseline.
    config_was_changed: bool,
}

impl Document for Leftovers {
    const VERSION: u32 = 1;
}

#[derive(Serialize, Deserialize)]
struct LeftFile {
    path: String,
    /// `None` for a file that was removed.
    content: Option<[u8; 20]>,
    /// These show the work in a file that has been edited again since.
    added_lines: Vec<Fingerprint>,
    removed_lines: Vec<Fingerprint>,
}

/// The files as they are now, and how they differ from `baseline`.
pub(super) fn changes(
    host: &Host,
    baseline: &BaselineFiles,
) -> Result<(Arc<Snapshot>, Vec<FileChange>)> {
    let files = baseline.snapshot(&host.workspace, &[])?;
    let mut changes = files.differences_from(baseline.files());
    // With no check to name it, an ignored file would seem to have been removed.
    changes.retain(|change| {
        !baseline
            .files()
            .get(&change.path)
            .is_some_and(Entry::is_hidden)
    });
    Ok((files, changes))
}

/// Empty for a file that is missing, and `None` for one that is too large or cannot be read.
fn lines(
    entry: Option<&Entry>,
    read: impl FnOnce(&Entry) -> Result<Vec<u8>>,
) -> Option<HashSet<Fingerprint>> {
    let Some(entry) = entry else {
        return Some(HashSet::new());
    };
    let bytes = Some(entry)
        .filter(|entry| entry.size <= MAX_COMPARED_BYTES)
        .and_then(|entry| read(entry).ok())?;
    Some(
        decode(&bytes)
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
            .map(|line| Fingerprint::of([line]))
            .collect(),
    )
}

fn config_text(host: &Host) -> Option<String> {
    std::fs::read(host.location.root.join(CONFIG_FILE))
        .ok()
        .map(|bytes| decode(&bytes).into_owned())
}

impl Leftovers {
    /// Call it when nothing of the worker's runs any more.
    pub(super) fn record(
        host: &Host,
        goal: &GoalDir,
        baseline: &BaselineFiles,
        byproducts: &Byproducts,
    ) -> Result<()> {
        let (now, mut changes) = changes(host, baseline)?;
        changes.retain(|change| !byproducts.is_output(change));
        let left = |change: &FileChange| {
            let before = lines(baseline.files().get(&change.path), |entry| {
                baseline.read(&host.workspace, entry, &now)
            });
            let after = lines(now.get(&change.path), |entry| host.workspace.read(entry));
            let (before, after) = before.zip(after).unwrap_or_default();
            LeftFile {
                path: change.path.to_string(),
                content: change.after,
                added_lines: after.difference(&before).take(MAX_LINES).copied().collect(),
                removed_lines: before.difference(&after).take(MAX_LINES).copied().collect(),
            }
        };
        let leftovers = Self {
            files: changes.iter().take(MAX_FILES).map(left).collect(),
            config: config_text(host),
            config_was_changed: changes.iter().any(|change| &*change.path == CONFIG_FILE),
        };
        store::save(&goal.file(FILE), &leftovers)
    }

    /// `None` for a goal that is active, and for one whose process died.
    pub(super) fn load(goal: &GoalDir) -> Option<Self> {
        store::load(&goal.file(FILE)).ok().flatten()
    }

    pub(super) fn forget(goal: &GoalDir) -> Result<()> {
        Ok(store::if_present(fs_err::remove_file(goal.file(FILE))).map(drop)?)
    }

    pub(super) fn are_still_there(&self, host: &Host, goal: &GoalDir) -> Result<bool> {
        if self.files.is_empty() {
            return Ok(false);
        }
        let (now, changes) = changes(host, &BaselineFiles::load(goal)?)?;
        let remains = |left: &LeftFile| {
            let Ok(place) = changes.binary_search_by(|change| (*change.path).cmp(&left.path))
            else {
                return false;
            };
            let has_no_telling_line = left.added_lines.is_empty() && left.removed_lines.is_empty();
            if changes[place].after == left.content || has_no_telling_line {
                return true;
            }
            lines(now.get(&left.path), |entry| host.workspace.read(entry)).is_none_or(|lines| {
                left.added_lines.iter().any(|line| lines.contains(line))
                    || left.removed_lines.iter().any(|line| !lines.contains(line))
            })
        };
        Ok(self.files.iter().any(remains))
    }

    /// Whether the config's present word on the check `name` is the user's. `goal` is a saved goal's name.
    pub(super) fn user_has_edited(&self, host: &Host, name: &str, goal: Option<&str>) -> bool {
        let now = config_text(host);
        let table_in = |text: &Option<String>| {
            let config = toml::Value::Table(text.as_ref()?.parse().ok()?);
            let of_goal =
                goal.and_then(|goal| config.get("goals")?.get(goal)?.get("checks")?.get(name));
            of_goal.or_else(|| config.get("checks")?.get(name)).cloned()
        };
        // An edit elsewhere in the file does not adopt what the worker did to this check.
        now != self.config && (!self.config_was_changed || table_in(&now) != table_in(&self.config))
    }
}
