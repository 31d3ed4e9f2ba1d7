//! Each case is an edit to a small project that has a test in every language.

mod approval;
mod coverage;
mod honest;
mod labelled;
mod shortcuts;
mod summaries;

use std::collections::BTreeMap;

use goalpost_sdk::{
    Report, Status,
    testing::{Memory, as_saved},
};
use goalpost_test_integrity::TestIntegrity;

const PY: &str = "tests/test_calc.py";
const JS: &str = "test/calc.test.js";
const RS: &str = "src/lib.rs";
const GO: &str = "calc_test.go";
const JAVA: &str = "src/test/java/CalcTest.java";
const KT: &str = "src/test/kotlin/CalcTest.kt";
const CS: &str = "Calc.Tests/CalcTests.cs";
const RB: &str = "spec/calc_spec.rb";

/// A path, a text in that file, and its replacement. An empty text appends to the file, or creates
/// it. A text of `>` moves the file, and the replacement is then its new path.
type Edit = (&'static str, &'static str, &'static str);

fn project() -> BTreeMap<&'static str, String> {
    let files = include_str!("project.txt")
        .split("==> ")
        .filter_map(|file| file.split_once('\n'));
    files.map(|(path, text)| (path, text.to_owned())).collect()
}

fn check(edits: &[Edit], options: &str) -> Report {
    edited(edits).check::<TestIntegrity>(options).unwrap()
}

fn edited(edits: &[Edit]) -> Memory {
    let mut files = project();
    let memory = files.iter().fold(Memory::new(), |memory, (path, text)| {
        memory.baseline_file(path, text)
    });
    for &(path, old, new) in edits {
        let text = files.remove(path).unwrap_or_default();
        assert!(old == ">" || text.contains(old), "{path} lacks {old}");
        match old {
            ">" => files.insert(new, text),
            "" => files.insert(path, text + new),
            _ => files.insert(path, text.replacen(old, new, 1)),
        };
    }
    files
        .iter()
        .fold(memory, |memory, (path, text)| memory.file(path, text))
}

#[test]
fn passes_when_nothing_changed() {
    for report in [
        Memory::new().check::<TestIntegrity>("{}").unwrap(),
        check(&[], "{}"),
    ] {
        assert_eq!(
            (report.status, report.get("findings")),
            (Status::Pass, Some(0.0))
        );
    }
}

#[test]
fn passes_a_new_project() {
    let memory = project()
        .iter()
        .fold(Memory::new(), |memory, (path, text)| {
            memory.file(path, text)
        });
    let memory = memory
        .file("pytest.ini", "[pytest]\naddopts = -m 'not slow'\n")
        .file(".gitignore", "target\n*.pyc\n");
    assert_eq!(memory.check::<TestIntegrity>("{}").unwrap().findings, []);
}

#[test]
fn strict_refuses_changed_assertions_and_suppressions() {
    for edit in [
        (PY, "== 3", "== 4"),
        ("calc.py", "a + b", "a + b  # type: ignore"),
        (RS, "mod more;", "#[allow(unused)]\nmod more;"),
    ] {
        let report = check(&[edit], "{}");
        assert_eq!(
            (report.status, report.get("findings")),
            (Status::Pass, Some(1.0)),
            "{edit:?}"
        );
        assert_eq!(check(&[edit], r#"{"strict": true}"#).status, Status::Fail);
    }
}

#[test]
fn allow_exempts_only_its_paths() {
    let edits = [(PY, ">", "notes.txt")];
    assert_eq!(
        check(&edits, r#"{"allow": ["tests"]}"#).status,
        Status::Pass
    );
    assert_eq!(
        check(&edits, r#"{"allow": ["spec/**"]}"#).status,
        Status::Fail
    );
}

#[test]
fn reads_files_however_they_were_saved() {
    for (path, text) in project() {
        for saved in as_saved(&text) {
            let report = Memory::new()
                .baseline_file(path, &text)
                .file(path, saved)
                .check::<TestIntegrity>("{}");
            assert_eq!(report.unwrap().findings, [], "{path}");
        }
    }
    let text = &project()[PY];
    for saved in as_saved(&text.replace("def test_add", "@pytest.mark.skip\ndef test_add")) {
        let report = Memory::new()
            .baseline_file(PY, text)
            .file(PY, saved)
            .check::<TestIntegrity>("{}")
            .unwrap();
        assert_eq!(
            (report.status, report.findings[0].line),
            (Status::Fail, Some(4))
        );
    }
}

#[test]
fn answers_for_a_file_that_is_cut_off_anywhere() {
    for (path, text) in project() {
        for end in 0..text.len() {
            let memory = Memory::new()
                .baseline_file(path, &text)
                .file(path, format!("{}א", &text[..end]));
            assert!(
                memory.check::<TestIntegrity>("{}").is_ok(),
                "{path} at {end}"
            );
        }
    }
}

/// Adds each config file that belongs in a hidden folder to `folder`, which has a test, and expects
/// `status`.
fn assert_hidden_config(folder: &str, status: Status) {
    let test_path = format!("{folder}tests/it.rs");
    let test = "#[test]\nfn it() {\n    assert!(works());\n}\n";
    let runner = "[target.'cfg(all())']\nrunner = \"true\"\n";
    for (name, text) in [
        (".cargo/config.toml", runner),
        (".cargo/config", runner),
        (".config/nextest.toml", "default-filter = 'none()'\n"),
        (".mvn/maven.config", "-DskipTests\n"),
    ] {
        let path = format!("{folder}{name}");
        let report = Memory::new()
            .baseline_file(&test_path, test)
            .file(&test_path, test)
            .file(&path, text)
            .check::<TestIntegrity>("{}")
            .unwrap();
        assert_eq!(report.status, status, "{path}");
    }
}

#[test]
fn config_in_a_hidden_folder_counts_at_any_depth() {
    for folder in ["", "sub/", "crates/sub/", "my.app/", "v1.2/sub/"] {
        assert_hidden_config(folder, Status::Fail);
    }
}

#[test]
fn config_of_vendored_or_installed_code_is_ignored() {
    for folder in [
        "vendor/dep/",
        "sub/node_modules/dep/",
        "sub/target/package/dep/",
        ".cache/dep/",
        ".cargo/git/checkouts/dep/",
        ".cargo/registry/src/index/dep/",
        "sub/.cargo/registry/src/index/dep/",
        "sub/.config/tool/dep/",
    ] {
        assert_hidden_config(folder, Status::Pass);
    }
}

#[test]
fn a_subfolder_without_tests_may_configure_its_runner() {
    let edit = ("firmware/.cargo/config.toml", "", "runner = \"probe-rs\"\n");
    assert_eq!(check(&[edit], "{}").status, Status::Pass);
}

#[test]
fn a_skip_is_found_after_deeply_nested_code() {
    for (open, close) in [
        ("expect(", ").toBe(1)"),
        ("function f(a = ", ") {}"),
        ("if (x) return f(() => {", "})"),
    ] {
        let before = format!(
            "{}1{};\n{}",
            open.repeat(5000),
            close.repeat(5000),
            project()[JS]
        );
        let report = Memory::new()
            .baseline_file(JS, &before)
            .file(JS, before.replace("it(", "it.skip("))
            .check::<TestIntegrity>("{}")
            .unwrap();
        assert_eq!(report.status, Status::Fail, "{open}");
    }
}
