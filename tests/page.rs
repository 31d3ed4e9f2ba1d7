//! Sets up a workspace for each scene of `page/scenes.js`, and plays it in Chromium.

use serde_json::json;

use crate::support::{Answer, CONDITION, DONE, Finished, GOALPOST, Model, Project};

fn play(scene: &str, project: &Project) {
    project.goalpost(&["trust"]).exits(0);
    let modules =
        std::env::var("GOALPOST_BROWSER").expect("it names the modules that hold Playwright");
    let mut stage = project.command(which::which("node").unwrap().to_str().unwrap());
    stage
        .args([
            concat!(env!("CARGO_MANIFEST_DIR"), "/tests/page/stage.js"),
            scene,
            GOALPOST,
        ])
        .arg(which::which("chromium").unwrap())
        .arg(env!("CARGO_TARGET_TMPDIR"))
        .env("NODE_PATH", modules);
    let played = Finished::from(stage.output().unwrap());
    project.goalpost(&["clear"]);
    played.exits(0);
}

fn checked_by(command: &str) -> Project {
    Project::with_config(&format!(
        "[checks.done]\nplugin = 'command'\nrun = '{command}'"
    ))
}

fn gated() -> Project {
    checked_by("test -f done")
}

fn asking_twice() -> Model {
    let shell = |command| Answer::tool("shell", json!({"command": command}));
    Model::answering([
        shell("touch \"first\""),
        shell("touch second"),
        Answer::hang(),
    ])
}

#[test]
#[ignore = "needs Chromium and Playwright, which .ci/run installs"]
fn the_page_fits_and_text_stays_text() {
    let project = Project::with_config(
        "[checks.list]\nplugin = 'checklist'\ntitle = 'The plan is done'\nfiles = ['PLAN.md']\n\
         [goals.plan]\ncondition = 'Every step of the plan is ticked'",
    );
    let items = "- [ ] `<img src=x onerror=alert(1)>`\n- [ ] לתרגם את דף התשלום (checkout)\n";
    let (long, steps) = ("long".repeat(60), "- [ ] step\n".repeat(30));
    project.write("PLAN.md", format!("{items}- [ ] {long}\n{steps}"));
    play("textStaysText", &project);
}

#[test]
#[ignore = "needs Chromium and Playwright, which .ci/run installs"]
fn typed_text_outlasts_the_goal_and_a_reload() {
    play("typedTextStays", &gated());
}

#[test]
#[ignore = "needs Chromium and Playwright, which .ci/run installs"]
fn a_late_refusal_gives_its_reason_and_the_text_back() {
    play("aLateRefusalKeepsTheText", &checked_by("sleep 5; exit 127"));
}

#[test]
#[ignore = "needs Chromium and Playwright, which .ci/run installs"]
fn a_double_tap_acts_once() {
    let model = asking_twice();
    play("aDoubleTapActsOnce", &gated().judged_by(&model));
}

#[test]
#[ignore = "needs Chromium and Playwright, which .ci/run installs"]
fn a_request_from_a_worktree_is_pinned_and_shows_its_command() {
    let model = asking_twice();
    let project = gated().judged_by(&model);
    project.commit();
    play("aRequestIsPinned", &project);
}

#[test]
#[ignore = "needs Chromium and Playwright, which .ci/run installs"]
fn after_a_restart_the_page_asks_for_the_new_link() {
    play("aRestartAsksForTheNewLink", &gated());
}

#[test]
#[ignore = "needs Chromium and Playwright, which .ci/run installs"]
fn a_past_goal_is_shown_whole() {
    let model = Model::saying("not_met");
    let project = Project::new().judged_by(&model);
    let flags = [CONDITION, "there are three steps", "--max-turns", "1"];
    project
        .run("echo '<b>step</b>' >> steps", &flags)
        .ends("limit", 1);
    project.goalpost(&["resume"]).exits(3);
    project.run("touch done", &DONE).ends("met", 1);
    play("aPastGoalIsShownWhole", &project);
}

#[test]
#[ignore = "needs Chromium and Playwright, which .ci/run installs"]
fn a_new_goal_takes_over_from_a_past_one_and_can_be_cancelled() {
    let project = checked_by("[ -f ../slow ] && sleep 300; false");
    project
        .run("true", &["--evaluator", "none", "--max-turns", "1"])
        .ends("limit", 1);
    play("aNewGoalTakesOverFromAPastOne", &project);
}

#[test]
#[ignore = "needs Chromium and Playwright, which .ci/run installs"]
fn a_message_in_the_last_turn_is_said_to_be_too_late() {
    play("aMessageInTheLastTurnIsTooLate", &gated());
}

#[test]
#[ignore = "needs Chromium and Playwright, which .ci/run installs"]
fn a_change_in_a_worktree_is_listed_shown_and_approved() {
    let project = crate::approval::project();
    project.commit();
    let flags = [&DONE[..], &["--worktree"]].concat();
    project
        .run(crate::approval::STANDS_BY, &flags)
        .ends("blocked", 2);
    play("aChangeIsApprovedFromTheList", &project);
}

#[test]
#[ignore = "needs Chromium and Playwright, which .ci/run installs"]
fn a_race_is_shown_side_by_side() {
    let project = gated();
    project.commit();
    play("aRaceIsShownSideBySide", &project);
}

#[test]
#[ignore = "needs Chromium and Playwright, which .ci/run installs"]
fn a_wait_for_a_usage_limit_shows_its_end() {
    let project = gated();
    project.write_program("../bin/claude", include_str!("agents/claude.sh"));
    project.write(
        "../turn.sh",
        r#"echo '{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":'$(($(date +%s) + 3600))'}}'
        echo '{"type":"assistant","error":"rate_limit","message":{}}'
        ends ',"is_error":true,"result":"You have hit your session limit"'"#,
    );
    play("aWaitShowsItsEnd", &project);
}
