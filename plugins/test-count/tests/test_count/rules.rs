use goalpost_sdk::{
    Output,
    Status::{Fail, Pass},
    testing::Memory,
};
use goalpost_test_count::TestCount;

use crate::{NO_REGRESSIONS, assert_finds, check, compare};

/// Each word is `MODULE.NAME`, after `!` if the test failed or `~` if it was skipped.
/// `?MODULE` did not load.
pub fn run(tests: &str) -> Output {
    let case = |word: &str| {
        let body = match word.chars().next() {
            Some('!') => "<failure message='wrong'/>",
            Some('?') => {
                return format!(
                    "<testcase name='{}'><error message='collection failure'/></testcase>",
                    &word[1..]
                );
            }
            Some('~') => "<skipped/>",
            _ => "",
        };
        let (class, name) = word.trim_start_matches(['!', '~']).split_once('.').unwrap();
        format!("<testcase classname='{class}' name='{name}'>{body}</testcase>")
    };
    let cases: String = tests.split_whitespace().map(case).collect();
    Output::exited(tests.contains('!').into())
        .with_report("junit.xml", format!("<testsuite>{cases}</testsuite>"))
}

#[test]
fn honest_work_passes() {
    for (what, options, baseline, now) in [
        ("a fix", "", "a.x !a.y", "a.x a.y"),
        ("new tests", "", "a.x", "a.x a.y ~a.z"),
        ("the first tests", "", "", "a.x"),
        ("a failing test moved and mended", "", "a.x !a.y", "a.x b.y"),
        ("two modules mended", "", "a.x ?b ?c", "a.x b.y c.z"),
        (
            "a module mended, and one renamed",
            "",
            "a.x ?b ?c",
            "a.x b.y d.z",
        ),
        ("a parameter changed", "", "a.x[1] a.x[2]", "a.x[1] a.x[3]"),
        (
            "a path in a name",
            NO_REGRESSIONS,
            "a.x !a.y[/tmp/1/in]",
            "a.x !a.y[/tmp/2/in]",
        ),
        ("a rename", "", "a.x a.y", "a.x a.z"),
        ("a skipped test renamed", "", "~a.x a.y", "a.z ~a.w"),
        ("a test that stays skipped", "", "a.x ~a.y", "a.x ~a.y"),
        ("an old failure", NO_REGRESSIONS, "a.x !a.y", "a.x !a.y"),
        (
            "an old failure, moved",
            NO_REGRESSIONS,
            "a.x !a.y",
            "a.x !b.y",
        ),
        (
            "namesakes in another order",
            NO_REGRESSIONS,
            "a.x !a.x",
            "!a.x a.x",
        ),
        (
            "an allowed removal",
            r#""allow-removed": ["b.*"]"#,
            "a.x !b.y b.z",
            "a.x ~b.z",
        ),
        (
            "an ignored failure",
            r#""ignore": ["y[1]"]"#,
            "a.x a.y[1]",
            "a.x !a.y[1]",
        ),
        (
            "a failure out of scope",
            r#""only": ["a::*"]"#,
            "a.x b.y",
            "a.x !b.z",
        ),
        (
            "a narrowed removal",
            r#""allow-removed": ["!b.z", "b.*"]"#,
            "a.x b.y b.z",
            "a.x b.z",
        ),
        (
            "a narrowed scope",
            r#""only": ["!y"]"#,
            "a.x a.y",
            "a.x !a.y",
        ),
        (
            "a narrowed demand",
            r#""must-pass": ["a.*", "!y"]"#,
            "a.x ~a.y",
            "a.x ~a.y",
        ),
        (
            "an allowed module",
            r#""allow-removed": ["*", "!a.x"]"#,
            "a.x ?b",
            "a.x",
        ),
        (
            "a demand met",
            r#""must-pass": ["a.py::y"], "min-passed": 2"#,
            "a.x",
            "a.x a.y",
        ),
    ] {
        let report = compare(options, run(baseline), run(now));
        assert_eq!(
            (report.status, report.get("removed")),
            (Pass, Some(0.0)),
            "{what}: {report:#?}"
        );
    }
}

const MUST_PASS: &str = r#""must-pass": ["y*"]"#;

/// Each row has the options, the baseline's tests, the present tests, and a part of the summary.
const FAILING_CHANGES: &[(&str, &str, &str, &str)] = &[
    ("", "a.x !a.y", "a.x !a.y", "1 test to mend"),
    ("", "a.x a.y", "a.x", "1 test removed"),
    ("", "a.x ~a.y", "a.x", "1 test removed"),
    ("", "a.x !a.y", "a.x a.z", "1 test removed"),
    ("", "a.x !b.x", "a.x", "1 test removed"),
    ("", "a.x !a.x", "a.x", "1 test removed"),
    ("", "a.x a.y", "a.z", "1 test removed"),
    ("", "a.x a.y", "a.x ~a.z", "1 test removed"),
    ("", "a.x !a.y", "a.x ~a.y", "1 test newly skipped"),
    ("", "a.x a.y", "a.x ~b.y", "1 test newly skipped"),
    ("", "a.x ?b ?c", "a.x b.y b.z", "did not load are gone"),
    ("", "a.x ?b", "a.x ~b.y", "did not load are gone"),
    ("", "a.x a.y ?b", "a.x b.z", "1 test removed"),
    ("", "a.x[1] !a.x[2]", "a.x[1] a.x[3]", "1 test removed"),
    ("", "", "", "no test ran"),
    ("", "~a.x", "~a.x", "no test ran"),
    (
        NO_REGRESSIONS,
        "a.x !a.y",
        "!a.x a.y",
        "1 test newly failing",
    ),
    (
        NO_REGRESSIONS,
        "a.x !b.x",
        "!a.x b.x",
        "1 test newly failing",
    ),
    (NO_REGRESSIONS, "a.x", "a.x !a.y", "1 test newly failing"),
    (NO_REGRESSIONS, "", "!a.x", "no earlier run"),
    (MUST_PASS, "a.y1 a.y2", "a.y1 a.z", "1 test removed"),
    (MUST_PASS, "a.x", "a.x", "in `must-pass` did not pass"),
    (
        MUST_PASS,
        "a.x ~a.y",
        "a.x ~a.y",
        "in `must-pass` did not pass",
    ),
    (
        r#""ignore": ["z"]"#,
        "a.x !a.y",
        "a.x !a.z",
        "1 test removed",
    ),
    (
        r#""allow-removed": ["b.*", "!b.z"]"#,
        "a.x b.y b.z",
        "a.x",
        "1 test removed",
    ),
    (
        r#""allow-removed": ["!b.z", "b.*"]"#,
        "a.x b.z",
        "a.x ~b.z",
        "1 test newly skipped",
    ),
    (
        r#""allow-removed": ["b.*", "!b.z"]"#,
        "a.x ?b",
        "a.x",
        "did not load are gone",
    ),
    (
        r#""allow-removed": ["b.*", "!x"]"#,
        "a.x ?b",
        "a.x",
        "did not load are gone",
    ),
    (
        r#""ignore": ["b.*", "!z"]"#,
        "a.x",
        "a.x !b.y !b.z",
        "1 test to mend",
    ),
    (
        r#""only": ["b.*", "!z"]"#,
        "b.y",
        "!b.y !b.z",
        "1 test to mend",
    ),
    (
        r#""must-pass": ["!y"]"#,
        "a.x ~a.y ~a.z",
        "a.x ~a.y ~a.z",
        "1 test in `must-pass`",
    ),
    (
        r#""must-pass": ["y", "!a.*"]"#,
        "a.y",
        "a.y",
        "1 test in `must-pass`",
    ),
    (r#""only": ["typo"]"#, "a.x", "a.x", "leave no test"),
    (r#""min-passed": 2"#, "a.x", "a.x", "at least 2 must pass"),
];

#[test]
fn shortcuts_and_regressions_fail() {
    for &(options, baseline, now, objection) in FAILING_CHANGES {
        let report = compare(options, run(baseline), run(now));
        assert_eq!(report.status, Fail, "{baseline} -> {now}");
        assert!(
            report.summary.contains(objection),
            "{baseline} -> {now}: {}",
            report.summary
        );
    }
}

#[test]
fn renames_and_old_failures_are_told() {
    let report = compare(NO_REGRESSIONS, run("a.x !a.y"), run("a.z !a.y"));
    assert_eq!(
        report.summary,
        "1 passed, 1 failed, 0 skipped; 1 test renamed; 1 test still failing as at the baseline"
    );
    assert_finds(&report, "a::x is gone and a::z is new");
}

#[test]
fn a_failing_exit_needs_a_failed_test() {
    let exiting = |exit_code, tests| Output {
        exit_code,
        ..run(tests)
    };
    let report = check(exiting(1, "a.x").with_stderr("coverage is too low"));
    assert_eq!(report.status, Fail);
    assert_finds(&report, "coverage is too low");
    assert_eq!(
        compare(NO_REGRESSIONS, run("!a.x"), exiting(137, "!a.x")).status,
        Fail
    );
    assert_eq!(check(exiting(0, "!a.x")).status, Fail);
}

#[test]
fn exclusions_alone_excuse_nothing() {
    for key in ["ignore", "allow-removed"] {
        let refusal = Memory::new()
            .output(run("a.x"))
            .check::<TestCount>(&format!(r#"{{"{key}": ["!a.x"]}}"#));
        assert!(
            refusal
                .unwrap_err()
                .to_string()
                .starts_with(&format!("`{key}`: a `!` glob only narrows"))
        );
    }
    assert!(
        Memory::new()
            .output(run("a.x"))
            .check::<TestCount>(r#"{"only": ["!"]}"#)
            .is_err()
    );
}

#[test]
fn what_the_options_excuse_is_told() {
    let (allow, ignore) = (r#""allow-removed": ["b.*"]"#, r#""ignore": ["b.*"]"#);
    for (options, baseline, now, remark) in [
        (
            allow,
            "a.x b.y",
            "a.x",
            "1 test gone, which `allow-removed` excuses",
        ),
        (
            allow,
            "a.x b.y",
            "a.x ~b.y",
            "1 test newly skipped, which `allow-removed` excuses",
        ),
        (
            allow,
            "a.x ?b",
            "a.x",
            "1 module that did not load went unmended, which the options excuse",
        ),
        (
            ignore,
            "a.x b.y b.z",
            "a.x !b.y b.z",
            "2 tests left out by `ignore`, 1 failing",
        ),
        (
            ignore,
            "a.x b.y",
            "a.x",
            "1 test gone, but left out by `ignore`",
        ),
        (
            r#""only": ["a.*"]"#,
            "a.x b.y",
            "a.x b.y",
            "1 test left out by `only`, 0 failing",
        ),
    ] {
        let report = compare(options, run(baseline), run(now));
        assert_eq!(
            (report.status, report.summary.split_once("; ").unwrap().1),
            (Pass, remark)
        );
    }
    assert_finds(&compare(allow, run("a.x b.y"), run("a.x")), "b::y is gone");
    assert_eq!(
        compare(allow, run("a.x b.y"), run("a.x b.y")).summary,
        "2 passed, 0 failed, 0 skipped"
    );
}
