//! Detects a `test` task of Make or just, for a project that has no runner which goalpost knows.

use super::others::has_make_target;
use super::{Ecosystem, Folder, Toolchain};

pub const TASKS: Ecosystem = Ecosystem {
    name: "tasks",
    ..Ecosystem::DEFAULT
};

pub fn detect(folder: &Folder) -> Option<Toolchain> {
    let is_justfile = |name: &String| {
        name.trim_start_matches('.')
            .eq_ignore_ascii_case("justfile")
    };
    let justfile = folder
        .names()
        .into_iter()
        .find(is_justfile)
        .map(|name| folder.text(&name));
    let recipe = regex::Regex::new(r"(?m)^@?test( [^:\n]*)?:([^=]|$)").expect("a fixed pattern");
    let command = if has_make_target(folder, "test") {
        "make test"
    } else if justfile.is_some_and(|text| recipe.is_match(&text)) {
        "just test"
    } else {
        return None;
    };
    Some(Toolchain {
        runner: command,
        test: command.to_owned(),
        by_exit_code: true,
        has_tests: true,
        ..Toolchain::default()
    })
}
