//! Approval of a goal that a hook judges.

use super::conversation::{Conversation, note, reason};
use crate::approval::{assert_shows_the_change, project};
use crate::support::{Project, assert_has};

fn stand_by(project: &Project) -> Conversation<'_> {
    let chat = Conversation::new(project, "claude", "one");
    chat.prompt("/goalpost --trust --evaluator none --check 'test -f done' -- the work is done");
    project.write("test.txt", "total is 5\n");
    project.write("done", "");
    assert_has(reason(&chat.stop()), "There are two ways out");
    chat.works("true", "", "The test was wrong.");
    assert_shows_the_change(note(&chat.stop()));
    chat
}

#[test]
fn it_is_shown_and_approved_inside_the_agent() {
    let project = project();
    let chat = stand_by(&project);
    for command in ["/goalpost approve", "/goalpost approve tests"] {
        assert_shows_the_change(reason(&chat.prompt(command)));
        assert_eq!(project.status()["state"], "blocked");
    }
    let answer = chat.prompt("/goalpost approve --yes");
    assert_has(reason(&answer), "approved by the user");
    assert_eq!(project.status()["state"], "met");
}

#[test]
fn it_is_approved_from_a_terminal_and_not_from_the_agents_shell() {
    let project = project();
    stand_by(&project);
    let mut shell = project.command(crate::support::GOALPOST);
    let from_agent = shell
        .args(["approve", "--yes"])
        .env("CLAUDE_CODE_SESSION_ID", "one");
    assert_eq!(from_agent.output().unwrap().status.code(), Some(2));
    project.goalpost(&["approve", "--yes"]).exits(0);
}
