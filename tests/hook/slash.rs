//! `/goalpost` in Claude Code.

use serde_json::json;

use super::conversation::{Conversation, is_block, note, reason};
use crate::support::{Model, Project, assert_has};

#[test]
fn a_goal_is_set_seen_paused_and_cleared() {
    let model = Model::saying("not_met");
    let project = Project::new().judged_by(&model);
    let chat = Conversation::new(&project, "claude", "one");
    assert_has(reason(&chat.prompt("/goalpost")), "No goal is set");
    let condition = "clear \"it's\" $HOME `touch x` $(touch y) -- \\n\n  שורה שנייה";
    assert_has(
        chat.prompt(&format!("/goalpost {condition}"))["hookSpecificOutput"]["additionalContext"]
            .as_str()
            .unwrap(),
        condition,
    );
    assert_eq!(project.status()["condition"], condition);
    assert_eq!(
        Conversation::new(&project, "claude", "two").stop(),
        json!(null)
    );
    assert!(is_block(&chat.stop()));
    assert_has(
        reason(&chat.prompt("/goalpost status")),
        "the model says not_met",
    );
    assert_has(reason(&chat.prompt("/goalpost pause")), "Paused");
    assert_has(
        note(&chat.prompt("/goalpost resume --max-turns 7")),
        "7 turns",
    );
    assert_has(note(&chat.prompt("/goalpost a new one")), "a new one");
    assert_has(
        reason(&Conversation::new(&project, "claude", "two").prompt("/goalpost mine")),
        "--replace",
    );
    assert_has(reason(&chat.prompt("/goalpost off")), "Cleared: a new one");
    assert_eq!(chat.prompt("/goalposts are wide"), json!(null));
}

#[test]
fn flags_come_before_the_condition() {
    let project = Project::with_config("");
    let chat = Conversation::new(&project, "claude", "one");
    for end in [" -- ", "\n"] {
        note(&chat.prompt(&format!(
            "/goalpost --evaluator none --check 'ls -- done'{end}--help isn't broken"
        )));
        let status = project.status();
        assert_eq!(
            json!([status["condition"], status["checks"][0]["status"]]),
            json!(["--help isn't broken", "fail"])
        );
    }
    assert_has(
        reason(&chat.prompt("/goalpost --max-turns 3 tests pass")),
        "FLAGS -- CONDITION",
    );
    assert_has(
        reason(&chat.prompt(&format!("/goalpost {}", "a".repeat(4001)))),
        "4000",
    );
}
