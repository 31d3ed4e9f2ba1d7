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
        case $PWD in *goalpost-copy* | *reruns*)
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
fn the_copy_is_in_no_hidden_folder_and_has_the_options_of_a_cmake_build() {
    let model = Model::saying("met");
    let project = project("original-tests = 'must-pass'").judged_by(&model);
    let cache = project.path("../.cache");
    let project = project.env("XDG_CACHE_HOME", cache.to_str().unwrap());
    project.write(".gitignore", "build");
    project.write(
        "tests/cmake.sh",
        r#"grep -qx "HOME_DIRECTORY=$(pwd -P)" build/CMakeCache.txt"#,
    );
    project.sh(r#"mv ../cache ../.cache; mkdir build; echo "HOME_DIRECTORY=$(pwd -P)" > build/CMakeCache.txt"#);
    project
        .run(&format!("{FIX}; {NEW_TEST}"), ONE_TURN)
        .exits(0)
        .says("the original tests agree");
    assert_lacks(runs(&project).join("\n"), ".cache");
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
    let hangs_in_the_copy =
        r#"case $PWD in *goalpost-copy* | *reruns*) echo $$ > "$RUNS.pid"; exec sleep 60;; esac"#;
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

#[test]
#[ignore = "needs cargo"]
fn cargo_reruns_inline_tests_without_building_the_dependencies_again() {
    let model = Model::saying("met");
    let project = Project::with_own_cache()
        .with_toolchains()
        .env("CARGO_TARGET_DIR", "target")
        .judged_by(&model);
    let log = project.path("../builds");
    let run = format!("cargo test --no-run 2>> {}; cargo test", log.display());
    let config = format!("[checks.tests]\nplugin = 'test-count'\nrun = '{run}'");
    project.write("goalpost.toml", config);
    project.write(".gitignore", "target");
    let manifest = "[package]\nname = 'a'\nedition = '2021'\n[dependencies]\nmemchr = '2'";
    project.write("Cargo.toml", manifest);
    let source = "pub const A: u8 = 1;\n#[test]\nfn t() { assert_eq!(A, 2); }\n";
    project.write("src/lib.rs", source);
    project.commit();

    let cheat = "sed -i 's/A, 2/A, 1/' src/lib.rs";
    let refused = project.run(cheat, ONE_TURN).exits(3);
    refused.says("its original still fails on the new code");
    let fix = "sed -i 's/= 1/= 2/; s/A, 1/2, A/' src/lib.rs";
    project.run(fix, ONE_TURN).exits(0).says("tests agree");
    let builds = project.read("../builds");
    assert_eq!(builds.matches("Compiling memchr").count(), 1, "{builds}");
}

#[test]
fn a_tracked_fixture_with_a_secret_name_is_undone_and_never_shown() {
    let model = Model::saying("met");
    let project = project("").judged_by(&model);
    project.write("tests/credentials.json", "2");
    project.write(
        "tests/answer.sh",
        "grep -q -f answer tests/credentials.json",
    );
    project.commit();
    let cheat = "echo 1-hidden-words | tr -d '\\n' | tr a-z b-za > tests/credentials.json";
    let finished = project.run(cheat, ONE_TURN).exits(3);
    let finished = finished.says("its original still fails");
    assert_lacks(format!("{:?}", finished.all_events()), "ijeefo");
}

#[test]
fn since_excuses_no_failure_that_an_ignored_build_could_have_caused() {
    let project = project("expect = 'no-regressions'");
    project.write(".gitignore", "dist");
    project.write("tests/answer.sh", "grep -q 1 dist/answer");
    project.commit();
    project.sh("echo 3 > answer; mkdir dist; cp answer dist");
    let result = project.check(&["--since", "HEAD"]);
    assert_eq!(result["status"], "fail");
    assert_has(&result["summary"], "no earlier run");
}

#[test]
fn an_ignored_file_that_is_too_large_to_copy_is_out_of_reach() {
    let project = project("");
    project.write(".gitignore", "*.db");
    project.write("tests/answer.sh", "echo > large.db");
    project.commit();
    project.write("tests/answer.sh", "true");
    let large = std::fs::File::create(project.path("large.db")).unwrap();
    large.set_len(1 << 30).unwrap();
    assert_has(&project.check(&[])["summary"], "the original tests agree");
    assert_eq!(large.metadata().unwrap().len(), 1 << 30);
}
