//! Tests which folders of a workspace have their tests run with no config, and what is said of them.

use crate::init::{config_of, project_of};
use crate::support::{Model, Project, assert_has, assert_lacks};

const JEST: &str = r#"{"scripts": {"test": "jest"}}"#;

/// Returns the names of the checks that run tests, separated by spaces.
fn test_checks(project: &Project) -> String {
    let config = config_of(project, &[]);
    let names = config["checks"].as_table().unwrap().keys();
    let names = names.filter(|name| *name != "test-integrity");
    names.cloned().collect::<Vec<_>>().join(" ")
}

#[test]
fn each_project_of_a_monorepo_is_run_once() {
    for (files, checks) in [
        (
            "package.json=JEST|a.test.js|backend/requirements.txt=pytest|backend/tests/test_a.py",
            "tests-js tests-backend-python",
        ),
        (
            "services/api/go.mod|services/api/a_test.go|services/web/package.json=JEST|services/web/a.test.js",
            "tests-services/api-go tests-services/web-js",
        ),
        (
            r#"package.json={"scripts": {"test": "npm test --workspaces"}}|a/package.json=JEST|a/a.test.js|b/package.json=JEST|b/b.test.js"#,
            "tests-a-js tests-b-js",
        ),
        (
            "package.json=JEST|packages/a/package.json={}|packages/a/a.test.js",
            "tests",
        ),
        (
            "Cargo.toml=[workspace]\nexclude = ['apart']|a/Cargo.toml|a/lib.rs=#[test]|apart/Cargo.toml|apart/lib.rs=#[test]",
            "tests-cargo tests-apart-cargo",
        ),
        (
            "go.work=use ./a|a/go.mod|a/a_test.go|b/go.mod|b/b_test.go",
            "tests-go tests-b-go",
        ),
        (
            "pom.xml=<module>a</module>|a/pom.xml|a/src/test/java/com/example/T.java",
            "tests",
        ),
        (
            r#"packages/templates/go.mod|packages/templates/a_test.go|web/package.json={"scripts": {"test": "node run.js"}}|web/run.js"#,
            "tests-packages/templates-go tests-web-js",
        ),
        (
            "go.mod|a_test.go|examples/a/go.mod|examples/a/a_test.go|tests/input/package.json=JEST",
            "tests",
        ),
    ] {
        let project = project_of(&files.replace("JEST", JEST));
        assert_eq!(test_checks(&project), checks, "{files}");
        assert_lacks(project.read("goalpost.toml"), "No runner");
    }
}

#[test]
fn tests_with_no_runner_are_named_by_their_own_folder() {
    let project = project_of(
        "go.mod|a_test.go|run_tests.sh|perl/t/a.t|tests/b_test.go|tests/test_helper.sh|tests/kit/a_test.rb|lua/a_spec.lua",
    );
    config_of(&project, &[]);
    assert_has(
        project.read("goalpost.toml"),
        "for the tests in lua/, perl/t/, tests/kit/.",
    );
}

#[test]
fn tests_that_the_runner_does_not_look_at_are_named() {
    for (files, folder) in [
        (
            "pytest.ini=[pytest]\ntestpaths = tests|tests/test_a.py|worker/tests/test_b.py",
            "worker/tests/",
        ),
        (
            "Gemfile|spec/a_spec.rb|test/b_test.rb=require 'minitest/autorun'",
            "test/",
        ),
        (
            r#"package.json=JEST|a.test.js|tests/e2e/package.json={"scripts": {"test": "node run.js"}}|tests/e2e/run.js"#,
            "tests/",
        ),
    ] {
        let project = project_of(&files.replace("JEST", JEST));
        config_of(&project, &[]);
        assert_has(
            project.read("goalpost.toml"),
            &format!("for the tests in {folder}."),
        );
    }
}

#[test]
fn no_step_of_a_test_script_that_runs_tests_is_dropped() {
    for (script, command) in [
        ("jest && node test/smoke.js", "CI=true npm test"),
        ("npm run unit && npm run smoke", "CI=true npm test"),
        ("mocha test/a && mocha test/b", "CI=true npm test"),
        (
            "xo && tsc && A=1 mocha src/*.spec.js && xo",
            "; tsc && A=1 mocha src/*.spec.js --no-bail",
        ),
        (
            "jest && npm test --prefix client",
            "npx --no -- jest --watchAll",
        ),
        ("xo && npm run unit", "npm run unit"),
    ] {
        let scripts = serde_json::json!({"test": script, "unit": "node --test", "smoke": "node test/smoke.js"});
        let project = project_of(&format!(
            r#"a.test.js|package.json={{"scripts": {scripts}}}"#
        ));
        let config = config_of(&project, &[]);
        assert_has(config["checks"]["tests"]["run"].as_str().unwrap(), command);
    }
}

#[test]
fn an_audit_after_the_tests_is_left_out() {
    let project = project_of(
        r#"test/a.js|package.json={"scripts": {"test": "tape test", "posttest": "npm audit"}, "devDependencies": {"tape": "5"}}"#,
    );
    let config = config_of(&project, &[]);
    assert_has(
        config["checks"]["tests"]["run"].as_str().unwrap(),
        "npm test --ignore-scripts",
    );
}

#[test]
fn a_member_of_a_workspace_uses_the_tools_of_its_root() {
    for (files, command) in [
        (
            r#"pnpm-workspace.yaml|package.json={"scripts": {"test": "pnpm -r test"}}|a/package.json=JEST|a/a.test.js"#,
            "cd a && pnpm run test --watchAll=false",
        ),
        (
            ".venv/pyvenv.cfg|libs/a/pyproject.toml|libs/a/test_a.py",
            "cd libs/a && PYTHONDONTWRITEBYTECODE=1 ../../.venv/bin/python -m pytest",
        ),
    ] {
        let config = config_of(&project_of(&files.replace("JEST", JEST)), &[]);
        assert_has(config["checks"]["tests"]["run"].as_str().unwrap(), command);
    }
}

/// Has a Go module whose test passes while `api/ok` exists, a crate with no Cargo to run it, and
/// tests in a language for which there is no runner.
fn mixed_project(model: &Model) -> Project {
    let project = project_of(
        "api/go.mod|api/a_test.go|api/ok|core/Cargo.toml|core/lib.rs=#[test]|app/test/a_test.dart",
    );
    project.write_program(
        "../bin/go",
        "#!/bin/sh\necho 'TAP version 13'; [ -e ok ] || printf 'not '; echo 'ok 1 a'; echo 1..1; [ -e ok ]",
    );
    project.judged_by(model)
}

#[test]
fn the_start_names_the_tests_that_run_and_those_that_do_not() {
    let model = Model::saying("met");
    mixed_project(&model)
        .run("touch notes", &[])
        .ends("met", 1)
        .says("Tests run in api/ (go test).")
        .says("No runner was found for the tests in app/test/.")
        .says("The tests in core/ (Cargo) cannot run, so `tests-core-cargo` is waived");
    mixed_project(&model)
        .run("rm api/ok", &["--max-turns", "1"])
        .ends("limit", 1);
    mixed_project(&model)
        .goalpost(&["check", "--trust"])
        .says("No runner was found for the tests in app/test/.");
    mixed_project(&model)
        .goalpost(&["init"])
        .exits(0)
        .says("No runner was found for the tests in app/test/.");
}

#[test]
fn tests_that_cannot_run_are_not_waived_when_no_others_run() {
    let model = Model::saying("met");
    let project = mixed_project(&model);
    project.sh("rm ../bin/go");
    project.run("touch ran", &[]).exits(2).says("not found");
    assert!(!project.path("ran").exists());
}

#[test]
fn a_runner_that_the_worker_breaks_is_not_waived_by_running_the_goal_again() {
    let model = Model::saying("met");
    let project = mixed_project(&model);
    project.write_program(
        "../bin/cargo",
        "#!/bin/sh\n[ -e broken ] && exit 127; printf 'TAP version 13\\nok 1 a\\n1..1\\n'",
    );
    project
        .run("touch core/broken", &["--max-turns", "1"])
        .ends("limit", 1);
    let again = project.run("touch notes", &["--max-turns", "1"]);
    assert_lacks(&again.stdout, "is waived");
    assert_ne!(project.status()["state"], "met");
}

#[test]
fn a_monorepo_of_sixty_packages_can_be_judged() {
    let model = Model::saying("met");
    let project = mixed_project(&model);
    for number in 0..60 {
        for file in ["go.mod", "a_test.go", "ok"] {
            project.write(&format!("packages/service-{number}/{file}"), "");
        }
    }
    project.run("touch notes", &[]).ends("met", 1);
    assert_has(&model.prompts()[0], "tests-packages/service-59-go");
}

#[test]
fn doctor_finds_a_missing_program_and_tests_with_no_runner() {
    let model = Model::saying("met");
    let doctor = |project: Project| {
        project
            .env("GOALPOST_WORKER", "cmd:true")
            .goalpost(&["doctor"])
    };
    doctor(mixed_project(&model))
        .exits(0)
        .says("`cargo` is not installed")
        .says("app/test/");
    let checked_by = |command: &str| {
        Project::with_config(&format!(
            "[checks.a]\nplugin = 'command'\nrun = '{command}'"
        ))
        .judged_by(&model)
    };
    doctor(checked_by("cd . && A=1 no-such-tool"))
        .exits(1)
        .says("`no-such-tool` is not installed")
        .says("--waive a");
    doctor(checked_by("./not-written-yet"))
        .exits(0)
        .says("unless the worker is to write it");
}
