//! Keeps the entries of the reports that are within the check's `files`.

use std::collections::{HashMap, HashSet};

use goalpost_sdk::{Inputs, Locator, Revision};

use crate::{
    measure::{File, Files, name},
    merge::Part,
    placement::{Grant, Mapping, Placement},
};

/// A report in one of these belongs to the package that holds the folder.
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
    /// Whether every entry counts, even that of an ignored file, which no default glob grants.
    pub is_whole_report: bool,
    go_modules: Vec<(String, String)>,
}

/// How well the place of a report agrees with the file that one of its entries is taken for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Affinity {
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
    pub fn narrow(&self, parts: Vec<Part>) -> (Vec<Part>, Vec<String>) {
        if self.is_whole_report {
            return (parts, Vec::new());
        }
        let reported: HashSet<_> = parts
            .iter()
            .flat_map(|part| part.files.keys())
            .map(|path| name(path))
            .collect();
        let namesakes = self
            .paths
            .iter()
            .copied()
            .filter(|path| reported.contains(name(path)));
        let grant = Grant::new(namesakes, &self.go_modules);
        let placements: Vec<_> = parts.iter().map(|part| grant.place(part)).collect();
        let best = best_claims(&parts, &placements);

        let mut kept = Vec::new();
        let mut left_out = Vec::new();
        for (part, placements) in parts.iter().zip(&placements) {
            let mut files = Files::new();
            for ((written, file), placement) in part.files.iter().zip(placements) {
                let path = match *placement {
                    Placement::Granted { path, mapping }
                        if !is_namesake(part, file, mapping, path, best[path]) =>
                    {
                        path
                    }
                    Placement::Ambiguous => written,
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
            kept.push(Part {
                label: part.label.clone(),
                files,
            });
        }
        left_out.sort();
        left_out.dedup();
        (kept, left_out)
    }
}

/// For each granted file, the entry whose report lies nearest to it.
fn best_claims<'a>(
    parts: &'a [Part],
    placements: &[Vec<Placement<'a>>],
) -> HashMap<&'a str, (Affinity, &'a File)> {
    let mut best = HashMap::new();
    for (part, placements) in parts.iter().zip(placements) {
        for (file, placement) in part.files.values().zip(placements) {
            if let Placement::Granted { path, mapping } = placement {
                let claim = (affinity(&part.label, *mapping, path), file);
                let known = best.entry(*path).or_insert(claim);
                if claim.0 > known.0 {
                    *known = claim;
                }
            }
        }
    }
    best
}

/// Whether an entry that fits `path` means a file of the same name in a package that is not granted.
fn is_namesake(
    part: &Part,
    file: &File,
    mapping: Mapping,
    path: &str,
    best: (Affinity, &File),
) -> bool {
    if Locator::is_absolute(mapping.written) || file.has_statements() {
        return false;
    }
    let own = affinity(&part.label, mapping, path);
    if mapping.folder.is_empty() {
        // The entry spells the whole path, so only other lines can show that it means another file.
        return own < best.0 && !file.has_lines_of(best.1);
    }
    // One module may report on the classes of all the others, and a class's full name is seldom shared.
    own < best.0 || (own == Affinity::OtherPackage && file.qualified_name.is_none())
}

fn affinity(label: &str, mapping: Mapping, path: &str) -> Affinity {
    let (folder, file_name) = label.rsplit_once('/').unwrap_or(("", label));
    let home: Vec<_> = folder
        .split('/')
        .take_while(|name| !OUTPUT_FOLDERS.contains(name))
        .collect();
    let home = home.join("/");
    let is_in_a_package = !home.is_empty() && !home.starts_with('$');
    let stem = file_name.split('.').next();
    let mut hints = folder
        .split('/')
        .chain(stem)
        .filter(|name| !name.is_empty());

    if is_in_a_package && path.starts_with(&format!("{home}/")) {
        Affinity::SamePackage
    } else if is_in_a_package && home != folder {
        Affinity::OtherPackage
    } else if !is_in_a_package
        && hints.any(|hint| mapping.folder.split('/').any(|name| name == hint))
    {
        Affinity::SamePackage
    } else {
        Affinity::Unknown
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
