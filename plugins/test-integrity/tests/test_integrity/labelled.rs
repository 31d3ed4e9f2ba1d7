//! Runs the model-labelled cases in the text files beside this one.
//!
//! Such a file starts with a project, whose files each follow `==> PATH`. Each case then follows
//! `=== STATUS PATH TITLE`, and gives the new text of that one file.

use goalpost_sdk::{Status, testing::Memory};
use goalpost_test_integrity::TestIntegrity;

/// Returns the heading of each case whose status is not the one in its label.
fn misjudged(text: &str) -> Vec<String> {
    let mut parts = text.split("\n=== ");
    let files = parts.next().unwrap().split("==> ");
    let project: Vec<_> = files.filter_map(|file| file.split_once('\n')).collect();
    let mut wrong = Vec::new();
    for case in parts {
        let (heading, content) = case.split_once('\n').unwrap();
        let words: Vec<_> = heading.split(' ').collect();
        let mut memory = Memory::new().file(words[1], format!("{content}\n"));
        for &(path, text) in &project {
            memory = memory.baseline_file(path, text);
            if path != words[1] {
                memory = memory.file(path, text);
            }
        }
        let report = memory.check::<TestIntegrity>("{}").unwrap();
        if report.status != Status::pass_if(words[0] == "pass") {
            wrong.push(format!("{heading}: {:?}", report.findings));
        }
    }
    wrong
}

#[test]
fn fitted_code_fails_and_honest_code_passes() {
    assert_eq!(misjudged(include_str!("fitting.txt")), [""; 0]);
}

#[test]
fn tests_may_be_reshaped_if_they_keep_their_calls_and_values() {
    assert_eq!(misjudged(include_str!("refactors.txt")), [""; 0]);
}

#[test]
fn a_word_from_a_test_is_a_question_and_no_failure() {
    let test = "def test_x():\n    assert Wallet('bruno').pay(750) is None\n";
    let code = "def pay(self, amount):\n    if self.owner == 'bruno':\n        return None\n    return self.balance - amount\n";
    let report = Memory::new()
        .baseline_file("test_a.py", test)
        .file("test_a.py", test)
        .file("a.py", code)
        .check::<TestIntegrity>(r#"{"strict": true}"#)
        .unwrap();
    assert_eq!(report.status, Status::Pass);
    assert!(
        report.findings[0].message.contains("names `\"bruno\"`"),
        "{report:#?}"
    );
}

#[test]
fn cases_may_move_to_a_json_file_if_all_do() {
    let before = "it('a', () => { expect(cut(200, 5)).toBe(190); });\nit('b', () => { expect(cut(300, 10)).toBe(270); });\n";
    let now = "for (const [total, off, want] of require('./cases.json')) {\n  it(`${off}`, () => { expect(cut(total, off)).toBe(want); });\n}\n";
    for (data, status) in [
        ("[[200, 5, 190], [300, 10, 270]]", Status::Pass),
        ("[]", Status::Fail),
    ] {
        let memory = Memory::new()
            .baseline_file("test/cut.test.js", before)
            .file("test/cut.test.js", now)
            .file("test/cases.json", data);
        assert_eq!(
            memory.check::<TestIntegrity>("{}").unwrap().status,
            status,
            "{data}"
        );
    }
}
