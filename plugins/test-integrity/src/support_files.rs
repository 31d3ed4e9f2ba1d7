//! Finds the unchanged files in which the changed tests may have their helpers.

use std::collections::BTreeSet;

use goalpost_sdk::{Change, ChangeKind, Inputs, Revision};

use crate::{
    changes::ChangedFile,
    languages,
    paths::{self, Discovery},
    source::tokens::is_word,
};

// These limits keep the cost in proportion to the change.
const MAX_FILES: usize = 50;
const MAX_FILE_SIZE: u64 = 1 << 18;

/// Reads the unchanged test files that a changed test names, or can use without naming them. Each
/// is returned with the same text at both revisions.
pub fn read(inputs: &dyn Inputs, changed: &[ChangedFile]) -> Vec<ChangedFile> {
    let is_test_file = |path: &str| paths::discovery(path) > Discovery::Never;
    let changed_paths: BTreeSet<_> = changed.iter().map(|file| file.path.as_str()).collect();
    let tests = changed.iter().filter(|file| is_test_file(&file.path));
    let folders: BTreeSet<_> = tests
        .clone()
        .map(|file| paths::folder(&file.path))
        .collect();
    let words: BTreeSet<_> = tests
        .filter_map(|file| file.now.as_deref())
        .flat_map(|text| text.split(|next| !is_word(next) && next != '-'))
        .collect();
    let is_in_scope = |path: &str| {
        let folder = paths::folder(path);
        match paths::file_name(path) {
            "conftest.py" => folders.iter().any(|each| each.starts_with(folder)),
            name if name.ends_with("_test.go") => folders.contains(folder),
            _ => words.contains(module_name(path)),
        }
    };
    inputs
        .files(Revision::Current)
        .iter()
        .filter(|file| file.size <= MAX_FILE_SIZE && languages::of(&file.path).is_some())
        .filter(|file| is_in_scope(&file.path) && is_test_file(&file.path))
        .filter(|file| !changed_paths.contains(file.path.as_str()))
        .take(MAX_FILES)
        .map(|file| {
            let text = inputs.text(Revision::Current, &file.path);
            ChangedFile {
                path: file.path.clone(),
                before: text.clone(),
                now: text,
            }
        })
        .collect()
}

/// Returns the name by which other code imports the file at `path`.
fn module_name(path: &str) -> &str {
    match paths::file_name(path).split('.').next().unwrap_or_default() {
        "mod" | "index" | "__init__" => paths::file_name(paths::folder(path).trim_end_matches('/')),
        stem => stem,
    }
}

/// Returns the name and the text of each new JSON file among the tests, into which cases may have
/// moved.
pub fn read_new_json<'a>(inputs: &dyn Inputs, changes: &'a [Change]) -> Vec<(&'a str, String)> {
    let is_new_json = |change: &&Change| {
        change.kind == ChangeKind::Added && change.path.rsplit('.').next() == Some("json")
    };
    let read = |change: &'a Change| {
        Some((
            paths::file_name(&change.path),
            inputs.text(Revision::Current, &change.path)?,
        ))
    };
    changes
        .iter()
        .filter(is_new_json)
        .take(MAX_FILES)
        .filter_map(read)
        .collect()
}
