//! The debug log.

use crate::support::{DONE, GOALPOST, Model, Project, assert_has, assert_lacks, eventually, with};

#[test]
fn it_shows_commands_requests_and_timings_on_stderr() {
    let model = Model::saying("met");
    let project = Project::new().judged_by(&model).env("GOALPOST_LOG", "1");
    let run = project
        .run("touch done", &["--check", "test -f done"])
        .ends("met", 1);
    for part in [
        "test -f done",
        "touch done",
        &model.url(),
        "status=200",
        "turn judged",
        "elapsed_ms=",
    ] {
        assert_has(&run.stderr, part);
    }
}

#[test]
fn it_is_off_unless_asked_for_and_a_wrong_level_stops_no_command() {
    for off in ["", "0", "OFF"] {
        let project = Project::new().env("GOALPOST_LOG", off);
        assert_eq!(project.run("touch done", &DONE).ends("met", 1).stderr, "");
    }
    Project::new()
        .env("GOALPOST_LOG", "loud")
        .goalpost(&["pause"])
        .exits(0)
        .says("`debug`");
}

#[test]
fn a_secret_is_masked_before_it_is_escaped_or_cut() {
    let secret = r#"hun"ter\2-0123456789"#;
    let project = Project::new()
        .env("GOALPOST_LOG", "trace")
        .env("DEPLOY_TOKEN", secret);
    let long = format!("true {} '{secret}' {}", "a".repeat(1990), "b".repeat(4000));
    let check = format!("test -f done # \x1b[2J\n# {secret}");
    let run = project
        .run(
            "touch done",
            &["--evaluator", "none", "--check", &check, "--check", &long],
        )
        .ends("met", 1);
    assert_has(&run.stderr, "[masked:DEPLOY_TOKEN]");
    for part in ["hun", "0123456789", "\x1b"] {
        assert_lacks(&run.stderr, part);
    }
    let is_entry = |line: &str| line.starts_with(|c: char| c.is_ascii_digit());
    assert!(run.stderr.lines().all(is_entry), "{}", run.stderr);
}

#[test]
fn a_log_file_in_the_workspace_is_not_taken_for_work() {
    let project = Project::new()
        .env("GOALPOST_LOG", "debug")
        .env("GOALPOST_LOG_FILE", "debug.log");
    let run = project.run("touch done", &DONE).ends("met", 1);
    assert_eq!(run.stderr, "");
    assert_eq!(run.events("files_changed")[0]["total"], 1);
    assert_has(project.read("debug.log"), "turn judged");
}

#[test]
fn a_worker_gets_no_log_of_a_held_out_check() {
    let config = "[checks.hidden]\nplugin = 'command'\nrun = 'test -f the-answer'\ndetails = false";
    let project = Project::with_config(config);
    let worker = format!("GOALPOST_LOG=trace {GOALPOST} check > ../seen 2>&1; touch the-answer");
    project
        .run(&worker, &["--evaluator", "none", "--trust"])
        .ends("met", 1);
    assert_has(project.read("../seen"), "hidden");
    assert_lacks(project.read("../seen"), "DEBUG");
}

#[test]
fn an_event_of_a_later_release_is_named() {
    let project = Project::new().env("GOALPOST_LOG", "warn");
    project.run("touch done", &DONE).ends("met", 1);
    let journal = std::fs::read_to_string(project.journal()).unwrap();
    let later = r#"{"type":"from_a_later_release","time":"2027-01-02T00:00:00Z"}"#;
    std::fs::write(project.journal(), format!("{journal}{later}\n")).unwrap();
    let status = project.goalpost(&["status"]).exits(0);
    assert_has(status.stderr, "event not understood");
}

#[test]
fn a_file_that_is_not_being_logged_to_is_measured() {
    let project = Project::with_config("[checks.kept]\nplugin = 'unchanged'\nfiles = 'kept/**'")
        .env("GOALPOST_LOG_FILE", "kept/new");
    project.write("kept/old", "");
    project.commit();
    project.write("kept/new", "");
    project
        .goalpost(&["check", "--trust"])
        .exits(1)
        .says("kept/new");
}

#[test]
fn a_worker_is_not_told_where_the_log_is() {
    let project = Project::new()
        .env("GOALPOST_LOG", "1")
        .env("GOALPOST_LOG_FILE", "../debug.log");
    project
        .run("env > ../seen; touch done", &DONE)
        .ends("met", 1);
    assert_has(project.read("../seen"), "GOALPOST_GOAL");
    assert_lacks(project.read("../seen"), "debug.log");
}

#[test]
fn a_log_that_nobody_reads_does_not_hold_the_goal_up() {
    let project = Project::new().env("GOALPOST_LOG", "1");
    // Each turn logs this command, so the log is several times the size of a pipe's buffer.
    let worker = format!("echo $$ > turn # {}", "a".repeat(3900));
    let run = project.start(&worker, &with(&["--max-turns", "50"]));
    eventually("the last turn", || project.status()["state"] == "limit");
    run.finish().ends("limit", 50);
}
