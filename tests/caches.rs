//! A cache never changes a result, even when it is stale or damaged.

use std::time::Duration;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::Value;

use crate::support::{Project, assert_has};

/// A file's hash is cached only once the file has been left alone for this long.
const SETTLE_DELAY: Duration = Duration::from_millis(3100);
const PATHS: [&str; 8] = ["a", "a.x", "a-/b", "a0/b", "d/a", "d/e/a", "d.x", "skip/a"];
/// These all have the same size, so that only the change time gives an edit away.
const CONTENTS: [&str; 4] = ["TODO TODO", "TODO done", "done done", "FIXME ok "];
const PATTERNS: [&str; 3] = ["TODO", "done", "FIXME|TODO"];

#[derive(Clone, Debug)]
enum Step {
    /// An edit keeps the size and the modification time.
    Edit(usize, usize),
    Swap(usize, usize),
    Rename(usize, usize),
    Remove(usize),
    Options(usize, bool),
    Commit,
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let path = || 0..PATHS.len();
    let step = prop_oneof![
        4 => (path(), 0..CONTENTS.len()).prop_map(|(path, content)| Step::Edit(path, content)),
        2 => (path(), path()).prop_map(|(a, b)| Step::Swap(a, b)),
        2 => (path(), path()).prop_map(|(from, to)| Step::Rename(from, to)),
        1 => path().prop_map(Step::Remove),
        2 => (0..PATTERNS.len(), any::<bool>()).prop_map(|(pattern, narrow)| Step::Options(pattern, narrow)),
        1 => Just(Step::Commit),
    ];
    proptest::collection::vec(step, 6)
}

fn apply(project: &Project, step: &Step) {
    let script = match *step {
        Step::Edit(path, content) => {
            format!(
                "printf '{}' > {1}; touch -d 2020-01-01 {1}",
                CONTENTS[content], PATHS[path]
            )
        }
        Step::Swap(a, b) => format!(
            "mv {0} ../held && {{ mv {1} {0}; mv ../held {1}; }} || true",
            PATHS[a], PATHS[b]
        ),
        Step::Rename(from, to) => format!("mv {} {} || true", PATHS[from], PATHS[to]),
        Step::Remove(path) => format!("rm -f {}", PATHS[path]),
        Step::Commit => "git add -A; git commit -q --allow-empty -m x".to_owned(),
        Step::Options(pattern, narrow) => {
            let files = if narrow {
                "'d', 'a*'"
            } else {
                "'!goalpost.toml'"
            };
            let tally = format!(
                "plugin = 'file-tally', files = [{files}], with = {{ pattern = '{}', max = 0, no-increase = true }}",
                PATTERNS[pattern]
            );
            return project.write(
                "goalpost.toml",
                format!("checks.tally = {{ {tally} }}\nchecks.same.plugin = 'unchanged'"),
            );
        }
    };
    project.sh(&script);
}

fn results(project: &Project) -> Value {
    project.goalpost(&["check", "--json", "--trust"]).json()
}

/// Runs `check` with the cached hashes, facts and listings moved away, and then puts them back.
fn uncached_results(project: &Project) -> Value {
    project.sh("cd ../cache; mv goalpost kept; mkdir goalpost; cp -P kept/compiled-* goalpost");
    let results = results(project);
    project.sh("cd ../cache; rm -r goalpost; mv kept goalpost");
    results
}

#[test]
fn cached_and_uncached_results_agree_over_random_changes() {
    let mut seeded = TestRunner::deterministic();
    let projects = [(); 3].map(|()| Project::with_own_cache());
    for project in &projects {
        project.sh("mkdir -p a- a0 d/e skip; echo skip > .gitignore");
        (0..PATHS.len()).for_each(|path| apply(project, &Step::Edit(path, path % CONTENTS.len())));
        apply(project, &Step::Options(0, false));
        project.commit();
    }
    for _ in 0..3 {
        std::thread::sleep(SETTLE_DELAY);
        for project in &projects {
            results(project);
            assert!(!project.files_under("../cache/goalpost/hashes-2").is_empty());
            let steps = steps().new_tree(&mut seeded).unwrap().current();
            for step in &steps {
                apply(project, step);
                assert_eq!(
                    results(project),
                    uncached_results(project),
                    "at {step:?} of {steps:?}"
                );
            }
        }
    }
}

#[test]
fn an_edit_right_after_a_look_is_seen_within_one_run() {
    let project = Project::with_config(
        "checks.todos = { plugin = 'file-tally', files = 'a', with = { pattern = 'TODO', max = 0 } }",
    );
    project.write("a", "TODO TODO");
    let worker = "[ $((GOALPOST_TURN % 2)) = 0 ] && printf 'TODO TODO' > a || printf 'TODO done' > a; touch -d 2020-01-01 a; echo $GOALPOST_TURN > b";
    let run = project
        .run(worker, &["--evaluator", "none", "--max-turns", "20"])
        .ends("limit", 20);
    for (turn, result) in run.events("check_result").iter().enumerate() {
        assert_eq!(result["metrics"]["total"], 2 - turn % 2);
    }
}

#[test]
fn gits_index_is_believed_only_where_it_is_of_the_bytes_on_disk() {
    let project = Project::with_own_cache();
    project.write("goalpost.toml", "checks.same.plugin = 'unchanged'");
    project.write("large", vec![0; 65 << 20]);
    project.sh("echo '*.txt text' > .gitattributes; printf 'a\\r\\n' > crlf.txt; echo old > hidden; touch -d 2020-01-01 hidden; sleep 0.2");
    project.commit();
    project.sh(
        "git update-index --assume-unchanged hidden; echo new > hidden; touch -d 2020-01-01 hidden",
    );
    std::thread::sleep(SETTLE_DELAY);
    let run = project.run(
        "touch crlf.txt; echo old > hidden",
        &[
            "--evaluator",
            "none",
            "--check",
            "false",
            "--max-turns",
            "1",
        ],
    );
    let results = run.events("check_result");
    let findings = &results
        .iter()
        .rfind(|result| result["name"] == "same")
        .unwrap()["findings"];
    assert_eq!(
        (findings.as_array().unwrap().len(), &findings[0]["path"]),
        (1, &"hidden".into()),
        "{findings}"
    );
}

#[test]
fn a_long_goal_looks_the_same_with_a_cached_state_a_damaged_one_and_none() {
    let project = Project::new();
    let worker = "yes $GOALPOST_TURN | head -c 9000 | tee turn";
    project
        .run(worker, &crate::support::with(&["--max-turns", "30"]))
        .ends("limit", 30);
    let status = project.status();
    let folder = project.journal().with_file_name("state-5");
    let cached = std::fs::read_dir(folder)
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let saved = std::fs::read(&cached).unwrap();
    let journal = std::fs::read(project.journal()).unwrap();

    std::fs::write(&cached, &saved[..saved.len() / 2]).unwrap();
    assert_eq!(project.status(), status);
    std::fs::write(&cached, &saved).unwrap();
    std::fs::write(project.journal(), &journal[..journal.len() / 4]).unwrap();
    assert!(project.status()["turns"].as_u64() < Some(10));
    assert_has(
        project
            .goalpost(&["resume", "--json", "--worker", "cmd:touch done"])
            .exits(0)
            .stdout,
        "\"met\"",
    );
    assert_eq!(project.status()["state"], "met");
}

#[test]
fn damaged_compiled_code_is_compiled_again() {
    let scratch = tempfile::tempdir().unwrap();
    let project = Project::with_config("checks.mine.plugin = 'mine.wasm'")
        .env("XDG_CACHE_HOME", scratch.path().to_str().unwrap());
    project.write("mine.wasm", crate::support::component::plugin("", ""));
    project.goalpost(&["check", "--trust"]).exits(0);
    let is_code = |(path, _): &(std::path::PathBuf, Vec<u8>)| {
        path.extension().is_some_and(|end| end == "map")
    };
    let (path, mut damaged) = project
        .files_under(scratch.path().to_str().unwrap())
        .into_iter()
        .find(is_code)
        .unwrap();

    damaged[4096..8192].fill(0xcc);
    std::fs::write(&path, &damaged).unwrap();
    project.goalpost(&["check", "--trust"]).exits(0);
    assert!(std::fs::read(path).unwrap() != damaged);
}
