//! Runs the script of `action.yml` as GitHub's runner does, with its inputs in variables.

use crate::support::{Finished, Project, assert_has};

/// Its archive holds a script that starts the binary under test, which is quicker to pack.
fn runner() -> Project {
    let project = Project::new().with_programs("bash gzip openssl tar xargs printf");
    project.write_program("../release/goalpost", "#!/bin/sh\nexec goalpost \"$@\"");
    project.sh("cd ..; tar -czf goalpost.tar.gz release");
    project
}

fn step(project: &Project, inputs: &[(&str, &str)]) -> Finished {
    let mut action = project.command(concat!(env!("CARGO_MANIFEST_DIR"), "/packaging/action.sh"));
    for name in [
        "RUNNER_TEMP",
        "GITHUB_PATH",
        "GITHUB_OUTPUT",
        "GITHUB_STEP_SUMMARY",
    ] {
        action.env(name, project.path(&format!("../{name}")));
    }
    action.envs([
        ("ARCHIVE", "../goalpost.tar.gz"),
        ("SHA256", ""),
        ("ARGUMENTS", ""),
        ("CONDITION", ""),
    ]);
    action.envs(inputs.iter().copied()).output().unwrap().into()
}

#[test]
fn the_action_runs_a_goal_and_its_inputs_stay_text() {
    let project = runner();
    let flags = "--worker 'cmd:touch done'\n--check \"test -f done\" --evaluator none";
    let condition = "--all \"$(touch ran)\" is done";
    step(&project, &[("CONDITION", condition), ("ARGUMENTS", flags)]).exits(0);
    assert_eq!(project.status()["condition"], condition);
    assert_has(project.read("../GITHUB_STEP_SUMMARY"), "## Goal: met");
    step(&project, &[("ARGUMENTS", "say $(touch ran)")]).exits(2);
    assert!(!project.path("ran").exists());
}

#[test]
fn the_action_passes_the_result_of_check_on() {
    let project = runner();
    step(&project, &[]).exits(0).says("test-integrity");
    step(&project, &[("ARGUMENTS", "check --check false")]).exits(1);
    assert_eq!(
        project.read("../GITHUB_OUTPUT"),
        "exit-code=0\nexit-code=1\n"
    );
    step(&project, &[("ARGUMENTS", "check --check 'false")])
        .exits(2)
        .says("not closed");
}

#[test]
fn the_action_refuses_an_archive_that_is_not_the_one_named() {
    step(&runner(), &[("SHA256", "0123")])
        .exits(2)
        .says("not the one");
    step(&runner(), &[("ARCHIVE", "https://127.0.0.1:1/a.tar.gz")])
        .exits(2)
        .says("needs its sha256");
}
