//! Tests the parts of `plugin new`, `test` and `inspect` that need no toolchain.

use std::fs;
use std::path::Path;

use crate::support::{Project, assert_has, assert_lacks, component, ensure_current};

const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");
const END_OF_GENERATED: &str =
    "<!-- The part above is from `goalpost plugin inspect --markdown`. -->";

fn bundled() -> Vec<String> {
    let files = fs::read_dir(format!("{CHECKOUT}/plugins/dist"))
        .unwrap()
        .flatten();
    let names: Vec<_> = files
        .filter_map(|file| {
            Some(
                file.file_name()
                    .to_str()?
                    .strip_suffix(".sha256")?
                    .to_owned(),
            )
        })
        .collect();
    assert!(!names.is_empty());
    names
}

#[test]
fn each_bundled_plugin_passes_its_cases() {
    for name in bundled() {
        let cases = format!("{CHECKOUT}/plugins/{name}/cases");
        Project::new()
            .goalpost(&["plugin", "test", &name, "--cases", &cases])
            .exits(0);
    }
}

#[test]
fn each_bundled_plugin_has_a_current_reference_page() {
    for name in bundled() {
        let generated = Project::new()
            .goalpost(&["plugin", "inspect", &name, "--markdown"])
            .exits(0)
            .stdout;
        let path = format!("docs/plugins/{name}.md");
        let page = fs::read_to_string(format!("{CHECKOUT}/{path}")).unwrap();
        let current = format!(
            "{generated}\n{END_OF_GENERATED}{}",
            page.split_once(END_OF_GENERATED).unwrap().1
        );
        ensure_current(&path, &current);
    }
}

#[test]
fn inspect_shows_what_a_plugin_is_and_asks_for() {
    let project = Project::with_config("[plugins]\nmine = 'tools/a.wasm'");
    let about = project
        .goalpost(&["plugin", "inspect", "checklist", "--json"])
        .exits(0)
        .json();
    let digest = fs::read_to_string(format!("{CHECKOUT}/plugins/dist/checklist.sha256")).unwrap();
    assert_eq!(about["name"], "checklist");
    assert_has(&about["contract"], "0.1.");
    assert_eq!(about["sha256"], digest.trim());
    assert_has(&about["files"], ".md");
    project
        .goalpost(&["plugin", "inspect", "file-tally"])
        .exits(0)
        .says("no-increase (boolean, default false)");

    let bytes = component::plugin("", "");
    project.write("tools/a.wasm", &bytes);
    for source in ["mine", "a.wasm"] {
        assert_eq!(
            project
                .goalpost(&["-C", "tools", "plugin", "inspect", source, "--json"])
                .json()["size"],
            bytes.len()
        );
    }
    project
        .goalpost(&["plugin", "inspect", "tally"])
        .exits(2)
        .says("file-tally");
}

#[test]
fn a_plugin_built_for_the_first_contract_still_runs() {
    let project = Project::with_config("checks.old = { plugin = 'old.wasm', files = ['a'] }");
    project.write("a", "content");
    project.write("old.wasm", component::plugin("a", "(call $read)"));
    let inspected = project.goalpost(&["plugin", "inspect", "old.wasm", "--json"]);
    assert_eq!(inspected.json()["contract"], "0.1.0");
    project.goalpost(&["check", "--trust"]).exits(0);
}

#[test]
fn a_wrong_file_gets_a_sentence_and_a_way_out() {
    let wat = |text: &str| wat::parse_str(text).unwrap();
    let whole = component::plugin("", "");
    let project = Project::with_config("[checks.mine]\nplugin = 'mine.wasm'");
    for (bytes, sentence, hint) in [
        (Vec::new(), "it is empty", "again"),
        (b"text".to_vec(), "not a WebAssembly binary", "plugin build"),
        (b"<!doctype html>".to_vec(), "a web page", "raw file"),
        (
            b"version https://git-lfs.github.com/spec/v1\n".to_vec(),
            "Git LFS",
            "git lfs pull",
        ),
        (
            whole[..whole.len() / 2].to_vec(),
            "damaged or cut off",
            "again",
        ),
        (
            wat("(module)"),
            "a core WebAssembly module",
            "wasm32-wasip2",
        ),
        (
            wat("(component (instance $run) (export \"wasi:cli/run@0.2.0\" (instance $run)))"),
            "another world",
            "`plugin` world",
        ),
        (
            component::edited("checker@0.1.0", "checker@0.2.0"),
            "a newer contract, 0.2.0",
            "upgrade goalpost",
        ),
        (
            component::edited("\"read\"", "\"list\""),
            "does not keep to the contract",
            "`plugin` world",
        ),
        (
            component::edited("wasi:random/random", "wasi:http/outgoing"),
            "no network",
            "--disable http",
        ),
        (
            component::edited("wasi:random/random", "acme:db/query"),
            "imports acme:db/query",
            "drop that import",
        ),
    ] {
        project.write("mine.wasm", bytes);
        for command in [
            ["plugin", "inspect", "mine.wasm"].as_slice(),
            &["check", "--trust"],
        ] {
            project.goalpost(command).exits(2).says(sentence).says(hint);
        }
    }
    project.write("mine.wasm", component::edited("@0.1.0", "@0.1.7"));
    project
        .goalpost(&["plugin", "inspect", "mine.wasm"])
        .exits(0)
        .says("0.1.7");
}

#[test]
fn a_large_plugin_says_that_it_is_being_compiled_only_once() {
    let scratch = tempfile::tempdir().unwrap();
    let project = Project::new().env("XDG_CACHE_HOME", scratch.path().to_str().unwrap());
    let padding = format!(
        "(@custom \"padding\" \"{}\")\n  (core module $heap",
        "x".repeat(5 << 20)
    );
    project.write(
        "large.wasm",
        component::edited("(core module $heap", &padding),
    );
    project
        .goalpost(&["plugin", "inspect", "large.wasm"])
        .exits(0)
        .says("Compiling large.wasm (5.2");
    assert_eq!(
        project
            .goalpost(&["plugin", "inspect", "large.wasm"])
            .exits(0)
            .stderr,
        ""
    );
}

fn with_tally_case() -> Project {
    let project = Project::new();
    project.write(
        "cases/one/case.toml",
        "with = { pattern = 'TODO', max = 0 }",
    );
    project.write("cases/one/current/a.txt", "TODO\n");
    project
}

const TEST: [&str; 3] = ["plugin", "test", "file-tally"];

#[test]
fn a_case_that_differs_shows_a_diff_until_it_is_updated() {
    let project = with_tally_case();
    project.goalpost(&TEST).exits(1).says("+status = \"fail\"");
    project
        .goalpost(&[&TEST[..], &["--update"]].concat())
        .exits(0);
    project.goalpost(&TEST).exits(0).says("1 case passed");

    project.write("cases/one/current/a.txt", "TODO TODO\n");
    project
        .goalpost(&TEST)
        .exits(1)
        .says("-total = 1")
        .says("+total = 2");
    assert_eq!(
        project.goalpost(&[&TEST[..], &["--json"]].concat()).json()["cases"][0]["result"],
        "failed"
    );
    project.write("cases/one/expected.toml", "\u{feff}status = 'fail'\r\n\r\n");
    project.goalpost(&TEST).exits(0);
}

#[test]
fn a_case_that_would_prove_nothing_fails() {
    Project::new().goalpost(&TEST).exits(2).says("has no cases");
    for (path, content, cause) in [
        ("curent/a.txt", "", "did you mean `current`?"),
        ("output/stdout.txt", "", "did you mean `stdout`?"),
        ("output/exit-code", "one", "not a number"),
        ("case.toml", "run = 'true'", "output/stdout"),
        ("expected.toml", "", "`status` is missing"),
        (
            "expected.toml",
            "status = 'fail'\nsumary = ''",
            "did you mean `summary`?",
        ),
    ] {
        let project = with_tally_case();
        project.write(&format!("cases/one/{path}"), content);
        project
            .goalpost(&[&TEST[..], &["--update"]].concat())
            .exits(1)
            .says(cause);
    }
    with_tally_case()
        .goalpost(&[&TEST[..], &["--case", "two"]].concat())
        .exits(2)
        .says("no case `two`");
}

#[test]
fn a_recorded_case_gives_the_workspaces_result_and_has_no_secret() {
    let secret = "sk-live-9f8e7d6c5b4a39281706";
    let config = r#"
        checks.same = { plugin = "unchanged", files = ["src"], with = { allow-added = true } }
        checks.ran = { plugin = "command", run = { a = "echo $MY_TOKEN; echo 1 > $GOALPOST_OUT/n; exit 3" } }"#;
    let project = Project::with_config(config).env("MY_TOKEN", secret);
    for (path, content) in [
        ("src/a", "old"),
        ("src/b", secret),
        ("src/.env", "hidden"),
        ("other", "not granted"),
    ] {
        project.write(path, content);
    }
    project.commit();
    project.write("src/a", "new");
    let record = |check| {
        project.goalpost(&[
            "plugin", "test", "--record", check, "--trust", "--cases", "../cases", "--json",
        ])
    };
    project
        .goalpost(&["plugin", "test", "--record", "same", "--cases", "../cases"])
        .exits(2)
        .says("not trusted");
    for (check, plugin) in [("same", "unchanged"), ("ran", "command")] {
        assert_eq!(
            record(check).exits(0).json()["expected"]["summary"],
            project.check(&[check])["summary"]
        );
        project
            .goalpost(&[
                "plugin", "test", plugin, "--cases", "../cases", "--case", check,
            ])
            .exits(0);
    }
    assert_eq!(project.read("../cases/same/baseline/src/a"), "old");
    assert_eq!(project.read("../cases/ran/output.a/out/n"), "1\n");
    assert_has(&record("same").exits(0).json()["path"], "same-2");
    for (_, content) in project.files_under("../cases") {
        for private in [secret, "hidden", "not granted"] {
            assert_lacks(String::from_utf8_lossy(&content), private);
        }
    }
}

#[test]
fn a_worker_may_test_a_plugin_but_not_record_a_check() {
    let worker = "goalpost plugin inspect command && ! goalpost plugin test --record check --cases c 2>refused && touch done";
    let project = Project::new();
    project.run(worker, &crate::support::DONE).ends("met", 1);
    assert_has(project.read("refused"), "a worker cannot");
}

#[test]
fn new_overwrites_nothing_and_build_names_the_missing_tool() {
    let project = Project::new();
    for (language, source, install) in [
        ("rust", "src/lib.rs", "rustup"),
        ("Python", "check.py", "pip install componentize-py"),
        ("js", "check.js", "npm install"),
    ] {
        let folder = format!("checks/in-{language}");
        project
            .goalpost(&["plugin", "new", &folder, "--lang", language])
            .exits(0)
            .says(source);
        project.write(&format!("{folder}/{source}"), "mine");
        project
            .goalpost(&["plugin", "new", &folder, "--lang", language])
            .exits(2)
            .says("not empty");
        assert_eq!(project.read(&format!("{folder}/{source}")), "mine");
        assert!(
            Path::new(&project.path(&folder))
                .join(".goalpost/wit/check.wit")
                .is_file()
        );
        project
            .goalpost(&["-C", &format!("{folder}/cases"), "plugin", "build"])
            .exits(2)
            .says(install);
    }
    project
        .goalpost(&["plugin", "new", "my check"])
        .exits(2)
        .says("cannot be a plugin's name");
    project
        .goalpost(&["plugin", "build"])
        .exits(2)
        .says("goalpost plugin new");
}
