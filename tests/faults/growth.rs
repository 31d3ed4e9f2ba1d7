//! Tests that memory and stored state stay bounded as turns and goals add up.

use crate::support::{DONE, Project};

#[test]
#[cfg(target_os = "linux")]
#[ignore = "takes a minute or more"]
fn a_goal_of_1000_turns_needs_no_more_memory_than_one_of_100() {
    let model = crate::support::Model::saying("not_met");
    let peak = |turns: u32| {
        let project = Project::new().judged_by(&model);
        project.goalpost(&["check", "--check", "true"]).exits(0);
        let flags = [
            "--max-turns",
            &turns.to_string(),
            "--check",
            "cat turn; false",
            "--worker",
            "cmd:yes $GOALPOST_TURN | head -c 8000 | tee turn",
        ];
        let (run, peak) = super::with_peak(
            project
                .command(crate::support::GOALPOST)
                .args(["run", "x", "--json"])
                .args(flags),
        );
        run.ends("limit", turns);
        peak
    };
    let short = peak(100);
    let long = peak(1000);
    assert!(long <= short + 10, "{short} MB, and then {long} MB");
}

#[test]
fn past_goals_stay_until_they_are_pruned() {
    let project = Project::new();
    for _ in 0..4 {
        project.sh("rm -f done");
        project.run("touch done", &DONE).ends("met", 1);
    }
    let ids = || {
        project
            .goalpost(&["list", "--json"])
            .json()
            .as_array()
            .unwrap()
            .iter()
            .map(|goal| goal["id"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let all = ids();
    project
        .goalpost(&["prune"])
        .exits(2)
        .says("3 past goals would be deleted");
    project
        .goalpost(&["prune", "--older-than", "1h", "--yes"])
        .exits(0);
    assert_eq!(ids(), all);
    project.goalpost(&["prune", &all[3]]).exits(0);
    assert_eq!(ids(), all[..3]);

    project.sh("rm done");
    let _run = project.start("goalpost prune --yes; touch ../started; sleep 600", &DONE);
    project.wait_for("../started");
    assert_eq!(ids().len(), 4);
    project
        .goalpost(&["prune", &ids()[0]])
        .exits(2)
        .says("goalpost clear");
    let plugins = "../home/.local/state/goalpost/plugins";
    project.sh(&format!(
        "cd {plugins}; touch {}.wasm; touch -d 2020-01-01 *",
        "0".repeat(64)
    ));
    project
        .goalpost(&["prune", "--yes"])
        .exits(0)
        .says("3 past goals");
    assert_eq!(
        (
            &project.status()["state"],
            project.files_under(plugins).len()
        ),
        (&"active".into(), 2)
    );
}
