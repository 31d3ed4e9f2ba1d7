//! Goals inside an interactive agent.

mod approval;
mod checks_only;
mod conversation;
mod install;
mod real;
mod say;
mod slash;
mod sleep;

use conversation::{Conversation, NEEDS_DONE, is_block, note, reason};
use serde_json::json;

use crate::support::{
    Answer, GOALPOST, Model, Project, Running, assert_has, assert_lacks, eventually,
};

fn armed(flags: &[&str]) -> Project {
    let project = Project::new();
    project
        .goalpost(&[&["set", "the work is done"], &NEEDS_DONE[..], flags].concat())
        .exits(0)
        .says("armed");
    project
}

#[test]
fn each_agent_is_held_until_met_and_each_turn_is_read_once() {
    for agent in ["claude", "codex", "gemini"] {
        let model = Model::saying("met");
        let project = Project::new()
            .judged_by(&model)
            .env("DEPLOY_TOKEN", "hunter2-0123456789");
        let chat = Conversation::new(&project, agent, "one");
        chat.user_writes("an older matter");
        chat.works("echo older", "older output", "That was before the goal.");
        project
            .goalpost(&["set", "the work is done", "--check", "test -f done"])
            .exits(0);
        assert_eq!(project.status()["state"], "active");

        chat.user_writes("go on");
        chat.works("echo first", "hunter2-0123456789", "It is done, trust me.");
        assert_has(
            reason(&chat.stop()),
            "<condition>\nthe work is done\n</condition>",
        );
        project.write("done", "");
        chat.works("echo second", "second output", "Now it is.");
        let last = chat.stop();
        assert!(!is_block(&last));
        assert_has(note(&last), "the goal is met");

        let log = project.goalpost(&["log", "--json"]).exits(0);
        let texts = |kind, field: &str| {
            log.events(kind)
                .iter()
                .map(|event| event[field].to_string())
                .collect::<Vec<_>>()
        };
        assert_eq!(
            texts("worker_message", "text"),
            ["\"It is done, trust me.\"", "\"Now it is.\""],
            "{agent}"
        );
        assert_eq!(
            (
                texts("tool_call", "input").len(),
                texts("tool_result", "output").len()
            ),
            (2, 2),
            "{agent}"
        );
        assert_lacks(&log.stdout, "hunter2");
        assert_has(&model.prompts()[1], "second output");
        let status = project.status();
        assert_eq!(
            json!([status["state"], status["turns"], status["agent"]]),
            json!(["met", 2, agent])
        );
        assert_eq!(status["tokens"], 4 * 15 + 2 * 110, "{agent}");
        assert_eq!(chat.stop(), json!(null));
    }
}

#[test]
fn with_no_goal_it_says_and_writes_nothing() {
    let project = Project::new();
    let chat = Conversation::new(&project, "claude", "one");
    assert_eq!(
        [chat.prompt("hello"), chat.stop()],
        [json!(null), json!(null)]
    );
    assert_eq!(
        std::fs::read_dir(project.path("../home")).unwrap().count(),
        0
    );
}

#[test]
fn other_conversations_and_its_own_workers_are_left_alone() {
    let project = armed(&[]);
    let (mine, other) = (
        Conversation::new(&project, "claude", "one"),
        Conversation::new(&project, "codex", "two"),
    );
    assert_eq!(
        Conversation::new(&project, "claude", "worker")
            .env("GOALPOST_GOAL", "another")
            .stop(),
        json!(null)
    );
    assert_has(
        &mine.prompt("go")["hookSpecificOutput"]["additionalContext"],
        "the work is done",
    );
    assert_eq!(
        [other.prompt("hello"), other.stop()],
        [json!(null), json!(null)]
    );
    other.send(&json!({"hook_event_name": "SessionEnd", "reason": "clear"}));
    other.send(&json!({"hook_event_name": "SessionStart", "source": "clear"}));
    assert!(is_block(&mine.stop()));
    assert_eq!(project.status()["turns"], 1);
}

#[test]
fn it_survives_continue_and_ends_with_clear() {
    let project = armed(&[]);
    let chat = Conversation::new(&project, "claude", "one");
    assert!(is_block(&chat.stop()));
    chat.send(&json!({"hook_event_name": "SessionEnd", "reason": "prompt_input_exit"}));
    assert_has(
        note(&chat.send(&json!({"hook_event_name": "SessionStart", "source": "resume"}))),
        "still active",
    );
    assert!(is_block(&chat.stop()));
    assert_eq!(project.status()["lifetime"]["turns"], 2);
    chat.send(&json!({"hook_event_name": "SessionEnd", "reason": "clear"}));
    assert_eq!(project.status()["state"], "cleared");
    assert_eq!(chat.stop(), json!(null));
}

#[test]
fn a_turn_that_ends_in_an_api_error_is_on_record_and_the_goal_goes_on() {
    let project = armed(&[]);
    let chat = Conversation::new(&project, "claude", "one");
    assert!(is_block(&chat.stop()));
    let failure =
        json!({"hook_event_name": "StopFailure", "last_assistant_message": "API Error: 529"});
    assert_eq!(chat.send(&failure), json!({"terminalSequence": "\x07"}));
    project.goalpost(&["log"]).exits(0).says("API Error: 529");
    assert!(is_block(&chat.stop()));
}

#[test]
fn the_usual_commands_work_on_it() {
    let project = armed(&[]);
    let chat = Conversation::new(&project, "claude", "one");
    let follower = Running(Some(
        project
            .command(GOALPOST)
            .args(["log", "--follow", "--json"])
            .spawn()
            .unwrap(),
    ));
    project
        .goalpost(&["say", "use tabs"])
        .exits(0)
        .says("next turn");
    assert_has(reason(&chat.stop()), "use tabs");
    assert_lacks(reason(&chat.stop()), "use tabs");
    project
        .goalpost(&["set", "another", "--evaluator", "none", "--check", "false"])
        .exits(2)
        .says("--replace");
    project.run("true", &NEEDS_DONE).exits(2).says("--replace");
    project.goalpost(&["pause"]).exits(0).says("Paused");
    assert_eq!(follower.finish().events("verdict").len(), 2);
    assert_eq!(chat.stop(), json!(null));
    project.goalpost(&["resume"]).exits(0);
    assert_eq!(
        Conversation::new(&project, "claude", "two").stop(),
        json!(null)
    );
    assert!(is_block(&chat.stop()));
    project.goalpost(&["pause"]).exits(0);
    project
        .goalpost(&["resume", "--json", "--worker", "cmd:touch done"])
        .ends("met", 1);
}

#[test]
fn clear_reaches_a_hook_that_is_judging_and_a_signal_leaves_the_goal_active() {
    let project = armed(&[
        "--check",
        "test ! -f slow || { touch ../judging; sleep 600; }",
    ]);
    let chat = Conversation::new(&project, "claude", "one");
    project.write("slow", "");
    let judging = chat.start(&json!({"hook_event_name": "Stop"}));
    project.wait_for("../judging");
    judging.signal(rustix::process::Signal::TERM);
    judging.finish().exits(0).says("still active");
    assert_eq!(project.status()["state"], "active");

    project.sh("rm ../judging");
    let judging = chat.start(&json!({"hook_event_name": "Stop"}));
    project.wait_for("../judging");
    project.goalpost(&["clear"]).exits(0).says("Cleared");
    assert!(!is_block(&judging.finish().exits(0).json()));
}

#[test]
fn the_agents_shell_may_look_but_not_touch() {
    for (agent, variable) in [
        ("claude", "CLAUDE_CODE_SESSION_ID"),
        ("codex", "CODEX_THREAD_ID"),
        ("gemini", "GEMINI_CLI"),
    ] {
        let project = armed(&[]);
        assert!(is_block(&Conversation::new(&project, agent, "one").stop()));
        let project = project.env(variable, "one");
        project.goalpost(&["status"]).exits(0).says("active");
        project.goalpost(&["check"]).exits(1);
        for command in [
            &["clear"][..],
            &["pause"],
            &["trust"],
            &["set", "x", "--replace"],
            &["hook", "uninstall", agent],
        ] {
            project.goalpost(command).exits(2).says("refused");
        }
        Conversation::new(&project, agent, "one").prompt("/goalpost clear");
        assert_eq!(project.status()["state"], "active");
    }
}

#[test]
fn a_stall_ends_it_but_talking_to_the_user_is_no_stall() {
    let project = armed(&[]);
    let chat = Conversation::new(&project, "claude", "one");
    for _ in 0..4 {
        chat.user_writes("what do you think?");
        assert!(is_block(&chat.stop()));
    }
    assert_eq!(
        [(); 3].map(|()| is_block(&chat.stop())),
        [true, true, false]
    );
    assert_eq!(project.status()["state"], "stalled");
}

#[test]
fn a_message_that_waits_for_the_agent_comes_first() {
    let project = armed(&[]);
    let chat = Conversation::new(&project, "claude", "one");
    chat.append(
        &json!({"type": "queue-operation", "operation": "enqueue", "content": "/goalpost"}),
    );
    assert_has(note(&chat.stop()), "Your message comes first");
    chat.append(&json!({"type": "queue-operation", "operation": "dequeue"}));
    let answer = chat.prompt("/goalpost");
    assert_has(note(&answer), "active");
    assert_has(
        &answer["hookSpecificOutput"]["additionalContext"],
        "not met yet",
    );
    assert!(is_block(&chat.stop()));
}

#[test]
fn judging_waits_for_background_tasks_but_not_for_ever() {
    let project = armed(&["--max-wait", "2s"]);
    let stop = json!({"hook_event_name": "Stop", "background_tasks": [{"id": "b1", "type": "shell", "status": "running"}]});
    let chat = Conversation::new(&project, "claude", "one");
    let alarm = Conversation::new(&project, "claude", "one")
        .flags(&["--wake"])
        .start(&stop);
    assert_has(note(&chat.send(&stop)), "waits for 1 background task");
    assert_eq!(project.status()["turns"], 0);
    alarm.finish().exits(2).says("end your turn");
    assert!(is_block(&chat.send(&stop)));
    assert!(
        is_block(&chat.send(&stop)),
        "a task that has outlasted one wait gets no other"
    );
}

#[test]
fn an_agent_that_is_at_work_again_is_not_woken() {
    let project = armed(&["--max-wait", "1s"]);
    let stop =
        json!({"hook_event_name": "Stop", "background_tasks": [{"id": "b1", "status": "running"}]});
    let chat = Conversation::new(&project, "claude", "one");
    assert_has(note(&chat.send(&stop)), "waits");
    chat.prompt("<task-notification>b1</task-notification>");
    let alarm = Conversation::new(&project, "claude", "one").flags(&["--wake", "--timeout", "3s"]);
    assert_eq!(alarm.send(&stop), json!(null));
}

#[test]
fn it_answers_before_the_agent_gives_up() {
    let project = armed(&[
        "--check",
        "test ! -f slow || { echo $$ > ../check.pid; exec sleep 600; }",
    ]);
    project.write("slow", "");
    let answer = Conversation::new(&project, "claude", "one")
        .flags(&["--timeout", "5s"])
        .stop();
    assert_has(note(&answer), "inside the hook's timeout of 5s");
    assert_eq!(project.status()["state"], "error");
    eventually("the check to be killed", || {
        !project.is_alive("../check.pid")
    });
}

#[test]
fn a_failure_neither_traps_the_agent_nor_looks_like_met() {
    let model = Model::answering([Answer::error(401, "bad key")]);
    let project = Project::new().judged_by(&model);
    project.goalpost(&["set", "the work is done"]).exits(0);
    let chat = Conversation::new(&project, "claude", "one");
    assert_has(note(&chat.stop()), "not met, and ended as error");
    project.goalpost(&["hook"]).exits(1).says("cannot read");
    project
        .goalpost(&["hook", "--from-a-later-release"])
        .exits(1);
    std::fs::write(project.journal(), "rubbish\n").unwrap();
    assert_has(note(&chat.stop()), "nothing was judged");
}

#[test]
fn a_missing_or_torn_transcript_still_gives_the_last_message() {
    let project = armed(&[]);
    let chat = Conversation::new(&project, "claude", "one");
    assert!(is_block(
        &chat.send(&json!({"last_assistant_message": "No file yet."}))
    ));
    project.write(
        "../one.jsonl",
        b"\xff\xfe\n{\"type\": \"new-kind\"}\n{\"type\": \"assis",
    );
    assert!(is_block(
        &chat.send(&json!({"last_assistant_message": "Half a line."}))
    ));
    project
        .goalpost(&["log"])
        .says("No file yet.")
        .says("Half a line.");
}

#[test]
fn the_prompt_fits_what_an_agent_takes_from_a_hook() {
    let project = Project::new();
    let (condition, noisy) = (
        "ש".repeat(4000),
        "yes a long line of output | head -2000; false",
    );
    project
        .goalpost(&[
            "set",
            &condition,
            "--evaluator",
            "none",
            "--check",
            noisy,
            "--check",
            &format!("{noisy} "),
        ])
        .exits(0);
    let answer = Conversation::new(&project, "claude", "one").stop();
    assert!(reason(&answer).contains(&condition) && reason(&answer).chars().count() < 10_000);
}

#[test]
fn a_conversation_keeps_its_goal_in_another_folder_and_is_not_judged_in_another_worktree() {
    let project = Project::new();
    project.write("part/goalpost.toml", "");
    project.commit();
    for folder in [".", "part"] {
        project
            .goalpost(&[&["-C", folder, "set", "x"], &NEEDS_DONE[..]].concat())
            .exits(0);
    }
    let root = project.path("");
    let chat = Conversation::new(&project, "claude", "one")
        .env("CLAUDE_PROJECT_DIR", root.to_str().unwrap());
    let stop_in =
        |folder| chat.send(&json!({"hook_event_name": "Stop", "cwd": project.path(folder)}));
    assert!(is_block(&stop_in("")) && is_block(&stop_in("part")));
    assert_eq!(project.status()["turns"], 2);
    project.sh("touch done; git worktree add -q elsewhere");
    assert_has(note(&stop_in("elsewhere")), "worktree");
    assert_eq!(project.status()["state"], "blocked");
}

#[test]
fn its_clock_starts_with_its_conversation() {
    let project = armed(&["--max-time", "3s"]);
    std::thread::sleep(std::time::Duration::from_secs(3));
    assert!(is_block(
        &Conversation::new(&project, "claude", "one").stop()
    ));
}

#[test]
fn install_keeps_a_compound_hook_and_names_settings_that_the_agent_cannot_read() {
    let project = Project::new();
    let hooks =
        json!({"Stop": [{"hooks": [{"type": "command", "command": "goalpost hook && notify"}]}]});
    project.write(
        ".claude/settings.json",
        format!("{{ // mine\n\"hooks\": {hooks}}}"),
    );
    project
        .goalpost(&["hook", "install", "claude"])
        .exits(0)
        .says("not plain JSON");
    assert_has(project.read(".claude/settings.json"), "&& notify");
    project.write(".claude/settings.json", r#"{"hooks": {}, "hooks": {}}"#);
    project
        .goalpost(&["hook", "install", "claude"])
        .exits(2)
        .says("twice");
}

#[test]
fn gemini_is_judged_in_its_project_wherever_its_shell_is() {
    let project = armed(&[]);
    project.write("part/goalpost.toml", "");
    let root = project.path("");
    let chat = Conversation::new(&project, "gemini", "one")
        .env("GEMINI_PROJECT_DIR", root.to_str().unwrap());
    let stop = json!({"hook_event_name": "AfterAgent", "cwd": project.path("part")});
    assert!(is_block(&chat.send(&stop)));
}

#[test]
fn the_end_of_a_hook_goal_rings_and_notifies() {
    let project = armed(&[]);
    let notify = "notify = 'echo \"$GOALPOST_STATE: $GOALPOST_CONDITION\" >> \"$GOALPOST_WORKSPACE/../told\"'";
    project.write("../home/.config/goalpost/config.toml", notify);
    let chat = Conversation::new(&project, "claude", "one");
    chat.works("true", "", "Not yet.");
    assert_eq!(chat.stop()["terminalSequence"], json!(null));
    project.write("done", "");
    assert_eq!(chat.stop()["terminalSequence"], "\x07");
    chat.stop();
    assert_eq!(project.read("../told"), "met: the work is done\n");
}
