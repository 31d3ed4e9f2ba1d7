//! Tests how `goalpost.toml` is read and trusted.

use crate::support::{Project, component};

#[test]
fn a_mistake_shows_its_line_and_a_suggestion_and_runs_nothing() {
    for (second_check, line, suggestion) in [
        (
            "plugin = 'command'\nrun = 'true'\nrequierd = false",
            7,
            "did you mean `required`?",
        ),
        ("plugin = 'file-taly'", 5, "did you mean `file-tally`?"),
        (
            "plugin = 'file-tally'\n[checks.b.with]\nmax = 0\npatern = 'x'",
            8,
            "did you mean `pattern`?",
        ),
        (
            "plugin = 'file-tally'\nwith = { pattern = '(' }",
            6,
            "unclosed group",
        ),
        ("plugin = 'file-tally'\npattern = 'x'", 6, "go under `with`"),
        (
            "plugin = 'file-tally'\nfiles = ['../up']",
            6,
            "not inside the workspace",
        ),
        ("plugin = 'command'", 4, "add `run"),
        (
            "plugin = 'command'\nrun = 'true'\ntimeout = 'soon'",
            7,
            "like 90s",
        ),
        (
            "plugin = 'command'\nrun = 'true'\nwhen = 'finally'",
            7,
            "did you mean `final`?",
        ),
        ("plugin = 'goalpost.wasm'", 5, "goalpost.wasm"),
        ("plugin = command", 5, "quotes"),
        ("plugin =\u{a0}'command'", 5, "no-break space"),
        ("plugin = 'unchanged'\n[checks.a]", 6, "used once"),
    ] {
        let project = Project::with_config(&format!(
            "[checks.a]\nplugin = 'command'\nrun = 'touch ran'\n[checks.b]\n{second_check}\n"
        ));
        project
            .run("touch ran", &["--evaluator", "none"])
            .exits(2)
            .says(&format!("goalpost.toml:{line}:"))
            .says(suggestion);
        assert!(!project.path("ran").exists());
    }
}

#[test]
fn a_workspace_cannot_choose_the_worker_or_an_endpoint() {
    for config in [
        "worker = 'cmd:true'",
        "[providers.anthropic]\nbase-url = 'http://127.0.0.1:1'",
    ] {
        Project::with_config(config)
            .goalpost(&["check", "--trust"])
            .exits(2)
            .says("a workspace cannot set");
    }
}

#[test]
fn the_users_config_chooses_and_flags_win() {
    let project = Project::new();
    project.write(
        "../home/.config/goalpost/config.toml",
        "worker = 'cmd:echo $$ > file'\nevaluator = 'none'\nmax-turns = 2",
    );
    project
        .goalpost(&["run", "x", "--json", "--check", "test -f done"])
        .ends("limit", 2);
    project
        .run("touch done", &["--check", "test -f done"])
        .ends("met", 1);
    project.write("../home/.config/goalpost/config.toml", "max-turn = 2");
    project
        .goalpost(&["run", "x"])
        .exits(2)
        .says("config.toml:1:")
        .says("did you mean `max-turns`?");
}

#[test]
fn a_config_reads_the_same_however_it_was_saved() {
    let config = "\n[checks.a]\nplugin = 'command'\nrun = '''\necho שלום\ntrue\n'''\nwith = { stdout = '^שלום$' }\n";
    let windows = format!("\u{feff}{}", config.replace('\n', "\r\n"));
    for bytes in [
        config.into(),
        windows.clone().into_bytes(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        let project = Project::new();
        project.write("goalpost.toml", bytes);
        assert_eq!(project.check(&[])["status"], "pass");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_config_in_another_letter_case_is_not_passed_over() {
    let project = Project::new();
    project.write("Goalpost.toml", "");
    project
        .goalpost(&["check", "--check", "true"])
        .exits(2)
        .says("lower case");
}

#[test]
fn a_saved_goal_adds_its_checks_to_the_common_ones() {
    let check = "plugin = 'command'\nrun = 'test -f done'";
    let project = Project::with_config(&format!(
        "[checks.z]\n{check}\n[goals.ship]\ncondition = 'shipped'\n[goals.ship.checks.a]\n{check}\n\
         [goals.clash]\ncondition = 'x'\n[goals.clash.checks.z]\n{check}"
    ));
    project
        .run("touch done", &["--goal", "shp", "--evaluator", "none"])
        .exits(2)
        .says("did you mean `ship`?");
    project
        .run("touch done", &["--goal", "clash", "--evaluator", "none"])
        .exits(2)
        .says("two checks are named `z`");
    project
        .run("touch done", &["--goal", "ship", "--evaluator", "none"])
        .ends("met", 1);
    let status = project.status();
    assert_eq!(
        [
            &status["condition"],
            &status["checks"][0]["name"],
            &status["checks"][1]["name"]
        ],
        ["shipped", "z", "a"]
    );
}

#[test]
fn nothing_runs_before_trust_and_the_flag_holds_once() {
    let project = Project::with_config("[checks.a]\nplugin = 'command'\nrun = 'touch ../ran'");
    project
        .goalpost(&["check"])
        .exits(2)
        .says("touch ../ran")
        .says("goalpost trust");
    project
        .goalpost(&["run", "x", "--worker", "cmd:true", "--evaluator", "none"])
        .exits(2)
        .says("not trusted");
    assert!(!project.path("../ran").exists());
    project.goalpost(&["check", "--trust"]).exits(0);
    project.goalpost(&["check"]).exits(2);
    project.goalpost(&["trust"]).exits(0).says("not sandboxed");
    project.goalpost(&["check"]).exits(0);
    project.goalpost(&["trust", "--revoke"]).exits(0);
    project.goalpost(&["check"]).exits(2);
}

#[test]
fn trust_lapses_with_a_command_a_grant_or_a_plugin_but_not_an_option() {
    let config = "[plugins]\nmine = 'mine.wasm'\n[checks.a]\nplugin = 'mine'\nrun = 'true'\nfiles = ['src']\nwith = { n = 1 }";
    let project = Project::with_config(config);
    project.write("mine.wasm", component::plugin("", ""));
    project.goalpost(&["trust"]).exits(0);
    for (from, to, code) in [
        ("true", "true; true", 2),
        ("src", ".env", 2),
        ("n = 1", "n = 2 # why\n", 0),
    ] {
        project.write("goalpost.toml", config.replace(from, to));
        project.goalpost(&["check"]).exits(code);
    }
    project.write("mine.wasm", component::plugin("", "nop"));
    project.goalpost(&["check"]).exits(2).says("not trusted");
}

#[test]
fn on_a_terminal_goalpost_asks_and_keeps_a_yes() {
    let project = Project::with_config("[checks.a]\nplugin = 'command'\nrun = 'touch ../ran'");
    project.on_terminal(&["check"], "Trust it?", "\n");
    assert!(!project.path("../ran").exists());
    project.on_terminal(&["check"], "Trust it?", "y\n");
    project.goalpost(&["check"]).exits(0);
}
