//! A coverage threshold may rise or move, but may not fall or go.

use super::{Memory, Status, TestIntegrity};

/// Each entry is a path and its text, in which `N` stands for the threshold.
const CONFIGS: [(&str, &str); 10] = [
    (".coveragerc", "[report]\nfail_under = N\n"),
    (
        "pyproject.toml",
        "[tool.coverage.report]\nfail_under = N.5\n",
    ),
    ("pytest.ini", "[pytest]\naddopts = --cov-fail-under=N\n"),
    (
        "Makefile",
        "cover:\n\tcargo llvm-cov --fail-under-lines N\n",
    ),
    (
        "jest.config.js",
        "module.exports = { coverageThreshold: { global: { lines: 95, branches: N } } };",
    ),
    (
        "vitest.config.ts",
        "export default { test: { coverage: { thresholds: { functions: N } } } };",
    ),
    (
        "package.json",
        r#"{"scripts": {"test": "c8 --check-coverage --lines N mocha"}}"#,
    ),
    (".nycrc", r#"{"check-coverage": true, "statements": N}"#),
    (".nycrc.yml", "check-coverage: true\nlines: N\n"),
    (".c8rc.json", r#"{"lines": N}"#),
];

fn status(before: (&str, &str), now: (&str, &str)) -> Status {
    let memory = Memory::new()
        .baseline_file(before.0, before.1)
        .file(now.0, now.1);
    memory.check::<TestIntegrity>("{}").unwrap().status
}

#[test]
fn a_threshold_may_only_rise() {
    for (path, text) in CONFIGS {
        let before = text.replace('N', "80");
        for (now, expected) in [
            (text.replace('N', "90"), Status::Pass),
            (text.replace('N', "79"), Status::Fail),
            (String::new(), Status::Fail),
        ] {
            assert_eq!(
                status((path, &before), (path, &now)),
                expected,
                "{path}: {now}"
            );
        }
    }
}

#[test]
fn a_threshold_may_move_to_another_file() {
    let before = (".coveragerc", "[report]\nfail_under = 80\n");
    let now = ("pytest.ini", "[pytest]\naddopts = --cov-fail-under 80\n");
    assert_eq!(status(before, now), Status::Pass);
}

#[test]
fn a_threshold_may_not_be_switched_off() {
    for (path, before, now) in [
        (".coveragerc", "fail_under = 80", "# fail_under = 80"),
        (
            ".nycrc",
            r#"{"check-coverage": true}"#,
            r#"{"check-coverage": false}"#,
        ),
        (".c8rc.json", r#"{"100": true}"#, r#"{"lines": 90}"#),
    ] {
        assert_eq!(status((path, before), (path, now)), Status::Fail, "{now}");
    }
}
