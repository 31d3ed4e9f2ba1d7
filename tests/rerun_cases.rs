//! Tests how `plugin test` plays and records reruns, and what a user is told about them.

use crate::support::{Project, assert_has, assert_lacks};

const TEST: [&str; 3] = ["plugin", "test", "mine.wasm"];
const UNDO_TEST: &str = "[[undo]]\npath = \"test.txt\"\n";

const IMPORT: &str = r#"(component
  (import "goalpost:check/reruns@0.1.1" (instance $reruns
    (type $undo-fields (record (field "path" string) (field "hunks" (option (list u32)))))
    (export "undo" (type $undo (eq $undo-fields)))
    (type $blob-fields (record (field "id" u32) (field "size" u64)))
    (export "blob" (type $blob (eq $blob-fields)))
    (type $file-fields (record (field "path" string) (field "content" $blob)))
    (export "report-file" (type $file (eq $file-fields)))
    (type $output-fields (record (field "name" string) (field "exit-code" s32)
      (field "stdout" $blob) (field "stderr" $blob) (field "reports" (list $file))))
    (export "output" (type $output (eq $output-fields)))
    (export "run" (func (param "undone" (list $undo)) (result (result (list $output) (error string)))))))"#;

/// The plugin undoes `test.txt`. It is pending if that rerun does not end, and otherwise passes or
/// fails as the rerun's first command exits with 0 or 1.
const BODY: &str = "
  (i32.store (i32.const 512) (i32.const 256))
  (i32.store (i32.const 516) (i32.const PATH_LENGTH))
  (call $rerun (i32.const 512) (i32.const 1) (i32.const 128))
  (i32.store8 (i32.const 68) (if (result i32) (i32.load8_u (i32.const 128))
    (then (i32.const 2))
    (else (i32.load offset=8 (i32.load (i32.const 132))))))";

fn rerunning_plugin() -> Vec<u8> {
    let edits = [
        ("(component", IMPORT),
        (
            "(core func $now",
            r#"(core func $rerun (canon lower (func $reruns "run") (memory $memory) (realloc $realloc)))
               (core func $now"#,
        ),
        (
            r#"(import "host" "now""#,
            r#"(import "host" "rerun" (func $rerun (param i32 i32 i32))) (import "host" "now""#,
        ),
        (
            r#"(export "open""#,
            r#"(export "rerun" (func $rerun)) (export "open""#,
        ),
        (r"\02\00\00\00{}", r#"\14\00\00\00{\"needs\":[\"reruns\"]}"#),
        ("BODY", BODY),
        ("PATH_LENGTH", "8"),
        ("PATH", "test.txt"),
    ];
    let mut text = include_str!("support/plugin.wat").to_owned();
    for (from, to) in edits {
        assert_has(&text, from);
        text = text.replace(from, to);
    }
    wat::parse_str(text).unwrap()
}

/// The case has no rerun yet.
fn with_case() -> Project {
    let project = Project::new();
    project.write("mine.wasm", rerunning_plugin());
    project.write("cases/one/baseline/test.txt", "old\n");
    project.write("cases/one/current/test.txt", "new\n");
    project.write("cases/one/output/exit-code", "0");
    project
}

#[test]
fn a_rerun_is_answered_from_its_folder() {
    for (path, content, status) in [
        ("output/exit-code", "0", "pass"),
        ("output.unit/exit-code", "1", "fail"),
        ("error", "it timed out", "pending"),
    ] {
        let project = with_case();
        project.write("cases/one/rerun-1/undone.toml", UNDO_TEST);
        project.write(&format!("cases/one/rerun-1/{path}"), content);
        project.write("cases/one/expected.toml", format!("status = '{status}'"));
        project.goalpost(&TEST).exits(0);
    }
}

#[test]
fn a_case_fails_unless_its_reruns_are_the_plugins() {
    let undone = ("rerun-1/undone.toml", UNDO_TEST);
    let error = ("rerun-1/error", "");
    let one_hunk = "undo = [{ path = 'test.txt', hunks = [0] }]";
    for (files, cause) in [
        (vec![], "undoes test.txt, and the case has no rerun-1/"),
        (
            vec![error],
            "undoes nothing, but the plugin asks to undo test.txt",
        ),
        (
            vec![error, ("rerun-1/undone.toml", one_hunk)],
            "undoes test.txt (hunks [0]), but",
        ),
        (
            vec![undone, error, ("rerun-2/error", "")],
            "never asks for rerun-2/",
        ),
        (vec![("rerun-2/error", "")], "rerun-1 is missing"),
        (vec![undone], "needs either output/ or error"),
        (
            vec![undone, error, ("rerun-1/output/stdout", "")],
            "needs either",
        ),
        (
            vec![("rerun-1/undo.toml", "")],
            "did you mean `undone.toml`?",
        ),
        (vec![("rerun1/error", "")], "did you mean `rerun-1`?"),
    ] {
        let project = with_case();
        project.write("cases/one/expected.toml", "status = 'error'");
        for (path, content) in files {
            project.write(&format!("cases/one/{path}"), content);
        }
        project
            .goalpost(&[&TEST[..], &["--update"]].concat())
            .exits(1)
            .says(cause);
    }
}

#[test]
fn a_case_can_state_what_is_offered_for_approval() {
    let project = with_case();
    project.write("cases/one/case.toml", "allow-tests = ['tests/**']");
    project.write("cases/one/rerun-1/undone.toml", UNDO_TEST);
    project.write("cases/one/rerun-1/output/exit-code", "1");
    project.write("cases/one/expected.toml", "status = 'fail'\napproval = {}");
    project.goalpost(&TEST).exits(0);
    project.write(
        "cases/one/expected.toml",
        "status = 'fail'\napproval.subjects = ['a']",
    );
    project.goalpost(&TEST).exits(1).says("+subjects = []");
}

#[test]
fn recording_keeps_the_reruns_and_the_changed_files_without_secrets() {
    let secret = "sk-live-9f8e7d6c5b4a39281706";
    let config =
        "checks.mine = { plugin = 'mine.wasm', run.unit = 'echo $MY_TOKEN; grep new test.txt' }";
    let project = Project::with_config(config).env("MY_TOKEN", secret);
    project.write("mine.wasm", rerunning_plugin());
    project.write("test.txt", "old\n");
    project.write("other.txt", "not granted");
    project.commit();
    project.write("test.txt", "new\n");
    project.write("added.txt", secret);
    project.write(".env", "hidden");

    let record = [
        "plugin", "test", "--record", "mine", "--trust", "--cases", "../cases", "--json",
    ];
    let recorded = project.goalpost(&record).exits(0).json();
    assert_eq!(recorded["expected"]["status"], "fail");
    assert_has(&recorded["masked"], "rerun-1/output.unit/stdout");
    for (path, content) in [
        ("baseline/test.txt", "old\n"),
        ("current/test.txt", "new\n"),
        ("output.unit/exit-code", "0\n"),
        ("rerun-1/undone.toml", UNDO_TEST),
        ("rerun-1/output.unit/exit-code", "1\n"),
    ] {
        assert_eq!(project.read(&format!("../cases/mine/{path}")), content);
    }
    for (_, content) in project.files_under("../cases") {
        for private in [secret, "hidden", "not granted"] {
            assert_lacks(String::from_utf8_lossy(&content), private);
        }
    }
    project
        .goalpost(&[&TEST[..], &["--cases", "../cases"]].concat())
        .exits(0);
}

#[test]
fn the_user_is_told_that_a_plugin_needs_reruns() {
    let told = "reads the changed files, and reruns its commands";
    let project = Project::with_config("checks.mine = { plugin = 'mine.wasm', run = 'true' }");
    project.write("mine.wasm", rerunning_plugin());
    project.goalpost(&["check"]).exits(2).says(told);
    project.goalpost(&["trust"]).exits(0).says(told);
    project
        .goalpost(&["plugin", "add", "mine.wasm", "--name", "other"])
        .exits(0)
        .says(told);
    let inspect = ["plugin", "inspect", "mine.wasm"];
    project.goalpost(&inspect).exits(0).says(told);

    project.write("mine.wasm", crate::support::component::plugin("", ""));
    assert_lacks(project.goalpost(&["trust"]).exits(0).stdout, "reruns");
    assert_lacks(project.goalpost(&inspect).exits(0).stdout, "reruns");
}
