//! Lists the granted source files that no report measures. Most tools leave out a file that no test
//! loads.

use std::collections::HashSet;

use goalpost_sdk::{Inputs, Revision};

use crate::measure::{Files, file_name};

/// Groups of extensions that one tool measures. If a report has one of a group, the others are
/// expected too.
const FAMILIES: [&[&str]; 3] = [
    &[
        "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte",
    ],
    &["java", "kt", "scala", "groovy"],
    &["c", "cc", "cpp", "cxx"],
];
const TEST_WORDS: [&str; 6] = ["test", "tests", "spec", "specs", "conftest", "testdata"];

pub fn sources<'a>(inputs: &'a dyn Inputs, measured: &Files) -> Vec<&'a str> {
    let mut extensions: HashSet<_> = measured.keys().filter_map(|path| extension(path)).collect();
    for family in FAMILIES {
        if family.iter().any(|member| extensions.contains(member)) {
            extensions.extend(family);
        }
    }
    // An entry that resolved to no single file may be any file of that name, so those count as
    // measured.
    let unresolved: HashSet<_> = measured
        .keys()
        .filter(|path| !inputs.is_listed(path))
        .map(|path| file_name(path))
        .collect();

    let files = inputs
        .files(Revision::Current)
        .iter()
        .filter(|file| file.size > 0);
    files
        .map(|file| &*file.path)
        .filter(|path| extension(path).is_some_and(|extension| extensions.contains(extension)))
        .filter(|path| !measured.contains_key(*path) && !unresolved.contains(file_name(path)))
        .filter(|path| !is_test(path) && !path.ends_with(".d.ts"))
        .collect()
}

fn extension(path: &str) -> Option<&str> {
    file_name(path)
        .rsplit_once('.')
        .map(|(_, extension)| extension)
}

fn is_test(path: &str) -> bool {
    path.split(['/', '.', '_', '-']).any(|word| {
        TEST_WORDS
            .iter()
            .any(|known| word.eq_ignore_ascii_case(known))
    })
}
