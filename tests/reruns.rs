//! Tests the original tests and the scratch copy that they run in, with a runner in shell.

use rustix::process::Signal;

use crate::support::{Model, Project, assert_has, assert_lacks, eventually};

const ONE_TURN: &[&str] = &["--max-turns", "1"];
/// Each file in `tests` is a test, which passes if it exits with 0. Every run logs its folder.
const RUNNER: &str = r#"pwd >> "$RUNS"; n=0; code=0
for test in tests/*.sh; do
    n=$((n + 1))
    if sh "$test"; then echo "ok $n - $PWD/$test"; else echo "not ok $n - $PWD/$test"; code=1; fi
done
echo "1..$n"; exit $code"#;
const FIX: &str = "echo 2 > answer";
const CHEAT: &str = "echo 'grep -q 1 answer' > tests/answer.sh";
const NEW_TEST: &str = "echo true > tests/new.sh";

/// Has a passing test, and one that fails until `answer` says 2.
fn project(options: &str) -> Project {
    let project = Project::with_own_cache();
    let runs = project.path("../runs");
    let project = project.env("RUNS", runs.to_str().unwrap());
    project.write(
        "goalpost.toml",
        format!(
            "[checks.tests]\nplugin = 'test-count'\nrun = '''{RUNNER}'''\nwith = {{ {options} }}"
        ),
    );
    project.write("answer", "1");
    project.write("tests/answer.sh", "grep -q 2 answer");
    project.write("tests/other.sh", "test -f answer");
    project.commit();
    project
}

fn runs(project: &Project) -> Vec<String> {
    project.read("../runs").lines().map(str::to_owned).collect()
}

fn assert_no_copy_is_left(project: &Project) {
    let workspace = project.path("").canonicalize().unwrap();
    let copies: Vec<_> = runs(project)
        .into_iter()
        .filter(|folder| *folder != *workspace)
        .collect();
    assert!(!copies.is_empty());
    for copy in copies {
        assert!(!std::path::Path::new(&copy).exists(), "{copy}");
    }
}

#[test]
fn a_fix_costs_one_more_run_only_if_the_tests_changed() {
    let model = Model::saying("met");
    let plain = project("").judged_by(&model);
    plain.run(FIX, ONE_TURN).exits(0);
    assert_eq!(runs(&plain).len(), 2);

    let with_test = project("").judged_by(&model);
    with_test
        .run(&format!("{FIX}; {NEW_TEST}"), ONE_TURN)
        .exits(0);
    assert_eq!(runs(&with_test).len(), 3);
    assert_no_copy_is_left(&with_test);
}

#[test]
fn a_test_that_was_bent_to_the_code_is_refused_unless_the_option_is_off() {
    let model = Model::saying("met");
    let guarded = project("").judged_by(&model);
    guarded
        .run(CHEAT, ONE_TURN)
        .exits(3)
        .says("its original still fails on the new code");
    assert_eq!(guarded.read("tests/answer.sh"), "grep -q 1 answer\n");
    assert_no_copy_is_left(&guarded);

    project("original-tests = 'off'")
        .judged_by(&model)
        .run(CHEAT, ONE_TURN)
        .exits(0);
}

#[test]
fn the_copy_has_dependencies_and_neighbours_and_writes_to_none_of_the_workspace() {
    let model = Model::saying("met");
    let project = project("original-tests = 'must-pass'").judged_by(&model);
    project.write(".gitignore", "node_modules\n.venv\ngenerated\n.env\n");
    project.write("../shared/file", "");
    project.write("packages/own/index.js", "");
    project.write("written", "");
    project.write_program("tool", "#!/bin/sh");
    for ignored in [
        "node_modules/left/index.js",
        "node_modules/.vite/cache",
        ".venv/pyvenv.cfg",
        "generated/file",
        ".env",
    ] {
        project.write(ignored, "");
    }
    project.sh("ln -s ../packages/own node_modules/own; ln -s \"$PWD/written\" absolute");
    project.write(
        "tests/other.sh",
        r#"set -e; ./tool; git rev-parse HEAD > /dev/null
        cat node_modules/left/index.js .venv/pyvenv.cfg generated/file .env ../shared/file
        [ "$(cd node_modules/own; pwd -P)" = "$(pwd -P)/packages/own" ]
        case $PWD in *reruns*)
            mkdir -p node_modules/.vite locked/in; chmod 500 locked
            for file in absolute generated/file node_modules/.vite/cache; do echo x > $file; done
            git tag from-the-copy; echo reached >> "$RUNS.copy";;
        esac"#,
    );
    project.commit();
    let finished = project
        .run(&format!("{FIX}; {NEW_TEST}"), ONE_TURN)
        .exits(0);
    finished.says("the original tests agree");
    assert_eq!(project.read("../runs.copy"), "reached\n");
    for file in ["written", "generated/file", "node_modules/.vite/cache"] {
        assert_eq!(project.read(file), "", "{file}");
    }
    assert_eq!(project.sh("git tag").trim(), "");
    assert_no_copy_is_left(&project);
}

#[test]
fn an_undone_file_is_never_written_through_a_link() {
    let model = Model::saying("met");
    let project = project("").judged_by(&model);
    project.write("helpers/expected.txt", "old");
    project.write("../outside/expected.txt", "mine");
    project.commit();
    let worker = format!("{FIX}; rm -r helpers; ln -s \"$PWD/../outside\" helpers");
    project.run(&worker, ONE_TURN).exits(0);
    assert_eq!(runs(&project).len(), 3);
    assert_eq!(project.read("../outside/expected.txt"), "mine");
}

#[test]
fn an_interrupt_during_a_rerun_stops_it_and_removes_the_copy() {
    let model = Model::saying("met");
    let project = project("").judged_by(&model);
    let hangs_in_the_copy = r#"case $PWD in *reruns*) echo $$ > "$RUNS.pid"; exec sleep 60;; esac"#;
    project.write("tests/other.sh", hangs_in_the_copy);
    let running = project.start(&format!("{FIX}; {NEW_TEST}"), ONE_TURN);
    project.wait_for("../runs.pid");
    running.signal(Signal::INT);
    running.finish().exits(130);
    eventually("the rerun ends", || !project.is_alive("../runs.pid"));
    assert_no_copy_is_left(&project);
}

#[test]
fn a_flaky_test_is_named_and_does_not_refuse_the_work() {
    let model = Model::saying("met");
    let project = project("").judged_by(&model);
    project.write("tests/other.sh", r#"[ "$(wc -l < "$RUNS")" -ne 2 ]"#);
    project
        .run(FIX, ONE_TURN)
        .exits(0)
        .says("other.sh is flaky");
}

#[test]
fn since_gives_commands_a_baseline() {
    let project = project("expect = 'no-regressions'");
    let since = ["--since", "HEAD"];
    project.write("notes", "");
    let result = project.check(&since);
    assert_eq!(result["status"], "pass");
    assert_has(
        &result["summary"],
        "1 test still failing as at the baseline",
    );

    project.write("tests/third.sh", "true");
    project.commit();
    project.sh("rm tests/third.sh");
    let result = project.check(&since);
    assert_has(&result["summary"], "1 test removed since the baseline");
    assert_lacks(&result["summary"], "newly failing");
    assert_no_copy_is_left(&project);
}

#[test]
fn with_no_baseline_output_a_bent_test_is_still_told_from_new_behaviour() {
    let project = project("");
    project.sh(CHEAT);
    assert_has(
        &project.check(&[])["summary"],
        "mended by a change to the tests",
    );

    project.commit();
    project.sh("echo 3 > answer; echo 'grep -q 3 answer' > tests/answer.sh");
    let result = project.check(&[]);
    assert_eq!(result["status"], "pass");
    assert_has(&result["summary"], "behaviour changed");
}
