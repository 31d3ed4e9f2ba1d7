//! Keeps the entries of the reports that are within the check's `files`.

use std::collections::{HashMap, HashSet};

use goalpost_sdk::{Inputs, Locator, Revision};

use crate::{
    measure::{File, Files, file_name},
    merge::ParsedReport,
    path_mapping::{GrantedFiles, Mapping, Resolution},
};

/// The usual names of output folders. A report in one belongs to the package that holds the folder.
const OUTPUT_FOLDERS: [&str; 7] = [
    "coverage",
    ".coverage",
    "target",
    "build",
    "out",
    "reports",
    "TestResults",
];

pub struct Scope<'a> {
    paths: Vec<&'a str>,
    pub locator: Locator<'a>,
    /// Whether every entry counts, even one for a gitignored file, which the default globs do not
    /// grant.
    pub is_whole_report: bool,
    go_modules: Vec<(String, String)>,
}

/// Whether a report lies in the same package as the file that one of its entries resolves to.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Proximity {
    OtherPackage,
    Unknown,
    SamePackage,
}

impl<'a> Scope<'a> {
    pub fn new(inputs: &'a dyn Inputs, at: Revision, is_whole_report: bool) -> Self {
        let paths: Vec<_> = inputs.files(at).iter().map(|file| &*file.path).collect();
        let go_module = |path: &&str| {
            let folder = path.strip_suffix("go.mod")?;
            Some((module_path(&inputs.text(at, path)?)?, folder.to_owned()))
        };
        let go_modules = paths.iter().filter_map(go_module).collect();
        Self {
            locator: Locator::new(paths.iter().copied()),
            paths,
            is_whole_report,
            go_modules,
        }
    }

    /// Returns what is left of the reports, and the entries that were left out.
    pub fn filter(&self, reports: Vec<ParsedReport>) -> (Vec<ParsedReport>, Vec<String>) {
        if self.is_whole_report {
            return (reports, Vec::new());
        }
        let reported: HashSet<_> = reports
            .iter()
            .flat_map(|report| report.files.keys())
            .map(|path| file_name(path))
            .collect();
        let candidates = self
            .paths
            .iter()
            .copied()
            .filter(|path| reported.contains(file_name(path)));
        let granted = GrantedFiles::new(candidates, &self.go_modules);
        let resolutions: Vec<_> = reports
            .iter()
            .map(|report| granted.resolve(report))
            .collect();
        let best = nearest_entries(&reports, &resolutions);

        let mut kept = Vec::new();
        let mut left_out = Vec::new();
        for (report, resolutions) in reports.iter().zip(&resolutions) {
            let mut files = Files::new();
            for ((written, file), resolution) in report.files.iter().zip(resolutions) {
                let path = match *resolution {
                    Resolution::Granted { path, mapping }
                        if !is_from_other_package(report, file, mapping, path, best[path]) =>
                    {
                        path
                    }
                    Resolution::Ambiguous => written,
                    _ => {
                        left_out.push(written.clone());
                        continue;
                    }
                };
                files
                    .entry(path.to_owned())
                    .or_default()
                    .merge(file.clone());
            }
            kept.push(ParsedReport {
                label: report.label.clone(),
                files,
            });
        }
        left_out.sort();
        left_out.dedup();
        (kept, left_out)
    }
}

/// Returns, for each granted file, the entry whose report lies nearest to it.
fn nearest_entries<'a>(
    reports: &'a [ParsedReport],
    resolutions: &[Vec<Resolution<'a>>],
) -> HashMap<&'a str, (Proximity, &'a File)> {
    let mut best = HashMap::new();
    for (report, resolutions) in reports.iter().zip(resolutions) {
        for (file, resolution) in report.files.values().zip(resolutions) {
            if let Resolution::Granted { path, mapping } = resolution {
                let entry = (proximity(&report.label, *mapping, path), file);
                let known = best.entry(*path).or_insert(entry);
                if entry.0 > known.0 {
                    *known = entry;
                }
            }
        }
    }
    best
}

/// Returns whether an entry that resolves to `path` really refers to a file of the same name in a
/// package that is not granted.
fn is_from_other_package(
    report: &ParsedReport,
    file: &File,
    mapping: Mapping,
    path: &str,
    best: (Proximity, &File),
) -> bool {
    if Locator::is_absolute(mapping.written) || file.has_statements() {
        return false;
    }
    let own = proximity(&report.label, mapping, path);
    if mapping.folder.is_empty() {
        // The entry has the whole path, so only a different set of lines can show that it is
        // another file.
        return own < best.0 && !file.has_same_lines(best.1);
    }
    // One module may report on the classes of all the others, and a class's full name is seldom
    // shared.
    own < best.0 || (own == Proximity::OtherPackage && file.qualified_name.is_none())
}

fn proximity(label: &str, mapping: Mapping, path: &str) -> Proximity {
    let (folder, report_name) = label.rsplit_once('/').unwrap_or(("", label));
    let package: Vec<_> = folder
        .split('/')
        .take_while(|name| !OUTPUT_FOLDERS.contains(name))
        .collect();
    let package = package.join("/");
    let is_in_a_package = !package.is_empty() && !package.starts_with('$');
    let stem = report_name.split('.').next();
    // A report outside any package may still be named after one, as `$GOALPOST_OUT/api.xml` is.
    let is_in_mapping = |hint: &str| mapping.folder.split('/').any(|name| name == hint);
    let is_named_after_package = folder
        .split('/')
        .chain(stem)
        .any(|hint| !hint.is_empty() && is_in_mapping(hint));

    if is_in_a_package && path.starts_with(&format!("{package}/")) {
        Proximity::SamePackage
    } else if is_in_a_package && package != folder {
        Proximity::OtherPackage
    } else if !is_in_a_package && is_named_after_package {
        Proximity::SamePackage
    } else {
        Proximity::Unknown
    }
}

fn module_path(go_mod: &str) -> Option<String> {
    let declared = go_mod
        .lines()
        .find_map(|line| line.trim().strip_prefix("module"))?;
    Some(format!(
        "{}/",
        declared.split_whitespace().next()?.trim_matches('"')
    ))
}
