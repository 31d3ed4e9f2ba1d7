//! Joins reports that spell the path of one file in different ways.

use std::collections::HashMap;

use goalpost_sdk::Locator;

use crate::measure::Files;

/// One report, with paths as it has them.
pub struct Part {
    pub label: String,
    pub files: Files,
}

pub fn merge(mut parts: Vec<Part>, workspace: &Locator) -> Files {
    for part in &mut parts {
        rename(&mut part.files, |path| workspace.find(path, &part.label));
    }
    // Sources that are not granted are known only by the relative paths in other reports.
    let paths = parts.iter().flat_map(|part| part.files.keys());
    let relative: Vec<_> = paths
        .filter(|path| !Locator::is_absolute(path))
        .cloned()
        .collect();
    let reported = Locator::new(relative.iter().map(String::as_str));

    let mut merged = Files::new();
    for mut part in parts {
        let own = part
            .files
            .keys()
            .filter(|path| !Locator::is_absolute(path))
            .cloned()
            .collect::<Vec<_>>();
        let elsewhere = |found: &&str| {
            own.binary_search_by(|path| path.as_str().cmp(found))
                .is_err()
        };
        rename(&mut part.files, |path| {
            reported.find(path, "").filter(elsewhere)
        });
        for (mut path, file) in part.files {
            // Packages may each have a `src/index.js`, which only its lines tell from the others.
            if workspace.is_ambiguous(&path)
                && merged
                    .get(&path)
                    .is_some_and(|other| !other.has_lines_of(&file))
            {
                path = format!("{path} (in {})", part.label);
            }
            merged.entry(path).or_default().merge(file);
        }
    }
    merged
}

fn rename<'a>(files: &mut Files, find: impl Fn(&str) -> Option<&'a str>) {
    let found: Vec<_> = files
        .keys()
        .map(|path| find(path).map(|to| (to, Locator::is_absolute(path))))
        .collect();
    let mut claims: HashMap<_, usize> = HashMap::new();
    for claim in found.iter().flatten() {
        *claims.entry(claim).or_default() += 1;
    }
    // Two absolute paths in one report are two files however alike they end, and so are two relative ones.
    for ((path, file), claim) in std::mem::take(files).into_iter().zip(&found) {
        let path = claim
            .filter(|claim| claims[claim] == 1)
            .map_or(path, |(to, _)| to.to_owned());
        files.entry(path).or_default().merge(file);
    }
}
