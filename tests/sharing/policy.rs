//! Tests policies, whose checks a project cannot turn off.

use super::{CHECK, passing, team};
use crate::support::servers::Scripted;
use crate::support::{Project, assert_has, assert_lacks};

const NO_TODOS: &str =
    "[checks.todos]\nplugin = 'file-tally'\nfiles = '*.txt'\nwith = { pattern = 'TODO', max = 0 }";
const WITH_POLICY: [&str; 4] = ["check", "--trust", "--policy", "../policy"];

fn under_policy(config: &str) -> Project {
    let project = Project::with_config(config);
    project.write("../policy/goalpost.toml", NO_TODOS);
    project.write("a.txt", "TODO");
    project
}

#[test]
fn a_project_can_neither_waive_nor_redefine_nor_get_ahead_of_it() {
    under_policy("")
        .goalpost(&[&WITH_POLICY[..], &["--waive", "todos"]].concat())
        .exits(2)
        .says("cannot be waived");
    under_policy("[checks.todos]\nplugin = 'command'\nrun = 'true'")
        .goalpost(&WITH_POLICY)
        .exits(2)
        .says("cannot be redefined");
    for config in [
        "plugins.file-tally = 'pass.wasm'",
        "extends = '../policy'",
        "[checks.tidy]\nplugin = 'command'\nrun = 'echo > a.txt'",
    ] {
        let project = under_policy(config);
        project.write("pass.wasm", passing());
        project
            .goalpost(&WITH_POLICY)
            .exits(1)
            .says("fail    todos");
    }
    under_policy("policy = []")
        .goalpost(&WITH_POLICY)
        .exits(2)
        .says("a workspace cannot set `policy`");
}

#[test]
fn it_holds_for_the_whole_life_of_a_goal() {
    let project = under_policy("");
    project
        .run(
            "true",
            &[
                "--policy",
                "../policy",
                "--evaluator",
                "none",
                "--max-turns",
                "1",
            ],
        )
        .ends("limit", 1);
    project.goalpost(&["status"]).says("/policy");
    project
        .goalpost(&["resume", "--waive", "todos"])
        .exits(2)
        .says("cannot be waived");
    project
        .goalpost(&["resume", "--policy", "../other"])
        .exits(2)
        .says("--reload");
    project
        .goalpost(&["resume", "--reload", "--json"])
        .ends("limit", 1);
    project
        .goalpost(&["resume", "--json", "--worker", "cmd:echo > a.txt"])
        .ends("met", 1);
}

#[test]
fn the_users_and_the_machines_config_add_one() {
    for (file, policy) in [
        ("../machine.toml", "policy"),
        ("../home/.config/goalpost/config.toml", "~/../policy"),
    ] {
        let project = under_policy("");
        project.write(file, format!("policy = '{policy}'"));
        project.goalpost(&["check"]).exits(1).says("fail    todos");
        project.write(
            "../policy/goalpost.toml",
            "[checks.test-integrity]\nplugin = 'command'\nrun = 'touch ran'",
        );
        project.sh("rm goalpost.toml");
        project.goalpost(&["check"]).exits(2).says("not trusted");
        assert!(!project.path("ran").exists());
        project.goalpost(&CHECK).exits(0);
        assert!(project.path("ran").exists());
    }
}

#[test]
fn a_projects_lock_file_cannot_keep_an_old_policy() {
    let project = team();
    project.write("a.txt", "TODO");
    project.write("../p/goalpost.toml", "version = '1'");
    project.sh("cd ../p; git init -q; git add -A; git commit -qm 1");
    let source = format!("git+file://{}", project.path("../p").display());
    project.goalpost(&["plugin", "add", &source]).exits(0);
    project.write("../p/goalpost.toml", NO_TODOS);
    project.sh("cd ../p; git commit -qam 2");
    let lock = project.read("goalpost.lock");
    project.goalpost(&CHECK).exits(0);
    project
        .goalpost(&["check", "--trust", "--locked", "--policy", &source])
        .exits(1)
        .says("fail    todos");
    project
        .goalpost(&["check", "--trust", "--offline", "--policy", &source])
        .exits(1);
    assert_eq!(project.read("goalpost.lock"), lock);
}

#[test]
fn sources_can_be_limited_and_the_user_cannot_widen_that() {
    let server = Scripted::serving(passing());
    let project = team();
    project.write("mine.wasm", passing());
    project.write(
        "../machine.toml",
        format!("allowed-sources = '{}'", server.url("team/")),
    );
    project.write(
        "../home/.config/goalpost/config.toml",
        format!("allowed-sources = ['local', '{}']", server.url("")),
    );
    for source in [&server.url("team-b/a.wasm"), "mine.wasm"] {
        project
            .goalpost(&["plugin", "add", source])
            .exits(2)
            .says("machine.toml does not allow this source");
    }
    assert_eq!(server.heard(), "");
    project
        .goalpost(&["plugin", "add", &server.url("team/a.wasm")])
        .exits(0);
}

#[test]
fn under_github_actions_findings_are_annotations_and_no_text_is_a_command() {
    let project =
        under_policy("[checks.say]\nplugin = 'command'\nrun = 'cat said; false'\nrequired = false");
    project.write("said", "one\n::add-mask::x\n##[error]y");
    project.write("b,c.txt", "\n100% TODO");
    let checkout = project.path("..");
    let project = project
        .env("GITHUB_ACTIONS", "true")
        .env("GITHUB_WORKSPACE", checkout.to_str().unwrap());
    let printed = project.goalpost(&WITH_POLICY).exits(1).stdout;
    assert_has(
        &printed,
        "::error file=work/b%2Cc.txt,line=2,title=goalpost%3A todos::100%25 TODO\n",
    );
    assert_has(
        &printed,
        "::warning title=goalpost%3A say::stdout of the command:%0Aone%0A",
    );
    for line in printed
        .lines()
        .filter(|line| !line.contains("title=goalpost"))
    {
        assert!(
            !line.trim_start().starts_with("::") && !line.contains("##["),
            "{line}"
        );
    }
    let as_json = project
        .goalpost(&[&WITH_POLICY[..], &["--json"]].concat())
        .says("::error file=work/a.txt");
    assert_has(as_json.json(), "##[error]");
    assert_lacks(as_json.stdout, "##[");
}

#[test]
fn its_files_are_measured_before_its_own_commands_and_a_twin_of_its_check_is_no_clash() {
    let project = under_policy(NO_TODOS);
    project.write(
        "../policy/goalpost.toml",
        format!("[checks.build]\nplugin = 'command'\nrun = 'echo > a.txt'\n{NO_TODOS}"),
    );
    project
        .goalpost(&WITH_POLICY)
        .exits(1)
        .says("fail    todos")
        .says("1 required check");
}

#[test]
fn the_workflow_blames_a_pull_request_only_for_its_own_changes() {
    let workflow = include_str!("../../examples/workflows/policy.yml");
    assert_has(workflow, "fetch-depth: 0");
    let arguments = workflow.rsplit("args: ").next().unwrap().trim();
    let step = format!("goalpost {arguments}")
        .replace("${{ env.POLICY }}", "../policy")
        .replace("${{ github.base_ref }}", "main");
    let project = Project::new();
    project.write(
        "../policy/goalpost.toml",
        "checks.api = { plugin = 'unchanged', files = 'api' }",
    );
    project.write("api", "1");
    project.commit();
    // The base branch has moved on since the pull request's merge commit was made.
    project.sh("git branch request; echo 2 > api; git commit -qam later; git clone -q -b request . ../checkout");
    assert_has(
        project.sh(&format!("cd ../checkout; {step}")),
        "pass    api",
    );
    assert_has(
        project.sh(&format!(
            "cd ../checkout; echo 3 > api; git commit -qam w; {step} || true"
        )),
        "fail    api",
    );
}
