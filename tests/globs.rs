//! Tests that the host and the plugins agree on one dialect of globs.
//!
//! Every implementation is run against the table in `sdk/globs.json`. A row lists the paths that
//! its globs match and miss, or a part of the message that refuses them.
//! The Rust SDK is tested natively, in `plugins/sdk/tests/globs.rs`.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::Project;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
struct Row {
    globs: Vec<String>,
    matches: Vec<String>,
    misses: Vec<String>,
    refused: Option<String>,
    refused_in_options: Option<String>,
}

fn table() -> Vec<Row> {
    serde_json::from_str(include_str!("../sdk/globs.json")).unwrap()
}

fn assert_refused(project: &Project, config: &str, reason: &str) {
    project.write("goalpost.toml", config);
    project
        .goalpost(&["check", "--trust"])
        .exits(2)
        .says(reason);
}

#[test]
fn files_follow_the_table() {
    let project = Project::new();
    let config = |row: &Row| {
        format!(
            "[checks.c]\nplugin = 'file-tally'\nfiles = {}\nwith.max = 0",
            json!(row.globs)
        )
    };
    for row in table().iter().filter(|row| !row.globs.is_empty()) {
        if let Some(reason) = &row.refused {
            assert_refused(&project, &config(row), reason);
            continue;
        }
        let project = Project::with_config(&config(row));
        let paths: Vec<_> = row.matches.iter().chain(&row.misses).collect();
        let is_folder = |path: &str| {
            paths
                .iter()
                .any(|other| other.starts_with(&format!("{path}/")))
        };
        let files: Vec<_> = paths.iter().filter(|path| !is_folder(path)).collect();
        for path in &files {
            project.write(path, "text");
        }
        let result = project.check(&[]);
        let findings = result["findings"].as_array().unwrap();
        for path in files {
            let is_granted = findings.iter().any(|finding| finding["path"] == **path);
            assert_eq!(
                is_granted,
                row.matches.contains(path),
                "{:?} on {path}",
                row.globs
            );
        }
    }
}

#[test]
fn a_negated_glob_narrows_what_is_allowed() {
    let config =
        |allow: &str| format!("[checks.i]\nplugin = 'test-integrity'\nwith.allow = [{allow}]");
    let project = Project::with_config(&config("'tests/old/**', '!tests/old/keep.py'"));
    for (index, path) in ["tests/test_a.py", "tests/old/keep.py", "tests/old/drop.py"]
        .into_iter()
        .enumerate()
    {
        project.write(
            path,
            format!("def test_{index}():\n    assert half(2) == {index}\n"),
        );
    }
    project.commit();
    for (removed, status) in [
        ("tests/test_a.py", "fail"),
        ("tests/old/keep.py", "fail"),
        ("tests/old/drop.py", "pass"),
    ] {
        project.sh(&format!("git checkout -q .; rm {removed}"));
        assert_eq!(
            project.check(&["--since", "HEAD"])["status"],
            status,
            "{removed}"
        );
    }
    assert_refused(
        &project,
        &config("'!tests/old/keep.py'"),
        "only narrows the others",
    );
}

/// `source` must be a check whose summary lists the `paths` that match `globs`, both of which are
/// its options.
fn a_built_plugin_follows_the_table(language: &str, file: &str, source: &str) {
    let project = Project::new().with_toolchains();
    project
        .goalpost(&["plugin", "new", "matcher", "--lang", language])
        .exits(0);
    project.write(&format!("matcher/{file}"), source);
    project.goalpost(&["plugin", "build", "matcher"]).exits(0);
    let plugin = project.sh("ls matcher/*.wasm");

    for row in table() {
        let paths = [&row.matches[..], &row.misses].concat();
        let options = format!(
            "with.globs = {}\nwith.paths = {}",
            json!(row.globs),
            json!(paths)
        );
        let config = format!("[checks.c]\nplugin = '{}'\n{options}", plugin.trim());
        if let Some(reason) = row.refused.or(row.refused_in_options) {
            assert_refused(&project, &config, &reason);
            continue;
        }
        project.write("goalpost.toml", config);
        let summary = project.check(&[])["summary"].clone();
        let matched: Value = serde_json::from_str(summary.as_str().unwrap()).unwrap();
        assert_eq!(matched, json!(row.matches), "{:?}", row.globs);
    }
}

#[test]
#[ignore = "needs componentize-py"]
fn python_options_follow_the_table() {
    let source = "
import json
from dataclasses import dataclass

from goalpost import Inputs, PathGlobs, Report, Status, check

@dataclass
class Options:
    paths: list[str]
    globs: PathGlobs = PathGlobs(['a/default'])

@check()
def matcher(options: Options, inputs: Inputs) -> Report:
    return Report(Status.PASS, json.dumps([path for path in options.paths if options.globs.matches(path)]))
";
    a_built_plugin_follows_the_table("python", "check.py", source);
}

#[test]
#[ignore = "needs jco"]
fn js_options_follow_the_table() {
    let source = "
import { Report, defineCheck, option } from '#goalpost';

export default defineCheck({
  options: { paths: option.list(option.string()), globs: option.pathGlobs().default(['a/default']) },
  check: ({ paths, globs }) => Report.pass(JSON.stringify(paths.filter((path) => globs.matches(path)))),
});
";
    a_built_plugin_follows_the_table("js", "check.js", source);
}
