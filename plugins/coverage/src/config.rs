//! Works out whether the check has the default `files`, or globs that somebody chose.
//!
//! The host says which files are granted, but not by which globs. A report's entry for a gitignored
//! file, which counts by default, therefore looks the same as one that a `!` glob excluded. The
//! default globs grant `goalpost.toml`, so the plugin reads that to tell the two cases apart.

use goalpost_sdk::{Inputs, PathGlobs, Revision};
use toml::{Table, Value};

const CONFIG: &str = "goalpost.toml";

pub fn has_default_files(inputs: &dyn Inputs) -> bool {
    // The baseline's config is preferred, because the checks are frozen when the goal is set and a
    // later edit does not affect them.
    let is_granted = |at: &Revision| inputs.files(*at).iter().any(|file| file.path == CONFIG);
    let revision = [Revision::Baseline, Revision::Current]
        .into_iter()
        .find(is_granted);
    let config = revision.and_then(|at| inputs.text(at, CONFIG)?.parse::<Table>().ok());
    config.is_some_and(|config| !has_custom_files(&config))
}

/// Returns whether `table`, or a table inside it, is a coverage check whose own `files` grant the
/// config.
fn has_custom_files(table: &Table) -> bool {
    let is_coverage = table
        .get("plugin")
        .and_then(Value::as_str)
        .is_some_and(|plugin| plugin.contains("coverage"));
    match table.get("files").filter(|_| is_coverage) {
        Some(files) => is_custom_and_grants_config(files),
        None => table
            .values()
            .filter_map(Value::as_table)
            .any(has_custom_files),
    }
}

fn is_custom_and_grants_config(files: &Value) -> bool {
    let files = files
        .as_array()
        .map_or(std::slice::from_ref(files), Vec::as_slice);
    let globs: Vec<_> = files
        .iter()
        .filter_map(Value::as_str)
        .map(str::to_owned)
        .collect();
    // `PathGlobs` rejects a list of only exclusions. In `files` such a list is allowed and starts
    // from everything, so an error counts as a match.
    globs != ["**"] && PathGlobs::try_from(globs).map_or(true, |globs| globs.matches(CONFIG))
}
