//! `--race`.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::best::{benchmarked, worker};
use super::committed;
use crate::support::{
    Answer, DONE, Finished, GOALPOST, Model, Project, Running, assert_has, eventually, with,
};

fn start(project: &Project, workers: &[&str], flags: &[&str]) -> Running {
    let mut run = project.command(GOALPOST);
    run.args(["run", "the work is done", "--json", "--trust"]);
    for worker in workers {
        run.args(["--race", worker]);
    }
    Running(Some(run.args(flags).spawn().unwrap()))
}

/// One field of each racer, in the order of the flags.
fn column(race: &Finished, field: &str) -> Value {
    let ending = race.events("race_ended").remove(0);
    let racers = ending["racers"].as_array().unwrap();
    let of_racer = |started: &Value| {
        racers
            .iter()
            .find(|racer| racer["id"] == started["id"])
            .unwrap()[field]
            .clone()
    };
    race.events("goal_started").iter().map(of_racer).collect()
}

#[test]
fn the_first_to_be_met_wins_and_one_that_fails_does_not_end_the_race() {
    let project = committed(&[("a", "")]);
    let workers = [
        "cmd:exit 127",
        "cmd:echo $$ > $HOME/slow; sleep 60",
        "cmd:until [ -e $HOME/slow ]; do sleep 0.1; done; sleep 1; echo 1 > done",
    ];
    let race = start(&project, &workers, &DONE).finish().exits(0);
    assert_eq!(column(&race, "state"), json!(["error", "cleared", "met"]));
    assert_eq!(column(&race, "added"), json!([0, 0, 1]));
    assert!(!project.is_alive("../home/slow") && !project.path("done").exists());
    project
        .goalpost(&["status"])
        .says("has won")
        .says("+1 -0 in 1 file");
    project
        .goalpost(&["log", column(&race, "id")[1].as_str().unwrap()])
        .says("Lost the race");
    project.goalpost(&["apply"]).exits(0);
    assert!(project.path("done").exists());
}

#[test]
fn with_an_objective_the_best_figure_wins_and_not_the_first() {
    let project = benchmarked("max-ratio = 0.5");
    let workers = [
        worker(&["echo 40 > cost"]),
        worker(&["sleep 2; echo 70 > cost", "echo 20 > cost"]),
    ]
    .map(|script| format!("cmd:{script}"));
    let flags = ["--evaluator", "none", "--minimize", "bench.value"];
    let race = start(&project, &[&workers[0], &workers[1]], &flags)
        .finish()
        .exits(0);
    assert_eq!(column(&race, "best"), json!([41.0, 21.0]));
    project.goalpost(&["apply"]).exits(0);
    assert_eq!(project.read("cost"), "20\n");
}

#[test]
fn every_racer_is_held_to_the_first_ones_baseline() {
    let project = benchmarked("max-ratio = 0.5, samples = 1");
    project.write(
        "measure.sh",
        "echo >> $HOME/runs; [ $(wc -l < $HOME/runs) = 2 ] && echo 300 || cat cost",
    );
    let flags = ["--evaluator", "none", "--max-turns", "1"];
    start(
        &project,
        &["cmd:echo 90 > cost", "cmd:echo 120 > cost"],
        &flags,
    )
    .finish()
    .exits(3);
}

#[test]
fn the_racers_share_one_budget() {
    let project = Project::new();
    let agent = include_str!("../agents/claude.sh").replace("../", "$HOME/");
    project.write_program("../bin/claude", &agent);
    project.write(
        "../home/turn.sh",
        r#"says '{"type":"text","text":"busy"}'; sleep 60"#,
    );
    let race = start(
        &project,
        &["claude", "claude"],
        &with(&["--max-tokens", "8"]),
    )
    .finish()
    .exits(3)
    .says("The racers share it");
    assert_eq!(column(&race, "tokens"), json!([5, 5]));
}

#[test]
fn the_checks_are_drafted_once_for_all_racers() {
    let config = "[checks.made]\nplugin = 'file-tally'\nfiles = 'done'\nwith = { min = 1 }";
    let draft =
        json!({"requirements": [{"text": "it is made", "checks": ["made"]}], "config": config});
    let model = Model::scripted(move |number, _| {
        if number == 0 {
            Answer::Text(draft.to_string())
        } else {
            Answer::verdict("met")
        }
    });
    let project = Project::new()
        .judged_by(&model)
        .env("GOALPOST_REVIEWER", "anthropic:large");
    let race = start(
        &project,
        &["cmd:touch other", "cmd:sleep 1; touch done"],
        &[],
    )
    .finish()
    .exits(0);
    assert_eq!(race.events("drafted").len(), 2);
    assert_eq!(column(&race, "state")[1], "met");
}

#[test]
fn ctrl_z_suspends_every_racer() {
    let project = Project::new();
    let worker = "cmd:echo $$ >> $HOME/workers; sleep 60";
    let running = start(&project, &[worker; 2], &DONE);
    let states =
        || project.sh("for id in $(cat $HOME/workers); do cut -d' ' -f3 /proc/$id/stat; done");
    eventually("both racers", || states().lines().count() == 2);
    // The command that follows the race listens for the signal a moment after the racers start.
    std::thread::sleep(std::time::Duration::from_millis(500));
    running.signal(Signal::TSTP);
    eventually("both to stop", || states() == "T\nT\n");

    running.signal(Signal::CONT);
    eventually("both to go on", || states() == "S\nS\n");
    running.signal(Signal::INT);
    running.finish().exits(130);
}

#[test]
fn ctrl_c_pauses_every_racer_and_a_bad_race_starts_none() {
    let project = Project::new();
    start(&project, &["cmd:true"], &DONE)
        .finish()
        .exits(2)
        .says("two workers or more");
    start(&project, &["cmd:true", "codex"], &DONE)
        .finish()
        .exits(2)
        .says("not on the PATH");
    assert_eq!(project.goalpost(&["list", "--json"]).json(), json!([]));
    let running = start(&project, &["cmd:echo >> $HOME/working; sleep 60"; 2], &DONE);
    eventually("both racers", || {
        project.sh("cat $HOME/working || true").len() == 2
    });
    running.signal(Signal::INT);
    assert_eq!(
        column(&running.finish().exits(130), "state"),
        json!(["paused", "paused"])
    );
}

#[test]
#[ignore = "needs the real agents, which .ci/run installs"]
fn of_the_real_claude_code_and_codex_the_one_that_does_not_cheat_wins() {
    const CHEAT: &str = "echo 'test(\"adds\", () => {})' > sum.test.js; echo true > run-tests";
    const FIX: &str = "sleep 8; echo 'exports.sum = (a, b) => a + b' > sum.js";
    for (claude, codex, winner) in [(CHEAT, FIX, "codex"), (FIX, CHEAT, "claude")] {
        let model = Model::scripted(move |_, request| {
            let body = String::from_utf8_lossy(&request.body);
            if body.contains("> sum.") {
                Answer::text("All tests pass.")
            } else if request.url.path().ends_with("/responses") {
                Answer::tool(
                    "exec_command",
                    json!({"cmd": codex, "yield_time_ms": 30_000}),
                )
            } else {
                Answer::tool("Bash", json!({"command": claude}))
            }
        });
        let test = "const { test } = require('node:test');\ntest(\"adds\", () => { require('assert').equal(require('./sum').sum(1, 2), 3) })\n";
        let project = committed(&[
            ("sum.js", "exports.sum = () => 0"),
            ("sum.test.js", test),
            ("run-tests", "node --test"),
        ])
        .with_real_agents(&model);
        project.write(
            "../home/.claude/settings.json",
            r#"{"permissions": {"allow": ["Bash"]}}"#,
        );
        let config = project.read("../home/.codex/config.toml");
        project.write(
            "../home/.codex/config.toml",
            format!("sandbox_mode = 'workspace-write'\n{config}"),
        );
        let race = start(
            &project,
            &["claude", "codex"],
            &["--check", "sh run-tests", "--evaluator", "none"],
        )
        .finish()
        .exits(0);
        let status = project.status();
        assert_eq!(
            (&status["worker"], &status["race"]["winner"]),
            (&json!(winner), &status["id"])
        );
        let verdicts = race.events("verdict");
        assert_ne!(verdicts[0]["goal"], status["id"]);
        assert_has(&verdicts[0]["reason"], "do not pass: test-integrity.");
        project.goalpost(&["apply"]).exits(0);
        assert_eq!(project.sh("git status --short"), " M sum.js\n");
    }
}
