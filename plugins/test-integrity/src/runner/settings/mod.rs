//! Finds changed settings in a runner's config that narrow the run or rewrite its result.

mod runners;
mod values;

use std::collections::BTreeSet;

use self::{
    runners::{RUNNERS, Role, Runner},
    values::ParsedConfig,
};
use super::{
    Config, first_word,
    selection::{self, Selection},
};
use crate::{
    findings::{Findings, Issue},
    paths::folder,
    test_files::TestFiles,
};

pub fn applies_to(path: &str) -> bool {
    RUNNERS.iter().any(|runner| runner.paths.is_match(path))
}

pub fn check(configs: &[Config], test_files: &TestFiles, findings: &mut Findings) {
    for runner in &RUNNERS {
        let mut own: Vec<_> = configs
            .iter()
            .copied()
            .filter(|config| runner.paths.is_match(config.path))
            .collect();
        own.sort_by_key(|config| folder(config.path));
        for siblings in own.chunk_by(|a, b| folder(a.path) == folder(b.path)) {
            check_folder(runner, siblings, test_files, findings);
        }
    }
}

/// Compares each config file with the old settings of all those in its folder, so that a setting
/// may move from one file to another.
fn check_folder(
    runner: &Runner,
    configs: &[Config],
    test_files: &TestFiles,
    findings: &mut Findings,
) {
    let parse = |path, text: Option<&str>| ParsedConfig::new(runner, path, text.unwrap_or(""));
    let old_files: Vec<_> = configs
        .iter()
        .map(|config| parse(config.path, config.before))
        .collect();
    let new_files: Vec<_> = configs
        .iter()
        .map(|config| parse(config.path, config.now))
        .collect();
    for (key, role) in runner.settings {
        let before: Vec<_> = old_files
            .iter()
            .flat_map(|file| file.values(key, *role))
            .collect();
        for (config, file) in configs.iter().zip(&new_files) {
            let mut now = file.values(key, *role);
            now.retain(|value| value != "autotests false" || !lists_every_test(config, test_files));
            if now == before {
                continue;
            }
            let tests = || test_files.near(config.path, runner.extensions);
            if let Some(narrowing) = find_narrowing(*role, &before, &now, tests) {
                let line = config.line_with(first_word(narrowing.value));
                let problem = format!("this setting {}", narrowing.effect);
                findings.add_shortcut(Issue::new(config.path, line, problem).advice("undo it"));
            }
        }
    }
}

/// Returns whether a Cargo manifest names each file in `tests`. It then needs no `autotests`, and
/// `cargo package` writes it that way.
fn lists_every_test(manifest: &Config, test_files: &TestFiles) -> bool {
    let text = manifest.now.unwrap_or("");
    test_files
        .near(manifest.path, &["rs"])
        .iter()
        .filter_map(|path| path.strip_prefix("tests/")?.strip_suffix(".rs"))
        .filter(|name| !name.contains('/'))
        .all(|name| text.contains(&format!("\"{name}\"")))
}

struct Narrowing<'a> {
    /// A value of the setting, by which its line is found.
    value: &'a str,
    /// What the setting does, as the end of a sentence.
    effect: String,
}

fn find_narrowing<'a, 'b>(
    role: Role,
    before: &[String],
    now: &'a [String],
    tests: impl Fn() -> Vec<&'b str>,
) -> Option<Narrowing<'a>> {
    let first = now.first()?;
    let old_values: BTreeSet<_> = before.iter().collect();
    let mut added = now.iter().filter(|value| !old_values.contains(value));
    match role {
        Role::Narrows | Role::Flags => {
            let value = added.next()?;
            let effect = format!("runs fewer tests or hides their failure, by `{value}`");
            Some(Narrowing { value, effect })
        }
        Role::Selects => {
            let test = selection::find_dropped(before, now, &tests())?;
            Some(Narrowing {
                value: first,
                effect: format!("no longer picks {test}"),
            })
        }
        Role::Excludes => {
            let old = Selection::new(before);
            let new = Selection::new(&added.cloned().collect::<Vec<_>>());
            let test = tests()
                .into_iter()
                .find(|test| new.matches(test) && !old.matches(test))?;
            Some(Narrowing {
                value: first,
                effect: format!("leaves out {test}"),
            })
        }
        Role::Lists => {
            let keeps_default = now.iter().any(|value| is_default_name(value));
            let drops_a_name = before.is_empty() || !old_values.is_subset(&now.iter().collect());
            (drops_a_name && !keeps_default).then(|| Narrowing {
                value: first,
                effect: "picks fewer tests".to_owned(),
            })
        }
    }
}

/// Returns whether `value` selects what the runner would select without the setting.
fn is_default_name(value: &str) -> bool {
    let stem = value.trim_end_matches(['*', '_']);
    matches!(stem, "test" | "Test" | "." | "")
}
