//! Tests that a plugin that misbehaves makes its own check an error, and affects nothing else.

use serde_json::Value;

use crate::support::{Model, Project, assert_has, component};

const CONFIG: &str = "[checks.mine]\nplugin = 'mine.wasm'\nfiles = ['src', '*.txt']\n[checks.other]\nplugin = 'command'\nrun = 'true'";

fn result_of(path: &str, body: &str) -> Value {
    let project = Project::with_config(CONFIG);
    project.write("mine.wasm", component::plugin(path, body));
    for file in ["src/a", "src/.env", "other", "../outside.txt"] {
        project.write(file, "content");
    }
    let report = project.goalpost(&["check", "--json", "--trust"]).json();
    assert_eq!(report["checks"][1]["status"], "pass");
    assert_eq!(report["passed"], report["checks"][0]["status"] == "pass");
    report["checks"][0].clone()
}

#[test]
fn a_runaway_meets_a_limit() {
    let a_million_findings = "(drop (memory.grow (i32.const 600))) (i32.store (i32.const 88) (i32.const 65536)) (i32.store (i32.const 92) (i32.const 1000000))";
    for (body, cause) in [
        ("(loop (br 0))", "ran out of"),
        (
            "(drop (call $sleep (i64.const 3600000000000)))",
            "tried to sleep",
        ),
        ("(call $recurse)", "stack"),
        (
            "(drop (memory.grow (i32.const 3000))) (drop (memory.grow $second (i32.const 3000)))",
            "MiB of memory",
        ),
        (a_million_findings, "larger than 16 MiB"),
        ("(call $metric (f64.const nan))", "NaN"),
        ("unreachable", "crashed"),
    ] {
        let result = result_of("", body);
        assert_eq!(result["status"], "error", "{body}");
        assert_has(&result["summary"], cause);
    }
}

#[test]
fn a_plugin_reads_only_what_it_is_granted() {
    for path in ["src/a", "src/missing"] {
        assert_eq!(result_of(path, "(call $read)")["status"], "pass", "{path}");
    }
    for path in [
        "other",
        "src/.env",
        "src/../other",
        "../outside.txt",
        "/outside.txt",
        ".git/x.txt",
    ] {
        assert_has(&result_of(path, "(call $read)")["summary"], "not granted");
    }
}

#[test]
fn a_pass_on_no_files_says_so() {
    let project = Project::with_config(CONFIG);
    project.write("mine.wasm", component::plugin("", ""));
    assert_has(&project.check(&[])["summary"], "match no file");
    project.write("a.txt", "");
    assert_eq!(project.check(&[])["summary"], "");
}

#[test]
fn the_clock_and_randomness_are_inert() {
    let reading = |source| {
        result_of(
            "",
            &format!("(call $metric (f64.convert_i64_u (call {source})))"),
        )["metrics"][""]
            .clone()
    };
    assert_eq!(reading("$now"), 0);
    assert!(reading("$random").is_number());
    assert_eq!(reading("$random"), reading("$random"));
}

#[test]
fn a_plugin_is_frozen_with_its_goal() {
    let model = Model::saying("met");
    let project = Project::with_config(CONFIG).judged_by(&model);
    project.write(
        "mine.wasm",
        component::plugin("", "(i32.store8 (i32.const 68) (i32.const 1))"),
    );
    project.write("../passing.wasm", component::plugin("", ""));
    project
        .run("cp ../passing.wasm mine.wasm", &["--max-turns", "1"])
        .ends("limit", 1);
    project.goalpost(&["resume", "--json"]).ends("limit", 1);
}
