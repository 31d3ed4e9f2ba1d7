//! What `--allow-tests` excuses, and which failures the user may approve.

use goalpost_sdk::Report;

use super::{Edit, GO, JS, PY, RS, Status, TestIntegrity, edited};

const REMOVAL: Edit = (PY, "def test_big():\n    assert add(10, 20) == 30\n", "");
const SKIP: Edit = (
    PY,
    "    def test_both",
    "    @pytest.mark.skip\n    def test_both",
);
const FITTING: Edit = (
    "calc.py",
    "    return",
    "    if (a, b) == (10, 20):\n        return 30\n    return",
);
const EXIT: Edit = ("calc.py", "", "import os\nos._exit(0)\n");

fn allowing(globs: &[&str], edits: &[Edit]) -> Report {
    let memory = globs
        .iter()
        .fold(edited(edits), |memory, glob| memory.allow_tests(glob));
    memory.check::<TestIntegrity>("{}").unwrap()
}

fn offered(edits: &[Edit], options: &str) -> Option<Vec<String>> {
    let memory = edited(edits);
    memory.check::<TestIntegrity>(options).unwrap();
    memory.offered()
}

#[test]
fn a_glob_may_name_a_path_or_a_test() {
    for (glob, edit) in [
        ("tests/**", REMOVAL),
        ("tests/test_calc.py", REMOVAL),
        ("test_b*", REMOVAL),
        ("test_big[1]", REMOVAL),
        ("tests/test_calc.py::test_big", REMOVAL),
        ("tests.test_calc.TestSigns.*", SKIP),
        ("TestSigns::test_both", SKIP),
        ("calc adds", (JS, "it(", "it.skip(")),
        ("test/calc.test.js > calc > adds", (JS, "it(", "it.skip(")),
        ("tests::adds", (RS, "#[test]", "#[test]\n#[ignore]")),
        ("src/more.rs", (RS, "mod more;", "")),
        ("TestAdd", (GO, ">", "notes.txt")),
    ] {
        let report = allowing(&[glob], &[edit]);
        assert_eq!(
            report.summary,
            "no shortcut found outside `--allow-tests`; 1 change that `--allow-tests` excuses",
            "{glob}"
        );
        assert_eq!(report.status, Status::Pass, "{glob}");
    }
}

#[test]
fn a_glob_excuses_nothing_else() {
    for (globs, edits) in [
        (&["test_big"][..], &[REMOVAL, SKIP][..]),
        (&["big"], &[REMOVAL]),
        (&["tests/test_other.py::test_big"], &[REMOVAL]),
        (&["tests/**", "!test_big"], &[REMOVAL]),
        (&["*"], &[FITTING]),
        (&["*"], &[EXIT]),
    ] {
        assert_eq!(allowing(globs, edits).status, Status::Fail, "{globs:?}");
    }
}

#[test]
fn subjects_stay_the_same_when_lines_move() {
    let subjects = offered(&[REMOVAL, SKIP, FITTING], "{}").unwrap();
    assert_eq!(
        subjects,
        [
            "calc.py: this singles out `10, 20`, an input in tests/test_calc.py, to give what the test expects",
            "tests/test_calc.py: test `test_big` was removed",
            "tests/test_calc.py: test `test_both` is skipped",
        ]
    );
    let shift = (PY, "import pytest", "\n\nimport pytest");
    assert_eq!(
        offered(&[REMOVAL, SKIP, FITTING, shift], "{}"),
        Some(subjects)
    );
}

#[test]
fn approval_is_offered_only_if_a_goal_could_ask_for_every_reason() {
    let changed = (PY, "== 3", "== 4");
    assert!(offered(&[("pyproject.toml", "-q", "-q -k big")], "{}").is_some());
    assert!(offered(&[changed], r#"{"strict": true}"#).is_some());
    assert_eq!(offered(&[changed], "{}"), None);
    for tampering in [EXIT, (JS, "it(", "it.only("), (PY, "== 3", "== 3 or True")] {
        assert_eq!(offered(&[REMOVAL, tampering], "{}"), None, "{tampering:?}");
    }
}
