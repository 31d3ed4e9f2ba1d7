//! Tests a host that is killed, or whose disk fails.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use rustix::process::Signal;

use super::{seeded, seeds, survivors};
use crate::support::{DONE, Finished, GOALPOST, Model, Project, assert_has, eventually};

const CONFIG: &str = "
    checks.three = { plugin = 'command', run = 'sleep 600 & sleep 0.01; [ $(wc -l < steps) -ge 3 ]' }
    checks.kept = { plugin = 'unchanged', files = 'kept' }";
/// This worker leaves a grandchild and a daemon running after each turn.
const WORKER: &str = "(sleep 600 &) >/dev/null 2>&1; setsid sleep 600 >/dev/null 2>&1 & sleep 0.01; echo $GOALPOST_TURN >> steps";
/// A run that is not killed prints this many events.
const EVENTS: u64 = 22;

#[test]
fn after_a_kill_at_any_moment_status_is_true_and_resume_finishes() {
    let model = Model::saying("met");
    let mut states = std::collections::BTreeMap::new();
    for seed in seeds(16) {
        let project = Project::with_config(CONFIG).judged_by(&model);
        project.sh("touch steps kept");
        let mut run = project.start(WORKER, &[]);
        // The kill comes after a seeded number of events, and then a seeded delay.
        let mut events = BufReader::new(run.0.as_mut().unwrap().stdout.take().unwrap())
            .lines()
            .map_while(Result::ok);
        let heard: Vec<String> = events
            .by_ref()
            .take(seeded(seed, EVENTS).try_into().unwrap())
            .collect();
        std::thread::sleep(Duration::from_micros(seeded(
            !seed,
            if heard.is_empty() { 300_000 } else { 20_000 },
        )));
        run.signal(Signal::KILL);
        drop(run);
        eventually("the end of every child", || survivors(&project).is_empty());

        let state = project.status()["state"].as_str().unwrap().to_owned();
        let steps = project.read("steps").lines().count();
        if state == "none" {
            assert!(heard.is_empty() && steps == 0, "seed {seed}");
            project.run(WORKER, &[]).ends("met", 3);
        } else {
            let kept = project.goalpost(&["log", "--json"]).exits(0);
            assert!(kept.stdout.starts_with(&heard.join("\n")), "seed {seed}");
            assert!(
                state == "paused" || (state == "met" && steps == 3),
                "seed {seed}: {state}"
            );
            if state == "paused" {
                // A turn that was cut short is taken again, but one that had ended never is.
                let is_unfinished =
                    kept.events("turn_ended").len() < kept.events("turn_started").len();
                let owed = (3 - steps).max(usize::from(is_unfinished));
                project
                    .goalpost(&["resume", "--json"])
                    .ends("met", owed.try_into().unwrap());
            }
        }
        assert_eq!(project.status()["state"], "met");
        assert_eq!(
            project
                .goalpost(&["list", "--json"])
                .exits(0)
                .json()
                .as_array()
                .unwrap()
                .len(),
            1,
            "seed {seed}"
        );
        assert_eq!(
            std::fs::read_dir(project.journal().parent().unwrap().parent().unwrap())
                .unwrap()
                .count(),
            1,
            "seed {seed}"
        );
        assert_eq!(survivors(&project), [""; 0], "seed {seed}");
        *states.entry(state).or_insert(0) += 1;
    }
    println!("Killed as: {states:?}");
    assert!(states.contains_key("paused"));
}

#[test]
fn killing_everything_named_goalpost_leaves_no_worker() {
    let project = Project::new();
    let run = project.start("touch ../started; sleep 600", &DONE);
    project.wait_for("../started");
    let host = run.0.as_ref().unwrap().id();
    for child in std::fs::read_to_string(format!("/proc/{host}/task/{host}/children"))
        .unwrap()
        .split_whitespace()
    {
        let names = || {
            ["comm", "cmdline"]
                .map(|file| std::fs::read_to_string(format!("/proc/{child}/{file}")).unwrap())
                .concat()
        };
        eventually("a name that `pkill goalpost` does not match", || {
            !names().contains("goalpost")
        });
    }
    run.signal(Signal::KILL);
    eventually("the end of every child", || survivors(&project).is_empty());
}

/// `limit` is a shell command that limits the space for the state folder, until that shell exits.
fn stops_when_full(project: &Project, shell: &[&str], limit: &str) -> Finished {
    let worker = "cmd:yes $GOALPOST_TURN | head -c 15000 | tee turn; sleep 600 >/dev/null 2>&1 &";
    let script = format!(
        "{limit}\ngoalpost run --json --max-turns 0 --worker '{worker}' --check 'test -f done' --evaluator none x"
    );
    let run = Finished::from(
        project
            .command(shell[0])
            .args(&shell[1..])
            .args(["-c", &script])
            .output()
            .unwrap(),
    );
    assert_eq!(survivors(project), [""; 0]);
    run
}

#[test]
fn a_journal_that_cannot_grow_stops_the_worker_and_resume_goes_on() {
    let project = Project::new();
    project.goalpost(&["check", "--check", "true"]).exits(0);
    stops_when_full(&project, &["sh"], "ulimit -f 4000")
        .exits(6)
        .says("cannot keep the goal's journal")
        .says("File too large");
    assert!(matches!(
        project.status()["state"].as_str(),
        Some("error" | "paused")
    ));
    project
        .goalpost(&["resume", "--json", "--worker", "cmd:touch done"])
        .ends("met", 1);
}

#[test]
#[ignore = "needs the right to mount, which .ci/run has"]
fn a_full_or_read_only_disk_is_a_clear_error() {
    for (options, code, cause) in [
        ("size=4m", 6, "No space left"),
        ("size=64k", 2, "No space left"),
        ("ro", 2, "Read-only file system"),
    ] {
        let project = Project::new().with_programs("unshare mount");
        let mount =
            format!("mkdir -p ~/.local/state; mount -t tmpfs -o {options} none ~/.local/state");
        stops_when_full(&project, &["unshare", "--mount", "sh"], &mount)
            .exits(code)
            .says(cause)
            .says(".local/state/goalpost");
    }
}

#[test]
fn a_cache_that_is_damaged_or_cannot_be_written_costs_only_time() {
    let project = Project::with_own_cache();
    project.write(
        "goalpost.toml",
        "checks.todos = { plugin = 'file-tally', files = 'a', with = { pattern = 'TODO', max = 0 } }",
    );
    project.write("a", "TODO");
    project.commit();
    for damage in [
        "true",
        "for file in */*; do case $file in compiled*) ;; *) echo x > $file;; esac; done",
        "for kind in facts* tree*; do rm -r $kind; touch $kind; done",
    ] {
        project.sh(&format!("cd ../cache/goalpost; {damage}"));
        assert_eq!(project.check(&[])["metrics"]["total"], 1);
    }
}

#[test]
fn a_damaged_baseline_is_an_error_and_never_met() {
    for file in ["baseline.index", "baseline.pack", "plan.json"] {
        let project = Project::with_config(
            "checks.same = { plugin = 'unchanged', files = 'a', with = { pattern = '[0-9]' } }",
        );
        project.write("a", "1");
        project
            .run("echo 2 > a", &crate::support::with(&["--max-turns", "1"]))
            .ends("limit", 1);
        let path = project.journal().with_file_name(file);
        let damaged: Vec<u8> = std::fs::read(&path)
            .unwrap()
            .iter()
            .map(|byte| if *byte == b'1' { b'2' } else { *byte })
            .collect();
        std::fs::write(
            &path,
            if file == "baseline.pack" {
                &damaged
            } else {
                &damaged[..damaged.len() - 1]
            },
        )
        .unwrap();
        let resumed = project
            .goalpost(&["resume", "--worker", "cmd:touch done"])
            .says("damaged");
        assert!(resumed.code > Some(1), "{file}");
    }
}

#[test]
fn a_reader_that_stops_reading_holds_up_no_limit() {
    let project = Project::new();
    let flags = crate::support::with(&["--max-turns", "30"]);
    let run = project.start("yes $GOALPOST_TURN | head -c 15000 | tee turn", &flags);
    eventually("the limit", || project.status()["state"] == "limit");
    assert_eq!(
        run.finish()
            .ends("limit", 30)
            .events("worker_message")
            .len(),
        30
    );
}

#[test]
fn a_terminal_that_closes_pauses_the_goal() {
    let project = Project::new();
    let (terminal, run) = project.start_on_terminal(
        project
            .command(GOALPOST)
            .args(["run", "x", "--worker", "cmd:touch ../started; sleep 600"])
            .args(DONE),
    );
    project.wait_for("../started");
    drop(terminal);
    run.signal(Signal::HUP);
    assert_eq!(run.finish().code, Some(130));
    assert_has(&project.status()["last_reason"], "terminal closed");
    assert_eq!(survivors(&project), [""; 0]);
}
