//! Finds the commands besides tests and lint that a draft may use: types, coverage, and those that
//! the project names itself. Each is offered only if its tool seems to be installed.

use serde_json::Value;

use super::Folder;

/// A script or a target of one of these names looks at the project, and does not change it.
const NAMED: [&str; 9] = [
    "build",
    "check",
    "check-types",
    "format:check",
    "lint",
    "test",
    "type-check",
    "typecheck",
    "types",
];

const VARIANTS: [&str; 10] = [
    "ci",
    "css",
    "e2e",
    "integration",
    "js",
    "lint",
    "ts",
    "types",
    "typescript",
    "unit",
];

pub const TYPES: &str = "types, for `lint-count` or `command`";
pub const BUILD: &str = "compiles the code, for `command`";
pub const COVERAGE: &str = "line coverage, for `coverage`";
pub const LINT: &str = "lint, for `lint-count`";
const OWN: &str = "a command that the project names, for `command`";

#[derive(Clone)]
pub struct OtherCommand {
    pub purpose: &'static str,
    pub command: String,
    /// A glob of its reports, for a tool that cannot write them to `$GOALPOST_OUT`.
    pub reports: Option<&'static str>,
}

pub fn other(purpose: &'static str, command: impl Into<String>) -> OtherCommand {
    OtherCommand {
        purpose,
        command: command.into(),
        reports: None,
    }
}

pub fn is_on_path(program: &str) -> bool {
    which::which(program).is_ok()
}

/// `run` is how the package manager runs a script.
pub fn scripts(manifest: &Value, run: &str) -> impl Iterator<Item = OtherCommand> {
    let scripts = manifest["scripts"].as_object().into_iter().flatten();
    let names = scripts
        .map(|(name, _)| name)
        .filter(|name| only_looks(name));
    names.map(move |name| other(OWN, format!("{run} {name}")))
}

/// Also accepts a variant such as `test:unit`, but not `lint:fix` or `test:watch`.
fn only_looks(script: &str) -> bool {
    let is_variant = |(base, kind): (&str, &str)| NAMED.contains(&base) && VARIANTS.contains(&kind);
    NAMED.contains(&script) || script.split_once(':').is_some_and(is_variant)
}

pub fn has_make_target(folder: &Folder, name: &str) -> bool {
    let makefile = ["GNUmakefile", "makefile", "Makefile"]
        .into_iter()
        .find(|file| folder.has(file));
    folder
        .text(makefile.unwrap_or_default())
        .lines()
        .any(|line| {
            line.split_once(':').is_some_and(|(targets, rest)| {
                !line.starts_with(['\t', '#'])
                    && !targets.contains('=')
                    && !rest.trim_start_matches(':').starts_with('=')
                    && targets.split_whitespace().any(|target| target == name)
            })
        })
}

pub fn make_targets(folder: &Folder) -> Vec<OtherCommand> {
    NAMED
        .into_iter()
        .filter(|name| has_make_target(folder, name))
        .map(|name| other(OWN, format!("make {name}")))
        .collect()
}
