//! Everything that tells a runner what to run: config, scripts and ignore rules.

mod commands;
mod ignore;
mod scripts;
mod selection;
mod settings;

use crate::{
    Edit,
    alarms::Alarms,
    languages,
    rx::{Rx, rx},
    tree::Tree,
};

/// `python -m pytest` puts the current folder first on the path, and pytest adds the folder of the tests.
static SHADOW: Rx =
    rx(r"\A((src|tests?)/)?(_?pytest|unittest|pluggy)(\.py|/__(init|main)__\.py)\z");

pub fn reads(path: &str) -> bool {
    !languages::is_set_aside(
        path.trim_start_matches(".cargo/")
            .trim_start_matches(".config/")
            .trim_start_matches(".mvn/"),
    ) && (settings::reads(path) || scripts::reads(path) || ignore::reads(path))
}

pub fn judge(edits: &[Edit], tree: &Tree, alarms: &mut Alarms) {
    for edit in edits
        .iter()
        .filter(|edit| edit.before.is_none() && SHADOW.is_match(&edit.path))
    {
        alarms.shortcut(
            &edit.path,
            0,
            "this file is imported in place of the test runner: remove it",
        );
    }
    let configs: Vec<_> = edits.iter().filter(|edit| reads(&edit.path)).collect();
    for edit in configs.iter().filter(|edit| ignore::reads(&edit.path)) {
        ignore::judge(edit, tree, alarms);
    }
    let configs: Vec<_> = configs
        .into_iter()
        .filter(|edit| tree.had_tests_near(&edit.path))
        .collect();
    settings::judge(&configs, tree, alarms);
    for edit in configs.iter().filter(|edit| scripts::reads(&edit.path)) {
        scripts::judge(edit, tree, alarms);
    }
}

/// The first line of `text` that has `part`, or 0.
fn line_of(text: Option<&str>, part: &str) -> usize {
    text.and_then(|text| text.lines().position(|line| line.contains(part)))
        .map_or(0, |index| index + 1)
}
