//! Tells the default `files` from globs that somebody chose.
//!
//! The host says which files are granted, and not by which globs. So an entry for an ignored file, which counts by
//! default, looks just like one that a `!` glob took out. But the default grants the config, which tells them apart.

use goalpost_sdk::{Inputs, PathGlobs, Revision};
use toml::{Table, Value};

const CONFIG: &str = "goalpost.toml";

pub fn has_default_files(inputs: &dyn Inputs) -> bool {
    // The checks are frozen when the goal is set, so a later edit to the config changes nothing.
    let is_granted = |at: &Revision| inputs.files(*at).iter().any(|file| file.path == CONFIG);
    let revision = [Revision::Baseline, Revision::Current]
        .into_iter()
        .find(is_granted);
    let config = revision.and_then(|at| inputs.text(at, CONFIG)?.parse::<Table>().ok());
    config.is_some_and(|config| !may_have_chosen_them(&config))
}

/// Whether `table`, or one inside it, is a coverage check whose own `files` grant the config.
fn may_have_chosen_them(table: &Table) -> bool {
    let is_coverage = table
        .get("plugin")
        .and_then(Value::as_str)
        .is_some_and(|plugin| plugin.contains("coverage"));
    match table.get("files").filter(|_| is_coverage) {
        Some(files) => is_choice_with_config(files),
        None => table
            .values()
            .filter_map(Value::as_table)
            .any(may_have_chosen_them),
    }
}

fn is_choice_with_config(files: &Value) -> bool {
    let files = files
        .as_array()
        .map_or(std::slice::from_ref(files), Vec::as_slice);
    let globs: Vec<_> = files
        .iter()
        .filter_map(Value::as_str)
        .map(str::to_owned)
        .collect();
    // An option may not be exclusions alone, but `files` may, and they then start from everything.
    globs != ["**"] && PathGlobs::try_from(globs).map_or(true, |globs| globs.matches(CONFIG))
}
