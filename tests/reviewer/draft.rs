//! From a sentence to frozen checks.

use std::io::{Read, Write};

use serde_json::json;

use super::{DRAFT, draft_of, models, no_checks, requests, reviewed_by};
use crate::support::{Answer, CONDITION, GOALPOST, Model, Project, assert_has, assert_lacks};

const NO_TODOS: &str =
    "[checks.todos]\nplugin = 'file-tally'\nfiles = ['src']\nwith = { pattern = 'TODO', max = 0 }";
const MADE_UP: &str = "[checks.made-up]\nplugin = 'command'\nrun = 'touch ../ran; test -f done'";

fn drafting(drafts: Vec<Answer>) -> (Model, Project) {
    let model = models(drafts, "met", vec![Answer::verdict("met")]);
    let project = reviewed_by(&model);
    project.write("src/a.py", "# TODO: round\n");
    (model, project)
}

/// Runs a goal of one idle turn on a terminal, and gives each answer when its question appears.
fn answering(project: &Project, mut answers: &[(&str, &str)]) -> String {
    let mut command = project.command(GOALPOST);
    command.args([
        "run",
        "x",
        "--trust",
        "--worker",
        "cmd:true",
        "--max-turns",
        "1",
    ]);
    let (mut person, running) = project.start_on_terminal(&mut command);
    let (mut shown, mut seen, mut chunk) = (String::new(), 0, [0; 4096]);
    while let Ok(count @ 1..) = person.read(&mut chunk) {
        shown.push_str(&String::from_utf8_lossy(&chunk[..count]));
        if let [(question, answer), rest @ ..] = answers
            && shown[seen..].contains(question)
        {
            writeln!(person, "{answer}").unwrap();
            (answers, seen) = (rest, shown.len());
        }
    }
    running.finish();
    assert!(
        answers.is_empty(),
        "{answers:?} were not asked for:\n{shown}"
    );
    shown
}

#[test]
fn a_drafted_check_holds_the_goal_and_stays_through_a_reload() {
    let (model, project) = drafting(vec![draft_of(NO_TODOS, &["todos"])]);
    let run = project
        .run("touch work", &["--max-turns", "1"])
        .ends("limit", 1);
    assert_eq!(run.events("drafted")[0]["config"], NO_TODOS);
    project
        .goalpost(&["resume", "--json", "--trust", "--reload"])
        .ends("limit", 1)
        .says("do not pass: todos");
    project
        .goalpost(&["resume", "--json", "--worker", "cmd:echo ok > src/a.py"])
        .ends("met", 1);
    assert_eq!(requests(&model, DRAFT).len(), 1);

    project
        .goalpost(&["status"])
        .says("met     the measured part  (the check todos)")
        .says("met     the part for a reader  (the models)");
    project
        .goalpost(&["report"])
        .says("| the measured part | met | the check todos |");
    project
        .goalpost(&["log", "--requests"])
        .says(DRAFT)
        .says("the part for a reader");
}

#[test]
fn a_drafted_check_can_be_waived_and_the_user_has_then_settled_it() {
    let (_model, project) = drafting(vec![draft_of(NO_TODOS, &["todos"])]);
    project
        .run("touch work", &["--max-turns", "1"])
        .ends("limit", 1);
    project
        .goalpost(&["resume", "--json", "--waive", "todos"])
        .exits(0);
    project
        .goalpost(&["status"])
        .says("the measured part  (the user, who waived");
}

#[test]
fn a_mistake_goes_back_once_and_is_then_left_out() {
    let wrong = draft_of(&NO_TODOS.replace("max", "most"), &["todos"]);
    let (model, project) = drafting(vec![wrong.clone(), draft_of(NO_TODOS, &["todos"])]);
    project.run("true", &["--max-turns", "1"]).ends("limit", 1);
    assert_has(&requests(&model, DRAFT)[1], "The check `todos`");

    let (model, project) = drafting(vec![wrong]);
    let run = project
        .run("true", &[])
        .ends("met", 1)
        .says("`todos` is left out");
    assert_eq!(
        run.events("drafted")[0]["requirements"][0]["checks"],
        json!([])
    );
    assert_eq!(requests(&model, DRAFT).len(), 2);
}

#[test]
fn a_linter_that_does_not_work_goes_back_to_the_reviewer() {
    let lint = draft_of(
        "[checks.lint]\nplugin = 'lint-count'\nrun = 'make lint'",
        &["lint"],
    );
    let (model, project) = drafting(vec![lint, no_checks()]);
    project.write("Makefile", "lint:\n\teslint .\n");
    project.write_program(
        "../bin/make",
        "#!/bin/sh\necho 'eslint: not found' >&2; exit 2",
    );
    project.run("true", &[]).ends("met", 1);
    assert_has(&requests(&model, DRAFT)[1], "found nothing to measure");
}

#[test]
fn with_nobody_there_a_draft_gets_no_command_no_secret_and_no_power_over_tests() {
    let secret = "[checks.peek]\nplugin = 'unchanged'\nfiles = ['.env']";
    let replacement = "[checks.test-integrity]\nplugin = 'file-tally'\nwith = { min = 0 }";
    let config = [MADE_UP, secret, replacement].join("\n");
    let proposal = json!({"requirements": [], "config": config, "allow_tests": ["**"]});
    let (_model, project) = drafting(vec![Answer::Text(proposal.to_string())]);
    project.write(".env", "TOKEN=hunter2-0123456789\n");
    project
        .run("true", &[])
        .ends("met", 1)
        .says("needs a yes on a terminal")
        .says("names a secret or ignored file")
        .says("a draft only adds checks")
        .says("--allow-tests");
    assert!(!project.path("../ran").exists());
    assert_eq!(project.status()["allowed_tests"], json!([]));
}

#[test]
fn on_a_terminal_the_user_accepts_edits_or_drops_the_draft() {
    let state_after = |answers: &[(&str, &str)]| {
        let (_model, project) = drafting(vec![draft_of(NO_TODOS, &["todos"])]);
        // This editor saves with a byte order mark and CRLF.
        project.write_program(
            "../bin/allow-one",
            "#!/bin/sh\nsed 's/max = 0/max = 1/; s/$/\r/; 1s/^/\u{feff}/' \"$1\" > ../edited; cat ../edited > \"$1\"",
        );
        let project = project.env("EDITOR", "allow-one");
        assert_has(answering(&project, answers), "# Now: fail");
        let status = project.status();
        (
            status["state"].clone(),
            status["checks"].as_array().unwrap().len(),
        )
    };
    let question = "Use these checks?";
    assert_eq!(state_after(&[(question, "")]), (json!("limit"), 2));
    assert_eq!(state_after(&[(question, "n")]), (json!("met"), 1));
    assert_eq!(
        state_after(&[(question, "e"), (question, "y")]),
        (json!("met"), 2)
    );
}

#[test]
fn a_command_that_the_model_made_up_runs_only_after_a_yes() {
    let (_model, project) = drafting(vec![draft_of(MADE_UP, &["made-up"])]);
    assert_has(
        answering(&project, &[("Allow it?", "n")]),
        "you did not allow it",
    );
    assert!(!project.path("../ran").exists());
    answering(&project, &[("Allow it?", "y"), ("Use these checks?", "y")]);
    assert!(project.path("../ran").exists());
    assert_eq!(project.status()["state"], "limit");
}

#[test]
fn a_command_that_a_corrected_draft_does_without_is_still_named() {
    let (_model, project) = drafting(vec![draft_of(MADE_UP, &["made-up"]), no_checks()]);
    project
        .run("true", &[])
        .ends("met", 1)
        .says("test -f done` is not a command of this project");
}

#[test]
fn the_request_offers_the_projects_own_plugins_and_commands() {
    let (model, project) = drafting(vec![no_checks()]);
    project.write("licence.wasm", crate::support::component::plugin("", ""));
    project.write("goalpost.toml", "[plugins]\nlicence = 'licence.wasm'");
    project.write("go.mod", "module example.com/shop\n");
    project.write(
        "package.json",
        r#"{"scripts": {"test": "jest", "test:unit": "jest unit", "lint:fix": "eslint --fix"}}"#,
    );
    project.run("true", &[]).ends("met", 1);
    for part in [
        "plugin licence",
        "plugin file-tally",
        "each-max",
        "go vet",
        "-coverprofile",
        "npm run test:unit",
    ] {
        assert_has(&requests(&model, DRAFT)[0], part);
    }
    assert_lacks(&requests(&model, DRAFT)[0], "lint:fix");
}

#[test]
fn the_goal_goes_on_without_a_draft_that_cannot_be_had() {
    for answer in [Answer::text("no JSON"), Answer::error(400, "no")] {
        let (_model, project) = drafting(vec![answer]);
        project
            .run("true", &[])
            .ends("met", 1)
            .says("This goal has no drafted checks");
    }
}

#[test]
fn draft_prints_a_saved_goal_that_runs_with_no_second_draft() {
    let (model, project) = drafting(vec![draft_of(NO_TODOS, &["todos"])]);
    let printed = project
        .goalpost(&["draft", "no TODO is left", "--trust"])
        .exits(0);
    assert_eq!(project.status()["state"], "none");
    project.write("goalpost.toml", printed.stdout);
    project
        .run("true", &["--goal", "no-todo-is-left", "--max-turns", "1"])
        .ends("limit", 1)
        .says("do not pass: todos");
    assert_eq!(requests(&model, DRAFT).len(), 1);
}

#[test]
fn a_condition_that_asks_for_passing_tests_allows_no_old_failure() {
    let with_old_failure = |model: &Model| {
        let project = Project::new().judged_by(model);
        project.write("package.json", "{}");
        project.write("test.js", "require('node:test')");
        project.write_program(
            "../bin/node",
            "#!/bin/sh\nprintf 'ok 1 - a\\nnot ok 2 - b\\n1..2\\n'; exit 1",
        );
        project.write_program("../bin/pytest", "#!/bin/sh\ntest -f done");
        project
    };
    for (condition, check, outcome) in [
        ("All tests pass and ruff is clean", "true", "limit"),
        ("כל הבדיקות עוברות", "true", "limit"),
        ("the tests pass and it builds", "test -f done", "limit"),
        ("all tests pass", "pytest auth", "limit"),
        ("the auth tests pass", "pytest auth", "met"),
        ("the README explains the tests", "true", "met"),
    ] {
        let model = Model::saying("met");
        let flags = ["--max-turns", "1", "--check", check, CONDITION, condition];
        with_old_failure(&model)
            .run("touch done", &flags)
            .ends(outcome, 1);
    }

    let model = models(vec![no_checks()], "met", vec![Answer::verdict("met")]);
    let project = with_old_failure(&model);
    project.goalpost(&["init"]).exits(0);
    project
        .run("true", &["--max-turns", "1", CONDITION, "all tests pass"])
        .ends("limit", 1)
        .says("must be mended too");
    let saved = project
        .goalpost(&[
            "draft",
            "all tests pass",
            "--trust",
            "--reviewer",
            "anthropic",
        ])
        .exits(0);
    project.write(
        "goalpost.toml",
        project.read("goalpost.toml") + &saved.stdout,
    );
    project
        .run("true", &["--goal", "all-tests-pass", "--max-turns", "1"])
        .ends("limit", 1)
        .says("do not pass: all-tests");
}

#[test]
fn a_draft_cannot_have_a_plugin_quote_an_ignored_file() {
    let peek = "[checks.peek]\nplugin = 'file-tally'\nfiles = ['config/local.yml']\nwith = { pattern = '.+', max = 0 }";
    let (model, project) = drafting(vec![draft_of(peek, &["peek"])]);
    project.write(".gitignore", "config/local.yml\n");
    project.write("config/local.yml", "signing: correct horse battery\n");
    project
        .run("true", &[])
        .ends("met", 1)
        .says("names a secret or ignored file");
    assert_lacks(json!(model.bodies()), "horse");
}

#[test]
fn a_check_that_finds_nothing_is_kept_only_if_it_asks_for_something_new() {
    let elsewhere = NO_TODOS.replace("'src'", "'lib'");
    for (config, outcome) in [
        (elsewhere.replace("max = 0", "min = 1"), "limit"),
        (elsewhere, "met"),
    ] {
        let (_model, project) = drafting(vec![draft_of(&config, &["todos"])]);
        project.run("true", &["--max-turns", "1"]).ends(outcome, 1);
    }
}

#[test]
fn a_saved_draft_has_the_reports_that_its_command_writes() {
    let lint = "[checks.lint]\nplugin = 'lint-count'\nrun = 'mvn -B checkstyle:checkstyle'";
    let (_model, project) = drafting(vec![draft_of(lint, &["lint"])]);
    project.write("pom.xml", "<project>checkstyle</project>");
    project.write_program("../bin/mvn", "#!/bin/sh");
    project
        .goalpost(&["draft", "lint is clean", "--trust"])
        .says("reports = [\"**/target/checkstyle-result.xml\"]");
}
