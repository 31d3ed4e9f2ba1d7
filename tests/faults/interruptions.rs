//! SIGKILL in the middle of a checkpoint, a `restore` and an `apply`.

use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::{seeded, seeds};
use crate::support::{GOALPOST, Project, Running, Tree, with};

const FILES: u64 = 200;
const REWRITE: &str = "sed -i 1s/.*/goal/ src/*";

fn name(number: u64) -> String {
    format!("src/{number:03}")
}

fn project() -> Project {
    let project = Project::new();
    for number in 0..FILES {
        project.write(
            &name(number),
            format!("start\n{}\n{number}\n", "-".repeat(20_000)),
        );
    }
    project
}

/// Kills the process as soon as it `has_reached` its kill point, without pausing between looks.
fn kill_when(running: Running, has_reached: impl Fn() -> bool) {
    let started = Instant::now();
    while !has_reached() {
        assert!(
            started.elapsed() < Duration::from_mins(2),
            "the kill point never came"
        );
    }
    running.signal(Signal::KILL);
    running.finish();
}

/// Kills `command` once a seeded file starts with `word`. Returns whether it was then half done.
fn kill_midway(project: &Project, command: &[&str], seed: u64, word: &str) -> bool {
    let is_done = |number| project.read(&name(number)).starts_with(word);
    let running = Running(Some(
        project.command(GOALPOST).args(command).spawn().unwrap(),
    ));
    kill_when(running, || is_done(seeded(seed, FILES / 2)));
    !is_done(FILES - 1)
}

fn assert_each_file_is_whole(project: &Project, old: &Tree, new: &Tree) {
    let now = project.tree("");
    for (path, file) in old {
        assert!(
            now[path] == *file || now[path] == new[path],
            "{} is torn",
            path.display()
        );
    }
}

#[test]
fn a_kill_during_a_checkpoint_loses_neither_that_turn_nor_the_baseline() {
    let mut half_done = 0;
    for seed in seeds(4) {
        let project = project();
        let start = project.tree("");
        let running = project.start(
            &format!("touch ../working; {REWRITE}"),
            &with(&["--max-turns", "1"]),
        );
        project.wait_for("../working");
        let folder = project.journal().with_file_name("checkpoints");
        let bytes = seeded(seed, FILES * 10_000);
        let is_there = || {
            folder
                .join("partial")
                .metadata()
                .is_ok_and(|file| file.len() >= bytes)
        };
        kill_when(running, || is_there() || folder.join("1").exists());
        half_done += u32::from(folder.join("partial").exists());
        let after_turn = project.tree("");
        project.goalpost(&["restore", "--turn", "0"]).exits(0);
        assert!(project.tree("") == start, "seed {seed}");
        project.goalpost(&["restore", "--turn", "1"]).exits(0);
        assert!(
            project.tree("") == after_turn && after_turn != start,
            "seed {seed}"
        );
    }
    assert!(half_done > 0, "no kill came during a checkpoint");
}

#[test]
fn a_kill_during_a_restore_loses_no_edit_of_the_users() {
    let mut half_done = 0;
    for seed in seeds(4) {
        let project = project();
        let start = project.tree("");
        project
            .run(REWRITE, &with(&["--max-turns", "1"]))
            .ends("limit", 1);
        project.sh("sed -i 3s/$/mine/ src/*");
        let mine = project.tree("");
        if !kill_midway(&project, &["restore", "--turn", "0"], seed, "start") {
            continue;
        }
        half_done += 1;
        assert_each_file_is_whole(&project, &mine, &start);
        let again = project
            .goalpost(&["restore", "--turn", "0", "--json"])
            .exits(0)
            .json();
        assert!(project.tree("") == start, "seed {seed}");
        project.sh(again["undo"].as_str().unwrap());
        assert!(project.tree("") == mine, "seed {seed}");
    }
    assert!(half_done > 0, "no kill came during a restore");
}

#[test]
fn a_kill_during_an_apply_loses_no_edit_of_the_users() {
    let mut half_done = 0;
    for seed in seeds(4) {
        let project = project();
        project
            .run(&format!("{REWRITE}; touch done"), &with(&["--worktree"]))
            .ends("met", 1);
        project.sh(&format!(
            "sed -i 3s/$/mine/ src/*; cp -a . ../merged; cd ../merged; {REWRITE}; touch done"
        ));
        let (mine, merged) = (project.tree(""), project.tree("../merged"));
        half_done += u32::from(kill_midway(&project, &["apply"], seed, "goal"));
        assert_each_file_is_whole(&project, &mine, &merged);
        project.goalpost(&["apply"]).exits(0);
        assert!(project.tree("") == merged, "seed {seed}");
    }
    assert!(half_done > 0, "no kill came during an apply");
}
