//! `say`, in a goal that a hook judges.

use serde_json::json;

use super::armed;
use super::conversation::{Conversation, note, reason};
use crate::support::assert_has;

#[test]
fn a_message_from_say_earns_a_turn_after_the_one_that_meets_the_goal() {
    for has_queued_message in [false, true] {
        let project = armed(&[]);
        let chat = Conversation::new(&project, "claude", "one");
        chat.works("touch done", "", "Done.");
        project.write("done", "");
        project
            .goalpost(&["say", "also update the changelog"])
            .exits(0);
        if has_queued_message {
            chat.append(&json!({"type": "queue-operation", "operation": "enqueue"}));
        }
        assert_has(reason(&chat.stop()), "also update the changelog");
        assert_eq!(project.status()["state"], "active");

        chat.works("echo entry", "", "The changelog has it.");
        assert_has(note(&chat.stop()), "the goal is met");
        assert_eq!(project.status()["turns"], 2);
    }
}

#[test]
fn a_message_from_say_earns_no_turn_past_the_limit() {
    let project = armed(&["--max-turns", "1"]);
    let chat = Conversation::new(&project, "claude", "one");
    project.write("done", "");
    project.goalpost(&["say", "one more thing"]).exits(0);
    assert_has(note(&chat.stop()), "the goal is met");
    project.goalpost(&["log"]).says("came too late");
}
