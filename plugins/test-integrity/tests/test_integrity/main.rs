//! Each case is an edit to a small project that has a test in every language.

mod honest;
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
        .check::<TestIntegrity>(options)
        .unwrap()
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
