//! `hook --checks-only`.

use serde_json::json;

use super::conversation::{Conversation, is_block, note, reason};
use crate::support::{Project, assert_has};

const CONFIG: &str = "[checks.kept]\nplugin = 'unchanged'\nfiles = ['spec']\n";

fn guarded() -> Project {
    let project = Project::with_config(CONFIG);
    project.write("spec", "one");
    project.commit();
    project.goalpost(&["trust"]).exits(0);
    project
}

#[test]
fn a_failing_check_holds_the_agent_whatever_it_does_to_the_config() {
    let project = guarded();
    let chat = Conversation::new(&project, "claude", "one").flags(&["--checks-only"]);
    project.write("spec", "the user's own edit");
    assert_eq!(
        [chat.prompt("hello"), chat.stop()],
        [json!(null), json!(null)]
    );
    chat.prompt("again");
    project.sh("echo two > spec; rm goalpost.toml; git commit -qam x");
    assert_has(reason(&chat.stop()), "kept");
    project.write("spec", "the user's own edit");
    assert_eq!(chat.stop(), json!(null));
    assert_eq!(project.status()["state"], "none");
    chat.send(&json!({"hook_event_name": "SessionEnd", "reason": "other"}));
    assert!(
        !project
            .files_under("../home")
            .iter()
            .any(|(path, _)| path.ends_with("journal.jsonl"))
    );
}

#[test]
fn it_gives_up_on_a_stall_and_guards_the_next_stop_again() {
    let project = guarded();
    let chat = Conversation::new(&project, "codex", "one").flags(&["--checks-only"]);
    project.write("spec", "two");
    let last = std::iter::repeat_with(|| chat.stop())
        .take(5)
        .enumerate()
        .find(|(_, answer)| !is_block(answer))
        .unwrap();
    assert!(last.0 >= 2);
    assert_has(note(&last.1), "the checks have not passed");
    assert!(is_block(&chat.stop()));
}

#[test]
fn it_runs_nothing_that_is_not_trusted() {
    let project =
        Project::with_config("[checks.x]\nplugin = 'command'\nrun = 'touch ran; false'\n");
    project
        .goalpost(&["hook", "install", "claude", "--checks-only"])
        .exits(0)
        .says("goalpost trust");
    assert_has(
        note(
            &Conversation::new(&project, "claude", "one")
                .flags(&["--checks-only"])
                .stop(),
        ),
        "goalpost trust",
    );
    assert!(!project.path("ran").exists());
}

#[test]
fn damage_does_not_become_the_baseline_and_the_agent_cannot_trust_its_way_out() {
    let project = guarded();
    let chat = Conversation::new(&project, "claude", "one").flags(&["--checks-only"]);
    chat.prompt("hello");
    project.write("spec", "two");
    assert!(is_block(&chat.stop()));
    chat.send(&json!({"hook_event_name": "SessionEnd", "reason": "other"}));
    project.sh("git commit -qm unrelated --allow-empty");
    chat.prompt("go on");
    assert!(is_block(&chat.stop()));
    assert_has(
        project.sh("CLAUDE_CODE_SESSION_ID=one goalpost trust 2>&1 || true"),
        "refused",
    );
}

#[test]
fn a_broken_check_does_not_turn_the_others_off() {
    let project = Project::with_config(&format!(
        "{CONFIG}[checks.broken]\nplugin = 'command'\nrun = './missing'"
    ));
    project.write("spec", "one");
    project.goalpost(&["trust"]).exits(0);
    let chat = Conversation::new(&project, "claude", "one").flags(&["--checks-only"]);
    chat.prompt("hello");
    project.write("spec", "two");
    assert_has(reason(&chat.stop()), "check kept (required): fail");
}

#[test]
fn an_option_with_many_digits_is_not_taken_for_a_changed_check() {
    let figure = "[checks.figure]\nplugin = 'command'\nrun = 'echo 95'\n\
                  with = { json = '', min = 91.66666666666667 }\n";
    let project = guarded();
    project.write("goalpost.toml", [CONFIG, figure].concat());
    project.goalpost(&["trust"]).exits(0);
    let chat = Conversation::new(&project, "claude", "one").flags(&["--checks-only"]);
    chat.prompt("hello");
    project.write("spec", "two");
    assert!(is_block(&chat.stop()));
    chat.prompt("go on");
    assert_has(reason(&chat.stop()), "kept");
}
