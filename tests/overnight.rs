//! What a goal needs when nobody watches it: waits, checkpoints, the best so far, and copies.

mod apply;
mod best;
mod checkpoints;
mod dependencies;
mod lost_work;
mod race;
mod waiting;
mod worktree;

use crate::support::{Finished, Project};

fn id_of(run: &Finished) -> String {
    run.events("goal_started")[0]["id"]
        .as_str()
        .unwrap()
        .to_owned()
}

fn prompt_of(run: &Finished, turn: usize) -> String {
    run.events("turn_started")[turn - 1]["prompt"]
        .as_str()
        .unwrap()
        .to_owned()
}

/// A repository with these files committed.
fn committed(files: &[(&str, &str)]) -> Project {
    let project = Project::new();
    for (path, text) in files {
        project.write(path, text);
    }
    project.commit();
    project
}

/// Runs a script that makes `done`, in a worktree, and returns the goal's ID.
fn met_in_worktree(project: &Project, script: &str) -> String {
    let flags = crate::support::with(&["--worktree"]);
    id_of(
        &project
            .run(&format!("{script}; touch done"), &flags)
            .ends("met", 1),
    )
}
