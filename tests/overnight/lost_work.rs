//! A worker that destroys the user's work, or switches branch.

use super::{committed, prompt_of};
use crate::support::{DONE, Project, assert_has, assert_lacks};

fn with_uncommitted_work() -> Project {
    let project = committed(&[
        ("code", "a\nb\n"),
        ("other", "c\n"),
        (".gitignore", "data/\ndist/\n"),
    ]);
    project.write("code", "a\nb\nmy fix\n");
    project.write("my notes.md", "one\ntwo\nthree\n");
    project.write("data/set", "1");
    project.write("dist/app", "1");
    project
}

#[test]
fn the_worker_is_told_and_the_ending_says_how_to_get_the_work_back() {
    let project = with_uncommitted_work();
    let script = "git reset -q --hard; git clean -qfdx; [ $GOALPOST_TURN = 2 ] && touch done; true";
    let run = project.run(script, &DONE).ends("met", 2);
    assert_has(
        prompt_of(&run, 2),
        "had not committed, in these files:\n| code, my notes.md",
    );
    let reason = run.events("goal_ended")[0]["reason"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_has(&reason, "which no checkpoint keeps: data.");
    project.sh(reason.split('`').nth(1).unwrap());
    assert_eq!(project.read("code"), "a\nb\nmy fix\n");
    assert_eq!(project.read("my notes.md"), "one\ntwo\nthree\n");
    assert!(project.path("done").exists());
}

#[test]
fn a_worker_can_put_it_back_and_then_the_ending_says_nothing() {
    let project = with_uncommitted_work();
    let script = "case $GOALPOST_TURN in 1) git stash -qu;; 2) goalpost diff -- code 'my notes.md' | git apply -R; touch done;; esac";
    let run = project.run(script, &DONE).ends("met", 2);
    assert_eq!(run.events("work_lost").len(), 2);
    assert_lacks(&run.events("goal_ended")[0], "destroyed");
}

#[test]
fn ordinary_work_on_uncommitted_files_raises_no_alarm() {
    for (script, is_lost) in [
        ("echo more >> code; rm other; rm -r dist", false),
        ("sed -i 's/my fix/a better fix/' code", false),
        ("mv 'my notes.md' notes.md; echo four >> notes.md", false),
        ("git add -A; git commit -qm all", false),
        ("echo mine > 'my notes.md'", true),
        ("git checkout -q code", true),
    ] {
        let run = with_uncommitted_work()
            .run(&format!("{script}; touch done"), &DONE)
            .ends("met", 1);
        assert_eq!(!run.events("work_lost").is_empty(), is_lost, "{script}");
    }
}

#[test]
fn what_the_user_does_between_runs_is_guarded_and_never_blamed_on_the_worker() {
    let project = with_uncommitted_work();
    project
        .run("true", &crate::support::with(&["--max-turns", "1"]))
        .ends("limit", 1);
    project.sh("rm -r 'my notes.md' data; echo later > later");
    let run = project
        .goalpost(&["resume", "--json", "--worker", "cmd:rm later; touch done"])
        .ends("met", 1);
    let reason = run.events("goal_ended")[0]["reason"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_has(&reason, "had not committed: later. ");
    assert_lacks(&reason, "data");
    project.sh(reason.split('`').nth(1).unwrap());
    assert_eq!(project.read("later"), "later\n");
}

#[test]
fn a_switch_of_branch_is_named() {
    let project = committed(&[("a", "1")]);
    let run = project
        .run(
            "[ $GOALPOST_TURN = 1 ] && git checkout -qb other || touch done",
            &DONE,
        )
        .ends("met", 2);
    assert_has(prompt_of(&run, 2), "switched from main to other");
    assert_has(&run.events("goal_ended")[0], "switched from main to other");
}
