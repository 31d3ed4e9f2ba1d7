//! Checks the files that tell a runner what to run: its config, scripts and ignore rules.

mod commands;
mod coverage;
mod gitignore;
mod makefile;
mod scripts;
mod selection;
mod settings;

use goalpost_sdk::PathGlobs;

use crate::{
    changes::ChangedFile,
    findings::{Findings, Issue},
    lazy_regex::{LazyRegex, regex},
    paths,
    test_files::TestFiles,
};

/// Matches a file that Python would import in place of the test runner. `python -m pytest` puts the
/// current folder first on the import path, and pytest adds the folder of the tests.
static SHADOWS_RUNNER: LazyRegex =
    regex(r"\A((src|tests?)/)?(_?pytest|unittest|pluggy)(\.py|/__(init|main)__\.py)\z");

/// The hidden folders that hold a runner's config. All other hidden folders are ignored.
const CONFIG_FOLDERS: [&str; 3] = [".cargo/", ".config/", ".mvn/"];

/// The text of a changed config file. It is `None` where the file does not exist.
#[derive(Clone, Copy)]
struct Config<'a> {
    path: &'a str,
    before: Option<&'a str>,
    now: Option<&'a str>,
}

impl Config<'_> {
    /// Finds the first line that now contains `text`.
    fn line_with(&self, text: &str) -> Option<usize> {
        let index = self.now?.lines().position(|line| line.contains(text))?;
        Some(index + 1)
    }
}

pub fn is_config(path: &str) -> bool {
    !paths::is_in_ignored_folder(without_config_folder(path))
        && (settings::applies_to(path)
            || scripts::applies_to(path)
            || gitignore::applies_to(path)
            || coverage::applies_to(path))
}

/// Returns the folder of `path`, less the hidden folder in which a runner looks for its config.
///
/// The file must be directly in that folder, because deeper ones such as `.cargo/registry` hold
/// installed code. The exception is the top-level `.config`, where a project may keep its scripts.
fn without_config_folder(path: &str) -> &str {
    let folder = paths::folder(path.trim_start_matches(".config/"));
    CONFIG_FOLDERS
        .iter()
        .filter_map(|name| folder.strip_suffix(name))
        .find(|parent| parent.is_empty() || parent.ends_with('/'))
        .unwrap_or(folder)
}

pub fn check(
    files: &[ChangedFile],
    allow: &PathGlobs,
    test_files: &TestFiles,
    findings: &mut Findings,
) {
    let mut configs = Vec::new();
    for file in files {
        let path = &file.path;
        if file.before.is_none() && SHADOWS_RUNNER.is_match(path) {
            let issue = Issue::in_file(path, "this file is imported in place of the test runner");
            findings.add_shortcut(issue.advice("remove it").never_approvable());
        }
        if is_config(path) {
            let before = file.before.as_deref().filter(|_| !allow.matches(path));
            configs.push(Config {
                path,
                before,
                now: file.now.as_deref(),
            });
        }
    }
    for config in &configs {
        if gitignore::applies_to(config.path) {
            gitignore::check(config, test_files, findings);
        }
    }
    let with_thresholds = files.iter().filter(|file| is_config(&file.path));
    coverage::check(&with_thresholds.collect::<Vec<_>>(), findings);
    // A folder that had no tests may configure its runner as it likes.
    configs.retain(|config| test_files.had_tests_near(config.path));
    settings::check(&configs, test_files, findings);
    for config in &configs {
        if scripts::applies_to(config.path) {
            scripts::check(config, test_files, findings);
        }
    }
}

fn first_word(text: &str) -> &str {
    text.split_once(' ').map_or(text, |(word, _)| word)
}
