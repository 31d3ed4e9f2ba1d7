//! Tests which files a plugin sees, and the baseline that they are compared with.

use serde_json::Value;

use crate::support::{Model, Project, assert_has};

const SAME: &str = "[checks.same]\nplugin = 'unchanged'\n";

fn paths(result: &Value) -> Vec<&str> {
    let mut paths: Vec<&str> = result["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|finding| finding["path"].as_str())
        .collect();
    paths.sort_unstable();
    paths
}

#[test]
fn the_baseline_holds_with_and_without_git_whatever_the_worker_commits() {
    for setup in [
        "true",
        "git init -q",
        "git init -q; git add -A; git commit -qm x; echo dirty > b",
    ] {
        let model = Model::saying("met");
        let project = Project::with_config(SAME).judged_by(&model);
        project.sh(&format!(
            "echo old > a; echo dirty > b; echo clean > b.old; {setup}"
        ));
        let worker = "echo new > a; rm b; git init -q; git checkout -qb other; git add -A; git -c user.name=w -c user.email=w@example.com commit -qm w";
        let run = project.run(worker, &["--max-turns", "1"]).ends("limit", 1);
        assert_eq!(paths(&run.events("check_result")[1]), ["a", "b"], "{setup}");
        assert_has(&model.prompts()[0], "| -old\n| +new");
        assert_has(&model.prompts()[0], "| -dirty");
    }
}

#[test]
fn the_users_git_folder_is_never_written() {
    let model = Model::saying("met");
    let project = Project::with_config(SAME).judged_by(&model);
    project.write("a", "old");
    project.commit();
    project.sh("touch goalpost.toml; git config core.fsmonitor 'touch ../ran #'");
    let before = project.files_under(".git");
    project
        .run("echo new > a", &["--max-turns", "1"])
        .ends("limit", 1);
    assert_eq!(paths(&project.check(&[])), ["a"]);
    assert!(project.files_under(".git") == before && !project.path("../ran").exists());
}

#[test]
fn check_compares_with_since_then_the_active_goal_then_head_then_nothing() {
    let model = Model::saying("met");
    let project = Project::with_config(SAME).judged_by(&model);
    project.write("a", "1");
    assert_eq!(project.check(&[])["status"], "pass");
    project.commit();
    project.write("b", "1");
    project.commit();
    project.write("c", "1");
    assert_eq!(paths(&project.check(&[])), ["c"]);
    let _run = project.start("touch d ../started; sleep 600", &[]);
    project.wait_for("../started");
    assert_eq!(paths(&project.check(&[])), ["d"]);
    assert_eq!(
        paths(&project.check(&["--since", "HEAD~"])),
        ["b", "c", "d"]
    );
    project
        .goalpost(&["check", "--trust", "--since", "nope"])
        .exits(2)
        .says("no commit `nope`");
}

#[test]
fn a_goal_since_a_commit_must_undo_what_came_after() {
    let project = Project::with_config(SAME);
    project.write("a", "1");
    project.commit();
    project
        .sh("echo 2 > a; echo hidden > .gitignore; touch hidden; git add -A; git commit -qm more");
    assert_eq!(
        paths(&project.check(&["--since", "HEAD~"])),
        [".gitignore", "a", "hidden"]
    );
    project
        .run(
            "printf 1 > a; rm .gitignore hidden",
            &["--since", "HEAD~", "--evaluator", "none"],
        )
        .ends("met", 1);
}

#[test]
fn converted_line_ends_a_submodule_and_a_subfolder_are_no_change() {
    let project = Project::new();
    project.write("app/goalpost.toml", SAME);
    project.sh("git init -q ../lib; echo 1 > ../lib/file; git -C ../lib add file; git -C ../lib commit -qm x
         git init -q; git config core.autocrlf true; printf 'a\\n' > app/text; echo '*.log' > .gitignore; touch outside app/x.log
         git -c protocol.file.allow=always submodule -q add \"$PWD/../lib\" app/lib; git add -A; git commit -qm x
         rm app/text; git checkout -q app/text; echo 2 > outside");
    assert_eq!(project.read("app/text"), "a\r\n");
    assert_eq!(project.check(&["-C", "app"])["status"], "pass");
    project.write("app/lib/file", "2");
    assert_eq!(paths(&project.check(&["-C", "app"])), ["lib/file"]);
}

#[test]
fn a_plugin_sees_tracked_files_and_only_the_ignored_or_secret_ones_that_it_names() {
    let project = Project::new();
    for path in [
        ".env",
        "id_rsa",
        "dist/out",
        "dist/kept",
        "src/a.log",
        "src/a",
        "node_modules/m/i",
        "target/t",
        "שלום",
        "../outside",
    ] {
        project.write(path, "MARK");
    }
    project
        .sh("printf 'dist\\n*.log\\n' > .gitignore; touch Cargo.toml; ln -s ../outside link; ln -s . loop; mkfifo fifo
         git init -q; git add -f dist/kept; echo MARK > .git/note");
    let seen = |files: &str| {
        project.write(
            "goalpost.toml",
            format!("[checks.t]\nplugin = 'file-tally'\nfiles = {files}\nwith = {{ pattern = 'M[A]RK', max = 0 }}"),
        );
        paths(&project.check(&[])).join(" ")
    };
    assert_eq!(seen("['**']"), "dist/kept src/a שלום");
    assert_eq!(
        seen("['dist/**', '.env', 'src', '.git/note']"),
        ".env dist/kept dist/out src/a"
    );
    assert_eq!(seen("['src/a.log', 'link', 'loop/src/a']"), "src/a.log");
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_that_is_not_utf8_is_escaped() {
    let project = Project::with_config(
        "[checks.t]\nplugin = 'file-tally'\nfiles = '*.txt'\nwith = { pattern = 'x', max = 0 }",
    );
    project.sh("echo x > \"$(printf 'caf\\351.txt')\"");
    assert_eq!(paths(&project.check(&[])), ["caf\\xe9.txt"]);
}

#[test]
fn a_clean_git_status_is_no_change() {
    let project = Project::with_config(&format!("{SAME}files = ['**', '.env']"));
    project.sh("echo '* text=auto' > .gitattributes; printf 'a\\r\\n' > text; echo .env > .gitignore; touch .env
    mkdir .cache; echo '*' > .cache/.gitignore; touch .cache/entry");
    project.commit();
    assert_eq!(paths(&project.check(&[])), [""; 0]);
}

#[test]
fn a_large_workspace_leaves_its_committed_files_in_git_and_a_small_one_outlives_git() {
    for (filler, worker) in [(9 << 20, "echo new > a"), (0, "echo new > a; rm -rf .git")] {
        let model = Model::saying("met");
        let project = Project::with_config(SAME).judged_by(&model);
        project.write("a", "old\n");
        project.write("filler", vec![0; filler]);
        project.commit();
        project.run(worker, &["--max-turns", "1"]).ends("limit", 1);
        assert_has(&model.prompts()[0], "| -old");
        assert!(
            project
                .journal()
                .with_file_name("baseline.pack")
                .metadata()
                .unwrap()
                .len()
                < 1000
        );
    }
}

#[test]
fn a_later_gitattributes_cannot_change_what_a_commit_held() {
    let project = Project::with_config(
        "checks.same = { plugin = 'unchanged', files = 'api', with = { pattern = 'v1' } }\nchecks.exact = { plugin = 'unchanged', files = 'notes' }",
    );
    project.write("api/a.txt", "v1 v1\n");
    project.write("notes/b.txt", "note\n");
    project.commit();
    project.sh("rm api/a.txt; printf 'note\\r\\n' > notes/b.txt");
    project.write(
        ".gitattributes",
        "api/** working-tree-encoding=UTF-16LE\nnotes/** text eol=crlf",
    );
    project
        .goalpost(&["check", "--trust"])
        .exits(1)
        .says("api/a.txt")
        .says("notes/b.txt")
        .says("2 required checks");
}
