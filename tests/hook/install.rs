//! `hook install` and `hook uninstall`.

use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::support::{Project, assert_has, assert_lacks};

#[test]
fn it_can_be_run_twice_and_undone() {
    for (agent, file, event, timeout) in [
        ("claude", ".claude/settings.json", "Stop", 3600),
        ("codex", ".codex/hooks.json", "Stop", 3600),
        ("gemini", ".gemini/settings.json", "AfterAgent", 3_600_000),
    ] {
        let project = Project::new();
        project
            .goalpost(&["hook", "install", agent, "--checks-only"])
            .exits(0);
        project
            .goalpost(&["hook", "install", agent])
            .exits(0)
            .says("Installed")
            .says("trust");
        let installed = project.read(file);
        assert_lacks(&installed, "--checks-only");
        let hook =
            &serde_json::from_str::<Value>(&installed).unwrap()["hooks"][event][0]["hooks"][0];
        assert_has(
            &hook["command"],
            &format!("\"goalpost hook --agent {agent}"),
        );
        assert_eq!(hook["timeout"], timeout);
        project
            .goalpost(&["hook", "install", agent])
            .exits(0)
            .says("already");
        assert_eq!(project.read(file), installed);
        project
            .goalpost(&["hook", "uninstall", agent])
            .exits(0)
            .says("Removed");
        assert_eq!(std::fs::read_dir(project.path("")).unwrap().count(), 0);
    }
}

#[test]
fn nothing_in_the_settings_is_lost() {
    let theirs = r#"{ "hooks": [{ "type": "command", "command": "notify goalpost hook" }] }"#;
    let original = format!(
        "\u{feff}{{\r\n\t// mine\r\n\t\"z\": 1.50,\r\n\t\"url\": \"https://a/*b*/\\u00e9\",\r\n\t\"hooks\": {{\r\n\t\t\"AfterAgent\": [\r\n\t\t\t{theirs},\r\n\t\t],\r\n\t\t\"BeforeTool\": [],\r\n\t}},\r\n}}\r\n"
    );
    let project = Project::new();
    project.write("../dotfiles.json", &original);
    project.sh("chmod 600 ../dotfiles.json; mkdir .gemini; ln -s ../../dotfiles.json .gemini/settings.json");
    project.goalpost(&["hook", "install", "gemini"]).exits(0);
    let installed = project.read("../dotfiles.json");
    assert_has(&installed, "goalpost hook --agent gemini");
    assert_has(&installed, theirs);
    assert_eq!(
        installed.matches('\n').count(),
        installed.matches("\r\n").count()
    );
    project.goalpost(&["hook", "uninstall", "gemini"]).exits(0);
    assert_eq!(project.read(".gemini/settings.json"), original);
    assert_eq!(
        project
            .path("../dotfiles.json")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
}

#[test]
fn a_file_that_it_cannot_understand_stays_as_it_is() {
    let project = Project::new();
    for broken in [
        "{\"a\": 1",
        "[]",
        "{\"hooks\": []}",
        "{\"hooks\": {\"Stop\": \"x\"}}",
    ] {
        project.write(".claude/settings.json", broken);
        project
            .goalpost(&["hook", "install", "claude"])
            .exits(2)
            .says("nothing was changed");
        assert_eq!(project.read(".claude/settings.json"), broken);
    }
    project.write(".claude/commands/goalpost.md", "my own");
    for blank in ["", " \n", "{\"hooks\": null}"] {
        project.write(".claude/settings.json", blank);
        project
            .goalpost(&["hook", "install", "claude"])
            .exits(0)
            .says("Installed");
    }
    project.goalpost(&["hook", "uninstall", "claude"]).exits(0);
    assert_eq!(project.read(".claude/commands/goalpost.md"), "my own");
}

#[test]
fn it_says_when_hooks_are_off() {
    for (agent, file, content) in [
        (
            "claude",
            "../home/.claude/settings.json",
            "{\"disableAllHooks\": true}",
        ),
        (
            "codex",
            "../home/.codex/config.toml",
            "[features]\nhooks = false",
        ),
        (
            "gemini",
            ".gemini/settings.json",
            "{\"hooksConfig\": {\"enabled\": false}}",
        ),
    ] {
        let project = Project::new();
        assert_lacks(
            project.goalpost(&["hook", "install", agent]).stdout,
            "turned off",
        );
        project.write(file, content);
        project
            .goalpost(&["hook", "install", agent])
            .exits(0)
            .says("has hooks turned off");
    }
}
