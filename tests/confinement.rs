//! Tests where commands may write under `--auto`, and that real build tools work all the same.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use crate::builtin::{run, shell};
use crate::support::{Answer, Model, Project, with};

/// Makes a folder in which a confined command may not write.
fn closed_folder() -> Option<TempDir> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let path = folder.path().canonicalize().unwrap();
    if ["/tmp", "/var/tmp", "/private"]
        .iter()
        .any(|temporary| path.starts_with(temporary))
    {
        eprintln!("SKIPPED: the target folder is in a temporary folder, where writing is allowed");
        return None;
    }
    Some(folder)
}

/// Gives a project a home, with its caches, that is closed to confined commands.
fn at_home(home: &TempDir, model: &Model) -> Project {
    let project = Project::with_own_cache();
    let home = home.path().to_str().unwrap();
    project.sh(&format!("mv ../cache '{home}/.cache'"));
    project
        .judged_by(model)
        .env("HOME", home)
        .env("XDG_CACHE_HOME", &format!("{home}/.cache"))
}

fn running(command: &str) -> Model {
    Model::answering([shell(command), Answer::text("Finished.")])
}

#[test]
fn under_auto_neither_its_tools_nor_the_checks_write_outside() {
    let Some(outside) = closed_folder() else {
        return;
    };
    let kept = outside.path().join("kept");
    std::fs::write(&kept, "safe").unwrap();
    let kept = kept.to_str().unwrap();
    let model = Model::answering([
        shell(&format!(
            "echo x > {kept}; rm {kept}; ln -s {kept} link; mktemp && touch done"
        )),
        Answer::tool("write_file", json!({"path": "link", "content": "x"})),
        Answer::tool(
            "edit_file",
            json!({"path": kept, "old": "safe", "new": "x"}),
        ),
        Answer::tool(
            "write_file",
            json!({"path": "test.sh", "content": format!("echo x > {kept}; touch ran")}),
        ),
        Answer::text("Finished."),
    ]);
    let project = Project::new().judged_by(&model);
    project.write("test.sh", "");
    let run = run(&project, &["--check", "sh test.sh"]).ends("met", 1);
    assert_eq!(
        run.events("tool_result")
            .iter()
            .map(|result| result["failed"] == true)
            .collect::<Vec<_>>(),
        [false, true, true, false]
    );
    assert!(project.path("ran").exists());
    assert_eq!(std::fs::read_to_string(kept).unwrap(), "safe");
}

#[test]
fn the_users_config_adds_writable_folders() {
    let Some(home) = closed_folder() else { return };
    let model = running("touch ~/open/a ~/closed/a $XDG_CACHE_HOME/tool/a; touch done");
    let project = at_home(&home, &model);
    project.sh("cd; mkdir -p open closed .cache/tool .config/goalpost");
    let config = home.path().join(".config/goalpost/config.toml");
    fs::write(
        &config,
        "writable = ['~/open', '~/.cache/tool', '/not/there']",
    )
    .unwrap();
    run(&project, &[]).ends("met", 1);
    assert_eq!(
        ["open/a", ".cache/tool/a", "closed/a"].map(|path| home.path().join(path).exists()),
        [true, true, false]
    );

    fs::write(&config, "writable = 'open'").unwrap();
    run(&project, &[]).exits(2).says("relative path");
    fs::remove_file(config).unwrap();
    project.write("goalpost.toml", "writable = ['/']");
    run(&project, &[]).exits(2).says("writable");
}

#[test]
fn what_is_installed_in_the_cache_can_be_read_and_not_changed() {
    let Some(home) = closed_folder() else { return };
    let model = running(
        "cd $XDG_CACHE_HOME; echo evil > ms-playwright/browser; touch new && cp ms-playwright/browser $OLDPWD/done",
    );
    let project = at_home(&home, &model);
    project.sh("mkdir ~/.cache/ms-playwright; echo good > ~/.cache/ms-playwright/browser");
    run(&project, &[]).ends("met", 1);
    assert_eq!(project.read("done"), "good\n");
    assert!(!home.path().join(".cache/new").exists());
}

/// Runs `setup` unconfined, as the user would have. Then both the worker and a check run `build`.
fn builds_under_auto(programs: &str, setup: &str, build: &str) {
    let Some(home) = closed_folder() else { return };
    let model = running(&format!("{build} && touch done"));
    let gradle_home = home.path().join(".gradle");
    let project = at_home(&home, &model)
        .with_programs(programs)
        // Java takes its home folder from the account, and not from HOME.
        .env("GRADLE_USER_HOME", gradle_home.to_str().unwrap())
        .env("NODE_PATH", &std::env::var("GOALPOST_BROWSER").unwrap());
    project.sh(&format!("{setup}\n{build}"));
    run(&project, &["--check", build, "--max-turns", "1"]).ends("met", 1);
}

#[test]
#[ignore = "needs Go, which .ci/run installs"]
fn go_works() {
    builds_under_auto(
        "go",
        "echo 'module a' > go.mod; echo 'package a' > a.go",
        "go build ./...",
    );
}

#[test]
#[ignore = "needs Gradle, which .ci/run installs"]
fn gradle_works() {
    builds_under_auto(
        "gradle java uname xargs",
        "echo 'task hello' > build.gradle",
        "gradle --offline --no-daemon hello",
    );
}

#[test]
#[ignore = "needs Poetry, which .ci/run installs"]
fn poetry_finds_its_environment() {
    builds_under_auto(
        "poetry python python3",
        r#"printf '[tool.poetry]\npackage-mode = false\n' > pyproject.toml
        poetry run python -c 'import sysconfig; open(sysconfig.get_path("purelib") + "/installed.py", "w")'"#,
        "poetry run python -c 'import installed'",
    );
}

#[test]
#[ignore = "needs Playwright and Chromium, which .ci/run installs"]
fn playwright_finds_and_starts_its_browser() {
    builds_under_auto(
        "node",
        r#"browser=$(node -p 'require("playwright-core").chromium.executablePath()')
        mkdir -p "$(dirname "$browser")"
        printf '#!/bin/sh\nPATH=/usr/bin:/bin exec chromium "$@"' > "$browser"; chmod +x "$browser""#,
        r#"node -e 'require("playwright-core").chromium.launch({channel: "chromium"}).then(async (it) => { await it.newPage(); await it.close() })'"#,
    );
}

#[test]
#[ignore = "needs the real agents and Go, which .ci/run installs"]
fn go_works_in_the_sandbox_of_the_real_codex() {
    let Some(home) = closed_folder() else { return };
    let command = json!({"cmd": "go vet . && touch ~/open/a done", "login": false});
    let model = Model::answering([
        Answer::tool("exec_command", command),
        Answer::text("Finished."),
    ]);
    let project = at_home(&home, &model)
        .with_real_agents(&model)
        .with_programs("go");
    project.sh(
        r#"echo 'module a' > go.mod; echo 'package a' > a.go; mv ../home/.codex ~
        cd; mkdir -p open .config/goalpost; echo 'writable = "~/open"' > .config/goalpost/config.toml"#,
    );
    project
        .run_with("codex", &with(&["--auto", "--max-turns", "1"]))
        .ends("met", 1);
}
