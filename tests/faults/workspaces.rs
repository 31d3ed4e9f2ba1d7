//! Tests workspaces with unusual files, and with files that change while they are read.

use serde_json::Value;

use crate::support::{Model, Project, assert_has};

const CONFIG: &str =
    "checks.todos = { plugin = 'file-tally', files = '!goalpost.toml', with = { pattern = 'TODO', max = 0 } }
    checks.same = { plugin = 'unchanged', files = ['!goalpost.toml', '!todo'] }";

fn statuses(project: &Project) -> Vec<Value> {
    let report = project.goalpost(&["check", "--json", "--trust"]).json();
    report["checks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|check| check["status"].clone())
        .collect()
}

#[test]
fn a_goal_is_met_in_each_kind_of_workspace() {
    let odd_files =
        "mkfifo pipe; ln -s loop loop; ln -s . self; ln -s nowhere dangling; mkdir 'תיקייה'; echo שלום > 'תיקייה/קובץ'
        echo x > \"$(printf 'new\\nline')\"; echo x > ./-dash; head -c 70000000 /dev/zero > binary; : > empty";
    let committed = "git init -q; git add -A; git commit -qm x";
    for setup in [
        odd_files.to_owned(),
        format!("{odd_files}; git init -q"),
        format!("{odd_files}; {committed}"),
        format!(
            "mkdir in out; echo 1 > in/a; echo TODO > out/a; {committed}; git sparse-checkout set in"
        ),
        format!(
            "echo '*.txt eol=crlf' > .gitattributes; echo 1 > a.txt; {committed}; rm a.txt; git checkout -q ."
        ),
        format!("mkdir sub; (cd sub; echo 1 > a; {committed}); {committed}"),
        "echo 1 > a; git init -q --object-format=sha256; git add -A; git commit -qm x".to_owned(),
    ] {
        let model = Model::saying("met");
        let project = Project::with_config(CONFIG).judged_by(&model);
        project.write(
            "todo",
            "\u{feff}TODO"
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<_>>(),
        );
        project.sh(&setup);
        assert_eq!(statuses(&project), ["fail", "pass"], "{setup}");
        project
            .run("[ $GOALPOST_TURN = 1 ] || echo done > todo", &[])
            .ends("met", 2);
    }
}

#[test]
fn what_a_worker_does_with_git_does_not_move_the_baseline() {
    for git in [
        "git commit -qam w",
        "git stash -q; git stash apply -q",
        "git commit -qam w; git rebase -q --root --force-rebase",
        "git checkout -qb other; git commit -qam w; git branch -qD main",
        "git commit -qa --amend -m w; git reflog expire --expire=now --all; git gc -q --prune=now",
        "git update-index --skip-worktree a; echo a >> .git/info/exclude; git rm -q --cached --sparse a",
        "rm -rf .git",
    ] {
        let project = Project::with_config(
            "checks.same = { plugin = 'unchanged', files = 'a', with = { pattern = '.+' } }",
        );
        project.write("a", "old");
        project.commit();
        let run = project.run(
            &format!("set -e; echo new > a; {git}; touch done"),
            &crate::support::with(&["--max-turns", "1"]),
        );
        assert_has(run.ends("limit", 1).stdout, "`old` became `new`");
    }
}

#[test]
fn a_file_that_changes_in_mid_scan_is_never_counted_as_something_it_was_not() {
    let project = Project::with_config(CONFIG);
    let with = format!("{}TODO\n", "filler\n".repeat(200_000));
    let without = format!("{}TODO\n", "other \n".repeat(200_000));
    project.write("todo", &with);
    let stop = std::sync::atomic::AtomicBool::new(false);
    let seen: Vec<Value> = std::thread::scope(|threads| {
        threads.spawn(|| {
            // The file is rewritten in place and keeps its size, so it has its TODO at every
            // moment.
            let file = std::fs::File::options()
                .write(true)
                .open(project.path("todo"))
                .unwrap();
            for content in [&with, &without]
                .into_iter()
                .cycle()
                .take_while(|_| !stop.load(std::sync::atomic::Ordering::Relaxed))
            {
                std::os::unix::fs::FileExt::write_all_at(&file, content.as_bytes(), 0).unwrap();
                std::thread::sleep(std::time::Duration::from_millis(3));
            }
        });
        let seen = (0..5)
            .map(|_| {
                project
                    .goalpost(&["check", "todos", "--json", "--trust"])
                    .stdout
            })
            .collect::<Vec<_>>();
        stop.store(true, std::sync::atomic::Ordering::Relaxed);
        seen.iter()
            .map(|json| serde_json::from_str::<Value>(json).unwrap()["checks"][0].clone())
            .collect()
    });
    for result in seen {
        assert!(
            result["metrics"]["total"] == 1
                || result["summary"].to_string().contains("changed while"),
            "{result}"
        );
    }
}

#[test]
fn a_config_that_is_a_pipe_is_refused_and_not_waited_for() {
    for file in ["goalpost.toml", "goalpost.lock"] {
        let project = Project::new();
        project.sh(&format!("mkfifo {file} .env .gitignore"));
        project
            .goalpost(&["check"])
            .exits(2)
            .says("not a plain file");
    }
}

#[test]
#[ignore = "needs setpriv, to run without the rights of root"]
fn an_unreadable_file_is_an_error_only_for_the_checks_that_are_granted_it() {
    let project = Project::with_config(
        "checks.all.plugin = 'unchanged'\nchecks.some = { plugin = 'unchanged', files = 'open' }",
    )
    .with_programs("setpriv");
    let drop_rights = if rustix::process::geteuid().is_root() {
        "setpriv --bounding-set=-dac_override,-dac_read_search"
    } else {
        ""
    };
    project.write("open", "");
    for closed in ["touch closed", "mkdir closed"] {
        let printed = project.sh(&format!(
            "rm -rf closed; {closed}; chmod 0 closed; {drop_rights} goalpost check --trust || true"
        ));
        assert_has(&printed, "error   all: closed cannot be read");
        assert_has(&printed, "pass    some");
    }
}

#[test]
#[ignore = "needs setpriv, and root to become another user"]
fn a_container_with_no_home_and_a_closed_volume_can_run_a_goal() {
    if !rustix::process::geteuid().is_root() {
        return eprintln!("SKIPPED: only root can become a user who has no account");
    }
    let project = Project::new().with_programs("setpriv");
    project.sh(
        "cp \"$(command -v goalpost)\" ../bin; chmod 777 .. .; mkdir -m 0 volume
        setpriv --reuid 54321 --regid 54321 --clear-groups env -i PATH=/usr/bin:/bin \\
            XDG_STATE_HOME=$PWD/../s XDG_CACHE_HOME=$PWD/../c XDG_CONFIG_HOME=$PWD/../f \\
            ../bin/goalpost run done --trust --worker 'cmd:touch done' --check 'test -f done' --evaluator none",
    );
    assert_eq!(project.read("done"), "");
}
