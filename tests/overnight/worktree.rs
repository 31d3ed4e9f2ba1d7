//! `--worktree`, `--detach`, `list --all`, and finding a goal by its ID.

use serde_json::{Value, json};

use super::{committed, id_of, met_in_worktree};
use crate::support::{DONE, Model, Project, assert_has, assert_lacks, eventually, with};

const WAIT: &str = "while [ ! -e $HOME/go ]; do sleep 0.05; done";

fn detach(project: &Project, script: &str, flags: &[&'static str]) -> String {
    let started = project
        .run(script, &with(&[&["--detach"], flags].concat()))
        .exits(0);
    started.json()["id"].as_str().unwrap().to_owned()
}

fn state(project: &Project, id: &str) -> Value {
    project.goalpost(&["status", id, "--json"]).exits(0).json()["state"].clone()
}

#[test]
fn the_copy_starts_as_the_checkout_stands_and_neither_sees_the_others_edits() {
    let model = Model::saying("met");
    let project = committed(&[("a", "committed"), (".gitignore", ".env\n")]).judged_by(&model);
    project.sh("echo edited > a; echo new > staged; git add staged; echo A=1 > .env; mkdir ../shared; touch ../shared/lib");
    let status = project.sh("git status --short");
    let script = format!(
        "git status --short > $HOME/seen; touch $HOME/working; {WAIT}; cat .env ../shared/lib > done"
    );
    let running = project.start(
        &script,
        &["--worktree", "--check", "test -f done && test ! -e notes"],
    );
    project.wait_for("../home/working");
    project.write("notes", "my private thoughts");
    project.write("../home/go", "");
    running.finish().ends("met", 1);
    assert_eq!(project.read("../home/seen"), status);
    assert!(!project.path("done").exists());
    assert_lacks(&model.prompts()[0], "private");
    project.goalpost(&["status"]).says("goalpost apply 2");
}

#[test]
fn several_goals_run_at_once_and_each_is_steered_by_its_id() {
    let project = committed(&[("a", "")]);
    let script = format!("{WAIT}; grep -q 'the word' && touch done; true");
    let ids = [&["--worktree"][..], &["--worktree"], &["--worktree"]]
        .map(|flags| detach(&project, &script, flags));
    project
        .goalpost(&["pause"])
        .exits(2)
        .says("3 goals are active");
    let own = detach(&project, "sleep 60", &[]);
    project.goalpost(&["pause"]).exits(0);
    project
        .goalpost(&["say", &ids[0][16..], "the", "word"])
        .exits(0);
    project
        .goalpost(&["pause", &ids[1]])
        .says(&format!("goalpost resume {}", ids[1]));
    project.goalpost(&["clear", &ids[2]]).exits(0);
    project.write("../home/go", "");
    project
        .goalpost(&["log", &ids[0], "--follow"])
        .says("you     the word");
    let states = [&own, &ids[0], &ids[1], &ids[2]].map(|id| state(&project, id));
    assert_eq!(states, ["paused", "met", "paused", "cleared"]);
    project
        .goalpost(&["resume", &ids[1], "--detach", "--worker", "cmd:touch done"])
        .exits(0);
    eventually("the resumed goal", || state(&project, &ids[1]) == "met");
    assert_eq!(
        project
            .goalpost(&["list", "--json"])
            .json()
            .as_array()
            .unwrap()
            .len(),
        4
    );
    let pruned = project.goalpost(&["prune", "--yes", "--json"]).json();
    assert_eq!(
        (
            &pruned["deleted"],
            pruned["unapplied"].as_array().unwrap().len()
        ),
        (&json!([ids[2]]), 2)
    );
    assert_eq!(project.sh("git worktree list").lines().count(), 3);
}

#[test]
fn trust_carries_over_and_setup_needs_it() {
    let project = Project::with_config(
        "setup = 'ln -s \"$GOALPOST_CHECKOUT\" checkout'\n[checks.done]\nplugin = 'command'\nrun = 'test -e done'",
    );
    let run = [
        "run",
        "x",
        "--json",
        "--worktree",
        "--evaluator",
        "none",
        "--worker",
        "cmd:test -h checkout && touch done",
    ];
    project.goalpost(&run).exits(2).says("not trusted");
    project.goalpost(&["trust"]).says("the setup of a worktree");
    project.goalpost(&run).ends("met", 1);
    project.goalpost(&["apply"]).says("Applied 1 file");
    project.write(
        "goalpost.toml",
        project
            .read("goalpost.toml")
            .replace("ln -s", "echo no luck; false"),
    );
    project
        .goalpost(&run)
        .exits(2)
        .says("the setup of a worktree");
    project
        .goalpost(&[&run[..], &["--trust"]].concat())
        .exits(2)
        .says("`setup` exited with 1: no luck");
}

#[test]
fn a_goal_that_is_refused_leaves_no_copy() {
    let project = committed(&[("a", "")]);
    let own_path = format!("test -e {}", project.path("done").display());
    for (check, place, said) in [
        ("exit 127", "--worktree", "could not start"),
        ("exit 127", "--detach", "could not start"),
        (&own_path, "--worktree", "would not test the copy"),
    ] {
        let flags = ["--worktree", place, "--evaluator", "none", "--check", check];
        project.run("true", &flags).exits(2).says(said);
    }
    assert_eq!(
        project
            .sh("git worktree list; ls $HOME/.local/state/goalpost/worktrees")
            .lines()
            .count(),
        1
    );
}

#[test]
fn a_worker_cannot_reach_the_checkout_or_its_own_goal_through_goalpost() {
    let project = committed(&[("a", "")]);
    let checkout = project.path("").display().to_string();
    let commands = format!(
        "'-C {checkout} trust' '-C {checkout} apply' \"-C / clear $GOALPOST_GOAL\" 'restore --turn 0'"
    );
    met_in_worktree(
        &project,
        &format!("for words in {commands}; do goalpost $words 2>> $HOME/said; done"),
    );
    assert_eq!(
        project
            .read("../home/said")
            .matches("a worker cannot")
            .count(),
        4
    );
}

#[test]
fn the_goals_of_every_workspace_are_listed_and_found() {
    let project = committed(&[("a", "")]);
    project.write("../other/a", "");
    let elsewhere = id_of(
        &project
            .run("touch done", &with(&["-C", "../other"]))
            .ends("met", 1),
    );
    met_in_worktree(&project, "true");
    let listed = project.goalpost(&["list", "--all", "--json"]).json();
    let folders: Vec<_> = listed
        .as_array()
        .unwrap()
        .iter()
        .map(|goal| {
            goal["workspace"]
                .as_str()
                .unwrap()
                .rsplit('/')
                .next()
                .unwrap()
        })
        .collect();
    assert_eq!(folders, ["work", "other"]);
    project
        .goalpost(&["diff", &elsewhere, "--stat"])
        .says("done");
    project.sh("rm -r ../other");
    project
        .goalpost(&["list", "--all"])
        .says("other  (moved or deleted)");
    project
        .goalpost(&["restore", &elsewhere, "--turn", "0"])
        .exits(2)
        .says("moved or deleted");
}

#[test]
fn a_goal_and_its_worktrees_are_found_after_their_folder_has_moved() {
    let project = committed(&[("a", "")]);
    let in_copy = met_in_worktree(&project, "touch from-copy");
    project
        .run("true", &with(&["--max-turns", "1"]))
        .ends("limit", 1);
    project.sh("mv ../work ../moved; mkdir ../work");

    let resume = [
        "-C",
        "../moved",
        "resume",
        "--json",
        "--worker",
        "cmd:touch done",
    ];
    project.goalpost(&resume).ends("met", 1);
    project
        .goalpost(&["-C", "../moved", "apply", &in_copy])
        .exits(0);
    assert!(project.path("../moved/from-copy").exists());
    assert_has(
        project.sh("cd $HOME/.local/state/goalpost/worktrees/*/work; git status --short"),
        "?? from-copy",
    );
}

#[test]
fn a_new_folder_never_takes_the_goals_of_a_deleted_one() {
    let project = Project::new();
    project.run("touch done", &DONE).ends("met", 1);
    project.sh("cd ..; rm -r work; mkdir new work");
    project
        .goalpost(&["-C", "../new", "status"])
        .says("No goal is set");
}
