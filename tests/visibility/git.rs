//! Tests what goalpost asks of git, and what it does when git does not answer.

use rustix::process::Signal;

use crate::support::{Project, assert_has, eventually};

const SAME: &str = "checks.same = { plugin = 'unchanged', files = '!mine' }";

fn behind_main() -> Project {
    let project = Project::with_config(SAME);
    project.commit();
    project.sh(
        "git branch topic; touch theirs; git add -A; git commit -qm main
        git checkout -q topic; touch mine; git add -A; git commit -qm topic",
    );
    project
}

#[test]
fn since_compares_with_where_the_branch_parted() {
    let project = behind_main();
    let check = ["check", "--trust", "--since", "main"];
    project.goalpost(&check).exits(0);
    project
        .run(
            "touch ../done",
            &[
                "--since",
                "main",
                "--check",
                "test -f ../done",
                "--evaluator",
                "none",
            ],
        )
        .exits(0);
    project.sh("git merge -q --no-commit main");
    project.goalpost(&check).exits(0);
    project.sh("git rm -qf theirs");
    project.goalpost(&check).exits(1).says("theirs");
}

#[test]
fn since_says_why_there_is_no_merge_base() {
    let project = behind_main();
    project.sh(
        "git clone -q --depth 1 --no-single-branch \"file://$PWD\" ../shallow
        git checkout -q --orphan alone; git commit -qm alone",
    );
    project
        .goalpost(&["check", "--trust", "--since", "main"])
        .exits(2)
        .says("no history in common");
    for revision in ["origin/main", "HEAD~"] {
        project
            .goalpost(&["check", "--trust", "-C", "../shallow", "--since", revision])
            .exits(2)
            .says("--unshallow");
    }
}

fn under_hanging_filter() -> Project {
    let project = Project::with_config(SAME);
    project.sh("echo old > a; echo 'a filter=slow' > .gitattributes");
    project.commit();
    project.write_program(
        "../bin/hang",
        &format!(
            "#!/bin/sh\necho $$ > {}\nexec sleep 600",
            project.path("../pid").display()
        ),
    );
    project.sh("git config filter.slow.smudge hang; echo new > a");
    project
}

#[test]
fn a_filter_that_hangs_is_announced_and_then_killed() {
    let project = under_hanging_filter().env("GOALPOST_GIT_TIMEOUT", "5s");
    let checked = project.goalpost(&["check", "--trust"]).exits(2);
    assert_has(
        &checked.stderr,
        "Waiting for `git checkout-index` and its filters, for up to 5s",
    );
    checked
        .says("timed out after 5s waiting for `git checkout-index`")
        .says("GOALPOST_GIT_TIMEOUT");
    eventually("the filter to die", || !project.is_alive("../pid"));
    project
        .env("GOALPOST_GIT_TIMEOUT", "soon")
        .goalpost(&["check", "--trust"])
        .exits(2)
        .says("no length of time");
}

#[test]
fn a_filter_dies_with_goalpost() {
    for signal in [Signal::TERM, Signal::KILL] {
        let project = under_hanging_filter();
        let mut run = project.start("true", &["--since", "HEAD", "--evaluator", "none"]);
        let stderr = std::io::BufReader::new(run.0.as_mut().unwrap().stderr.take().unwrap());
        let mut lines = std::io::BufRead::lines(stderr);
        assert!(lines.any(|line| line.unwrap().contains("Waiting for `git checkout-index`")));
        run.signal(signal);
        eventually("the filter to die", || !project.is_alive("../pid"));
    }
}

#[test]
fn a_git_that_fails_or_hangs_is_never_taken_to_say_no() {
    let git = which::which("git").unwrap();
    let faults = [
        "rev-parse",
        "check-ignore",
        "config",
        "ls-files",
        "ls-tree",
        "cat-file",
    ]
    .map(|call| (call, "exit 128"));
    for (call, fault) in faults.into_iter().chain([("cat-file", "exec sleep 600")]) {
        let project = Project::with_own_cache().env("GOALPOST_GIT_TIMEOUT", "5s");
        project.write("app/goalpost.toml", SAME);
        project.write("app/.gitignore", "nothing");
        project.commit();
        let script = format!(
            "#!/bin/sh\ncase \" $* \" in *' {call} '*) {fault};; esac\nexec {} \"$@\"",
            git.display()
        );
        project.write_program("../bin/git", &script);
        project
            .goalpost(&["check", "--trust", "-C", "app"])
            .exits(2)
            .says("git");
    }
}

#[test]
fn a_head_that_names_a_lost_commit_is_not_a_new_repository() {
    let project = Project::with_config(SAME);
    project.commit();
    project.sh("rm -rf .git/objects/??");
    project
        .goalpost(&["check", "--trust"])
        .exits(2)
        .says("cannot read the commit at HEAD");
}

#[test]
fn a_fetch_that_hangs_is_given_up_on() {
    let project = Project::new().env("GOALPOST_GIT_TIMEOUT", "1s");
    project.write_program("../bin/git", "#!/bin/sh\nexec sleep 600");
    let source = format!("git+file://{}", project.path("../pack").display());
    project
        .goalpost(&["plugin", "add", &source])
        .exits(2)
        .says("timed out after 1s waiting for `git init`");
}

#[test]
fn workers_and_commands_inherit_no_repository_but_keep_the_users_config() {
    let mut project = Project::new();
    project.sh("git init -q");
    let local = project.sh("git rev-parse --local-env-vars");
    for name in local.lines() {
        project = project.env(name, "/nowhere");
    }
    let project = project
        .env("GIT_CONFIG_COUNT", "1")
        .env("GIT_CONFIG_KEY_0", "a.b")
        .env("GIT_CONFIG_VALUE_0", "kept");
    let flags = [
        "--check",
        "env > ../of-check; git config a.b | grep kept && test -f ../of-worker",
        "--evaluator",
        "none",
    ];
    project.run("env > ../of-worker", &flags).exits(0);
    for file in ["../of-check", "../of-worker"] {
        crate::support::assert_lacks(project.read(file), "/nowhere");
    }
}

#[test]
fn a_compile_has_a_deadline() {
    let cache = tempfile::tempdir().unwrap();
    let project = Project::with_config(SAME).env("XDG_CACHE_HOME", cache.path().to_str().unwrap());
    let checked = project
        .env("GOALPOST_COMPILE_TIMEOUT", "1ms")
        .goalpost(&["check", "--trust"]);
    checked
        .exits(2)
        .says("timed out after 1ms waiting for unchanged to compile");
}
