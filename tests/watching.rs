//! Tests the live terminal view, the notification at the end of a goal, and `report`.

use crate::support::{CONDITION, DONE, Project, assert_has, assert_lacks, with};

const TODOS: &str = "[checks.todos]\nplugin = 'checklist'\nfiles = ['PLAN.md']";
const TICKS_ONE: &str = "awk '!ticked && sub(/\\[ \\]/, \"[x]\") { ticked = 1 } 1' PLAN.md > ../plan; cp ../plan PLAN.md";

fn planned() -> Project {
    let project = Project::with_config(TODOS);
    project.write("PLAN.md", "- [ ] one\n- [ ] two\n- [ ] three\n");
    project
}

#[test]
fn the_terminal_shows_a_live_line_trends_and_on_ctrl_o_the_workers_activity() {
    let project = planned().env("TERM", "xterm");
    let worker = format!("cmd:sleep 1; echo thinking aloud; {TICKS_ONE}");
    let arguments = [
        "run",
        "the plan is done",
        "--trust",
        "--evaluator",
        "none",
        "--worker",
        &worker,
    ];
    let shown = project.on_terminal(&arguments, "◎ goal active", "\x0f");
    for part in ["3 → 2 → 1 → 0", "thinking aloud", "goalpost report", "\x07"] {
        assert_has(&shown, part);
    }
    let piped = planned()
        .goalpost(&arguments)
        .exits(0)
        .says("3 → 2 → 1 → 0");
    assert!(!(piped.stdout + &piped.stderr).contains(['\x1b', '\x07', '\r']));
}

#[test]
fn the_next_command_keeps_the_chosen_folder() {
    let project = Project::new();
    project.write("a b/file", "");
    let run = [
        "-C",
        "a b",
        "run",
        "x",
        "--worker",
        "cmd:true",
        "--max-turns",
        "1",
    ];
    project
        .goalpost(&[&run[..], &DONE].concat())
        .exits(3)
        .says("`goalpost -C 'a b' resume`");
}

#[test]
fn notify_gets_the_ending_as_text_and_cannot_change_it() {
    let project = Project::new();
    let notify = "notify = 'echo \"$GOALPOST_STATE: $GOALPOST_CONDITION\" > \"$GOALPOST_WORKSPACE/../told\"; false'";
    project.write("../home/.config/goalpost/config.toml", notify);
    let condition = "$(touch \"$HOME/ran\") is done";
    project
        .run("touch done", &with(&[CONDITION, condition]))
        .ends("met", 1)
        .says("`notify` command failed");
    assert_eq!(project.read("../told"), format!("met: {condition}\n"));
    assert!(!project.path("../home/ran").exists());

    Project::with_config("notify = 'true'")
        .run("touch done", &DONE)
        .exits(2)
        .says("notify");
}

#[test]
fn a_report_tells_the_whole_goal_and_outside_text_stays_text() {
    let project = planned();
    project.goalpost(&["report"]).exits(2);
    let flags = [
        CONDITION,
        "a | b <img> @team\n# done",
        "--evaluator",
        "none",
    ];
    project
        .run(&format!("{TICKS_ONE}; touch 'new_[file]'"), &flags)
        .ends("met", 3);
    let report = project.goalpost(&["report"]).exits(0).stdout;
    let digest = include_str!("../plugins/dist/checklist.sha256").trim();
    for part in [
        "## Goal: met",
        r"a \| b \<img\>",
        "| todos | fail | **pass** |",
        "3 → 2 → 1 → 0",
        r"new\_\[file\]",
        digest,
        "3 turns",
    ] {
        assert_has(&report, part);
    }
    assert_lacks(&report, "@team");
    assert_lacks(&report, "\n# done");
    assert_eq!(
        project.goalpost(&["report", "--json"]).json()["checks"][0]["baseline"],
        "fail"
    );
}

#[test]
fn a_turn_shows_what_changed_and_turns_are_counted_across_runs() {
    let project = Project::with_config(&format!(
        "{TODOS}\ntitle = 'The plan is done'\n[checks.a]\nplugin = 'command'\nrun = 'true'\n\
         [checks.b]\nplugin = 'command'\nrun = 'true'"
    ));
    project.write("PLAN.md", "- [ ] one\n- [ ] two\n");
    project
        .run(TICKS_ONE, &["--evaluator", "none", "--max-turns", "1"])
        .ends("limit", 1);
    let shown = project.goalpost(&["resume"]).exits(0).stdout;
    let (_, turn) = shown.split_once("turn 2\n").unwrap();
    for part in [
        "pass    The plan is done (todos): ",
        "pass    as before: a, b\n",
        "changed PLAN.md\n",
        "met (2 turns",
    ] {
        assert_has(turn, part);
    }
    assert_lacks(turn, "a: the command exited");
    project.goalpost(&["log"]).says("a: the command exited");
    project
        .goalpost(&["status"])
        .says("used       2 turns")
        .says("this run   1 turn");
    project
        .goalpost(&["report"])
        .says("| The plan is done (todos) |");
}
