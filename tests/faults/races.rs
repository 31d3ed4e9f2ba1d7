//! Tests goalpost processes that run at the same time.

use std::time::Duration;

use super::{seeded, seeds};
use crate::support::{DONE, Model, Project, THREE_STEPS, eventually};

#[test]
fn of_several_runs_at_once_one_works() {
    let project = Project::new();
    let mut runs: Vec<_> = (0..5)
        .map(|_| {
            project.start(
                "echo >> ../workers; while [ ! -f ../go ]; do sleep 0.05; done; touch done",
                &DONE,
            )
        })
        .collect();
    let mut ended = || {
        runs.iter_mut()
            .filter_map(|run| run.0.as_mut()?.try_wait().unwrap())
            .count()
    };
    while ended() < 4 {
        std::thread::sleep(Duration::from_millis(20));
    }
    project.write("../go", "");
    let mut codes: Vec<_> = runs
        .into_iter()
        .filter_map(|run| run.finish().code)
        .collect();
    codes.sort_unstable();
    assert_eq!(
        (codes, project.read("../workers")),
        (vec![0, 2, 2, 2, 2], "\n".to_owned())
    );
}

#[test]
fn a_clear_in_any_phase_is_final() {
    let model = Model::saying("not_met");
    for seed in seeds(8) {
        let project = Project::new().judged_by(&model);
        let flags = [
            "--check",
            "touch ../started; sleep 0.02; false",
            "--max-turns",
            "0",
        ];
        let run = project.start("sleep 0.02; echo $GOALPOST_TURN >> steps", &flags);
        project.wait_for("../started");
        std::thread::sleep(Duration::from_millis(seeded(seed, 300)));
        project.goalpost(&["clear"]).exits(0);
        let state = project.status()["state"].clone();
        let files = project.files_under("");
        run.finish().exits(7);
        assert!(
            state == "cleared" || state == "none",
            "seed {seed}: {state}"
        );
        project.goalpost(&["resume"]).exits(2);
        assert!(
            project.status()["state"] == state && project.files_under("") == files,
            "seed {seed}"
        );
    }
}

#[test]
fn status_during_writes_is_whole_and_only_moves_forward() {
    let project = Project::new();
    let run = project.start(
        "yes $GOALPOST_TURN | head -c 15000 | tee turn",
        &crate::support::with(&["--max-turns", "60"]),
    );
    eventually("the start", || project.status()["state"] != "none");
    let mut turns = 0;
    loop {
        let status = project.status();
        assert!(std::mem::replace(&mut turns, status["turns"].as_u64().unwrap()) <= turns);
        if status["state"] != "active" {
            break assert_eq!((&status["state"], turns), (&"limit".into(), 60));
        }
    }
    run.finish().ends("limit", 60);
}

#[test]
fn two_worktrees_have_a_goal_and_a_baseline_each() {
    let project = Project::with_config("checks.same = { plugin = 'unchanged', files = 'a' }");
    project.sh("echo one > a; touch steps");
    project.commit();
    project.sh("git worktree add -q ../other; cd ../other; echo two > a; git commit -qam two");
    let waiting = project.start("touch ../started; sleep 600", &DONE);
    project.wait_for("../started");
    project
        .run(
            "echo >> steps",
            &[&THREE_STEPS[..], &["-C", "../other"]].concat(),
        )
        .ends("met", 3);
    project.goalpost(&["-C", "../other", "clear"]).exits(0);
    assert_eq!(
        (
            &project.status()["state"],
            &project.check(&["same"])["status"]
        ),
        (&"active".into(), &"pass".into())
    );
    drop(waiting);
}
