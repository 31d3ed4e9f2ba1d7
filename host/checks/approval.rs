//! Turns a plugin's call of `offer` into a fingerprint and a diff that the user can approve.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::inputs::PluginInputs;
use crate::goal::{Approvals, CheckResult, Offer, Status, counted};
use crate::sandbox::Revision;
use crate::secrets::Secrets;
use crate::text::truncate::{cut, share};
use crate::workspace::{Change, FileDiff};

/// This bounds the subjects and paths of all the offers in one call of `check` together.
const MAX_OFFERED_BYTES: usize = 16 << 20;
/// Each subject and path counts for this much more than its length, to bound their number.
const ITEM_BYTES: usize = 64;
const MAX_SHOWN_FILES: usize = 100;
const MAX_PATH_BYTES: usize = 300;
const MAX_DIFF_BYTES: usize = 48 << 10;

/// What a check needs in order to take the user's approval.
#[derive(Clone)]
pub struct ApprovalContext {
    pub approvals: Approvals,
    /// The diff is made from masked files, since a part of a secret could not be masked later.
    pub secrets: Arc<Secrets>,
}

/// What a plugin has passed to `offer`. Several calls add up.
#[derive(Clone, Default)]
pub struct Offered {
    pub subjects: BTreeSet<String>,
    pub paths: BTreeSet<String>,
    bytes: usize,
}

impl Offered {
    pub fn add(&mut self, subjects: Vec<String>, paths: Vec<String>) {
        let sizes = subjects
            .iter()
            .chain(&paths)
            .map(|it| it.len() + ITEM_BYTES);
        self.bytes = self.bytes.saturating_add(sizes.sum());
        if self.bytes <= MAX_OFFERED_BYTES {
            self.subjects.extend(subjects);
            self.paths.extend(paths);
        }
    }

    fn fingerprint(&self, inputs: &PluginInputs) -> String {
        let sides = |path| {
            [Revision::Baseline, Revision::Current].map(|at| {
                let entry = inputs.snapshot(at).get(path);
                entry.map(|entry| (entry.id.0, entry.kind as u8))
            })
        };
        let files: Vec<_> = self.paths.iter().map(|path| (path, sides(path))).collect();
        // JSON keeps the parts apart, whatever characters they hold.
        let parts = serde_json::json!([inputs.check.plan.name, self.subjects, files]);
        blake3::hash(parts.to_string().as_bytes())
            .to_hex()
            .to_string()
    }
}

/// Adds the plugin's offer to its `result`, if that is a failure which the user may approve.
pub fn add_offer(result: &mut CheckResult, inputs: &PluginInputs) {
    let offered = inputs.offered();
    let Some(context) = &inputs.check.approval else {
        return;
    };
    // An offer that names nothing is ignored, because its approval would cover any later failure.
    if result.status != Status::Fail || offered.bytes == 0 {
        return;
    }
    if offered.bytes > MAX_OFFERED_BYTES {
        result.summary.push_str("; too much to offer for approval");
        return;
    }
    let mut changes = inputs.all_changes();
    changes.retain(|change| offered.paths.contains(&*change.entry.path));
    let describe = |change: &Change<'_>| {
        let baseline = &inputs.baseline.files;
        baseline.describe_change(&inputs.workspace, &inputs.current, change, &context.secrets)
    };
    let files: Vec<FileDiff> = changes.iter().take(MAX_SHOWN_FILES).map(describe).collect();
    result.approval = Some(Offer {
        fingerprint: offered.fingerprint(inputs),
        approved: false,
        paths: files.iter().map(short_path).collect(),
        diff: joined_diff(&files, changes.len() - files.len()),
    });
}

fn short_path(file: &FileDiff) -> String {
    cut(&file.path, MAX_PATH_BYTES).into_owned()
}

/// Names every one of `files`, and shares the room among their diffs.
fn joined_diff(files: &[FileDiff], more_files: usize) -> String {
    let needs: Vec<usize> = files
        .iter()
        .map(|file| file.diff.as_ref().map_or(0, String::len))
        .collect();
    let mut blocks = Vec::new();
    for (file, room) in files.iter().zip(share(MAX_DIFF_BYTES, &needs)) {
        let title = format!("{} {}", file.kind, short_path(file).escape_debug());
        blocks.push(match &file.diff {
            Ok(diff) => format!("{title}\n{}", cut(diff, room).trim_end_matches('\n')),
            Err(why_not) => format!("{title} (not shown: {why_not})"),
        });
    }
    if more_files > 0 {
        blocks.push(format!("[cut: {}]", counted(more_files, "more file")));
    }
    blocks.join("\n")
}
