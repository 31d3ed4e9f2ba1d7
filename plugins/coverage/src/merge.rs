//! Merges reports, which may each write the path of the same file in a different way.

use std::collections::HashMap;

use goalpost_sdk::Locator;

use crate::measure::Files;

/// One report, with its paths as it wrote them.
pub struct ParsedReport {
    pub label: String,
    pub files: Files,
}

pub fn merge(mut reports: Vec<ParsedReport>, workspace: &Locator) -> Files {
    for report in &mut reports {
        resolve_paths(&mut report.files, |path| {
            workspace.find(path, &report.label)
        });
    }
    // A source file that is not granted cannot be looked up in the workspace, so it is matched
    // against the relative paths in the other reports.
    let paths = reports.iter().flat_map(|report| report.files.keys());
    let relative: Vec<_> = paths
        .filter(|path| !Locator::is_absolute(path))
        .cloned()
        .collect();
    let reported = Locator::new(relative.iter().map(String::as_str));

    let mut merged = Files::new();
    for mut report in reports {
        let own = report
            .files
            .keys()
            .filter(|path| !Locator::is_absolute(path))
            .cloned()
            .collect::<Vec<_>>();
        let is_from_other_report = |found: &&str| {
            own.binary_search_by(|path| path.as_str().cmp(found))
                .is_err()
        };
        resolve_paths(&mut report.files, |path| {
            reported.find(path, "").filter(is_from_other_report)
        });
        for (mut path, file) in report.files {
            // Several packages may each have a `src/index.js`. If two entries for such a path
            // measure different lines, they are different files and are kept apart.
            if workspace.is_ambiguous(&path)
                && merged
                    .get(&path)
                    .is_some_and(|other| !other.has_same_lines(&file))
            {
                path = format!("{path} (in {})", report.label);
            }
            merged.entry(path).or_default().merge(file);
        }
    }
    merged
}

/// Moves each entry to the path that `find` resolves it to. Two absolute paths in one report are
/// different files however alike they end, and so are two relative ones. If such entries resolve to
/// the same path, they therefore keep their own.
fn resolve_paths<'a>(files: &mut Files, find: impl Fn(&str) -> Option<&'a str>) {
    let resolve = |path: &String| Some((find(path)?, Locator::is_absolute(path)));
    let targets: Vec<_> = files.keys().map(resolve).collect();
    let mut entries_by_target: HashMap<_, usize> = HashMap::new();
    for target in targets.iter().flatten() {
        *entries_by_target.entry(*target).or_default() += 1;
    }
    for ((written, file), target) in std::mem::take(files).into_iter().zip(targets) {
        let path = match target {
            Some(target @ (resolved, _)) if entries_by_target[&target] == 1 => resolved.to_owned(),
            _ => written,
        };
        files.entry(path).or_default().merge(file);
    }
}
