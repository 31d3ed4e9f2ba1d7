//! Checks that files, or the parts of them that match a pattern, are the same as at the baseline.

use goalpost_sdk::{
    Change, ChangeKind, Check, Finding, Inputs, Pattern, Report, Result, Revision, Status, export,
    text::{LineCounter, counted, excerpt},
};
use schemars::JsonSchema;
use serde::Deserialize;
use similar::algorithms::{Capture, Replace, myers};

const SHOWN_CHARS: usize = 200;

pub struct Unchanged;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Options {
    /// A regex. Only its matches must stay the same, file by file and in order.
    pattern: Option<Pattern>,
    /// Whether new files may appear.
    allow_added: bool,
}

impl Check for Unchanged {
    type Options = Options;
    const FILES: &[&str] = &["**"];

    fn check(options: &Options, inputs: &dyn Inputs) -> Result<Report> {
        if [Revision::Baseline, Revision::Current]
            .iter()
            .all(|at| inputs.files(*at).is_empty())
        {
            goalpost_sdk::bail!(
                "`files` matches no file, so there is nothing to protect: correct the globs"
            );
        }
        let mut candidates = inputs.changes();
        candidates.retain(|change| !(options.allow_added && change.kind == ChangeKind::Added));
        candidates.sort_by_key(|change| change.kind == ChangeKind::Added);

        let mut changed = 0;
        let mut findings = Vec::new();
        for change in &candidates {
            let differences = match &options.pattern {
                Some(pattern) => changed_matches(pattern, change, inputs),
                None => vec![changed_file(change, inputs)],
            };
            changed += usize::from(!differences.is_empty());
            findings.extend(
                differences
                    .into_iter()
                    .map(|finding| finding.at(&change.path)),
            );
        }

        let file_count = match changed {
            0 => inputs.files(Revision::Baseline).len(),
            _ => changed,
        };
        let files = counted(file_count, "file");
        let summary = match (&options.pattern, changed) {
            _ if file_count == 0 => {
                "nothing to compare: `files` matched no file at the baseline".to_owned()
            }
            (None, 0) => format!("{files} unchanged"),
            (None, _) => format!("{files} changed since the baseline"),
            (Some(pattern), 0) => format!(
                "the matches are unchanged in {files}; the pattern is `{}`",
                pattern.as_str()
            ),
            (Some(pattern), _) => format!(
                "the matches changed in {files}; the pattern is `{}`",
                pattern.as_str()
            ),
        };
        Ok(Report::new(Status::pass_if(changed == 0), summary)
            .count("changed", changed)
            .findings(findings))
    }
}

/// Returns a file's text at the baseline and now. A missing file counts as empty.
fn versions(change: &Change, inputs: &dyn Inputs) -> [String; 2] {
    [Revision::Baseline, Revision::Current]
        .map(|at| inputs.text(at, &change.path).unwrap_or_default())
}

fn changed_file(change: &Change, inputs: &dyn Inputs) -> Finding {
    match change.kind {
        ChangeKind::Added => Finding::new("added, but no file may be"),
        ChangeKind::Removed => Finding::new("removed, but must stay"),
        ChangeKind::Modified => {
            let [before, now] = versions(change, inputs);
            first_difference(&before, &now)
        }
    }
}

fn first_difference(before: &str, now: &str) -> Finding {
    if before.contains('\0') || now.contains('\0') {
        return Finding::new("this binary file changed");
    }
    let same = before
        .lines()
        .zip(now.lines())
        .take_while(|(old, new)| old == new)
        .count();
    match describe_difference(before.lines().nth(same), now.lines().nth(same)) {
        Some(message) => Finding::new(format!("first difference: {message}")).line(same + 1),
        None => Finding::new("the mode, the encoding or the line endings changed"),
    }
}

fn changed_matches(pattern: &Pattern, change: &Change, inputs: &dyn Inputs) -> Vec<Finding> {
    let [before, now] = versions(change, inputs);
    let old: Vec<_> = pattern
        .find_iter(&before)
        .map(|found| found.as_str())
        .collect();
    let (starts, new): (Vec<_>, Vec<_>) = pattern
        .find_iter(&now)
        .map(|found| (found.start(), found.as_str()))
        .unzip();

    let mut edits = Replace::new(Capture::new());
    let Ok(()) = myers::diff(&mut edits, &old, 0..old.len(), &new, 0..new.len());

    let mut lines = LineCounter::new(&now);
    let mut findings = Vec::new();
    for edit in edits.into_inner().ops() {
        let mut old_indexes = edit.old_range();
        let mut new_indexes = edit.new_range();
        while !(old_indexes.is_empty() && new_indexes.is_empty()) {
            let old_match = old_indexes.next().map(|index| old[index]);
            let new_index = new_indexes.next();
            let new_match = new_index.map(|index| new[index]);
            let Some(message) = describe_difference(old_match, new_match) else {
                continue;
            };
            findings.push(match new_index {
                Some(index) => Finding::new(message).line(lines.line_at(starts[index])),
                None => Finding::new(message),
            });
        }
    }
    findings
}

fn describe_difference(old: Option<&str>, new: Option<&str>) -> Option<String> {
    let shown = |text| excerpt(text, SHOWN_CHARS);
    match (old, new) {
        (Some(old), Some(new)) if old != new => {
            Some(format!("`{}` became `{}`", shown(old), shown(new)))
        }
        (Some(old), None) => Some(format!("`{}` was removed", shown(old))),
        (None, Some(new)) => Some(format!("`{}` was added", shown(new))),
        _ => None,
    }
}

export!(Unchanged);
