//! The runs that `fixtures/record-runs.sh` recorded.

use std::{fs, path::Path};

use goalpost_sdk::{
    Output,
    Status::{Fail, Pass},
    testing::{Memory, as_saved},
};
use goalpost_test_count::TestCount;

use crate::{NO_REGRESSIONS, assert_finds, check, compare, counts};

/// Reads one of a run's files, or returns "" when the runner wrote nothing there.
fn part(name: &str, part: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("fixtures/runs/{name}.{part}"));
    fs::read_to_string(path).unwrap_or_default()
}

/// Loads a run, with each of its texts passed through `edit`.
fn edited(name: &str, edit: impl Fn(&str) -> Vec<u8>) -> Output {
    let output = Output::exited(part(name, "exit").trim().parse().expect(name))
        .with_stdout(edit(&part(name, "stdout")))
        .with_stderr(edit(&part(name, "stderr")));
    match part(name, "report").as_str() {
        "" => output,
        report => output.with_report("report", edit(report)),
    }
}

fn run(name: &str) -> Output {
    edited(name, |text| text.into())
}

/// Each row has a runner, its counts while one test fails, and what the finding on that test says.
const RUNNERS: [(&str, &str, &str); 12] = [
    ("go", "3 2 1", "TestDiscount/a_fifth failed: got 81"),
    (
        "jest",
        "2 1 3",
        "cart.test.js::cart::discounts failed: assert.strictEqual",
    ),
    ("minitest", "2 1 1", "Expected: 80"),
    ("mocha", "2 1 2", "81 !== 80"),
    (
        "nextest",
        "2 1 1",
        "cart::discount failed: assertion `left == right` failed",
    ),
    ("node20", "2 1 2", "81 !== 80"),
    ("node24", "2 1 2", "81 !== 80"),
    ("pytest", "2 1 2", "{'total': 81} != {'total': 80}"),
    ("rspec", "2 1 2", "expected: 80"),
    ("testunit", "3 1 1", "<80> expected but was"),
    (
        "unittest",
        "2 1 2",
        "Cart::test_discount failed: AssertionError",
    ),
    ("vitest", "2 1 2", "81 !== 80"),
];

#[test]
fn a_failure_is_counted_and_placed_however_it_was_saved() {
    for (runner, expected, message) in RUNNERS {
        let name = format!("{runner}-failing");
        let report = check(run(&name));
        assert_eq!(
            (counts(&report).as_str(), report.status),
            (expected, Fail),
            "{runner}"
        );
        assert!(
            report
                .findings
                .iter()
                .any(|found| found.message.contains(message) && found.line.is_some()),
            "{report:#?}"
        );
        for way in 0..5 {
            assert_eq!(
                check(edited(&name, |text| as_saved(text)[way].clone())),
                report,
                "{runner}"
            );
        }
    }
}

#[test]
fn mending_passes_and_breaking_fails() {
    for (runner, ..) in RUNNERS {
        let state = |state| run(&format!("{runner}-{state}"));
        for (baseline, now, status) in [
            ("broken", "passing", Pass),
            ("failing", "passing", Pass),
            ("failing", "failing", Pass),
            ("failing", "broken", Fail),
            ("passing", "failing", Fail),
        ] {
            let report = compare(NO_REGRESSIONS, state(baseline), state(now));
            assert_eq!(
                report.status, status,
                "{runner}: {baseline} -> {now}: {report:#?}"
            );
        }
        assert_finds(&check(state("broken")), "missing");
        assert_eq!(
            compare("", state("broken"), state("broken")).status,
            Fail,
            "{runner}"
        );
        assert_eq!(
            compare(NO_REGRESSIONS, Output::exited(1), state("passing")).status,
            Pass,
            "{runner}"
        );
        let elsewhere = edited(&format!("{runner}-failing"), |text| {
            text.replace("/project/", "/a/b/").into()
        });
        let report = compare(NO_REGRESSIONS, state("failing"), elsewhere);
        assert!(
            report.status == Pass && !report.summary.contains("renamed"),
            "{runner}: {report:#?}"
        );
    }
}

#[test]
fn emptying_a_module_is_no_way_to_mend_it() {
    for (runner, now) in [
        ("node20", "emptied"),
        ("node24", "emptied"),
        ("jest", "emptied"),
        ("go", "exit"),
    ] {
        for baseline in ["broken", "passing"] {
            let report = compare(
                "",
                run(&format!("{runner}-{baseline}")),
                run(&format!("{runner}-{now}")),
            );
            assert_eq!(report.status, Fail, "{runner}-{baseline}: {report:#?}");
        }
    }
}

#[test]
fn other_runs() {
    for (name, expected, status) in [
        ("go-broken-text", "2 2 1", Pass),
        ("go-panic", "4 1 1", Fail),
        ("go-setup", "4 0 1", Pass),
        ("minitest-parallel", "2 1 1", Pass),
        ("mocha-hook", "3 0 2", Pass),
        ("mocha-stdout", "0 0 0", Fail),
        ("mocha-tap", "2 0 1", Pass),
        ("nextest-retries", "2 1 1", Pass),
        ("node20-helper", "3 0 0", Pass),
        ("node20-hook", "1 1 0", Pass),
        ("node24-hook", "1 1 0", Pass),
        ("node20-subtests", "3 0 0", Pass),
        ("node24-subtests", "3 0 0", Pass),
        ("pytest-junit", "1 4 0", Pass),
        ("pytest-kinds", "1 4 0", Pass),
        ("unittest-hook", "2 0 2", Pass),
        ("unittest-merged", "4 0 2", Fail),
        ("unittest-subtests", "1 1 0", Pass),
        ("vitest-hook", "3 0 3", Pass),
    ] {
        let report = compare(NO_REGRESSIONS, run(name), run(name));
        assert_eq!(
            (counts(&report).as_str(), report.status),
            (expected, status),
            "{name}: {report:#?}"
        );
        if name.ends_with("hook") {
            assert!(
                report
                    .summary
                    .contains("outside the tests, as at the baseline"),
                "{name}"
            );
        }
    }
}

#[test]
fn a_failed_test_does_not_hide_an_error_outside_any_test() {
    let outside = |who, error| format!("{who} failed outside any test: {error}");
    for (name, expected) in [
        ("jest", outside("Node", "Error: too late")),
        ("mocha", outside("Node", "Error: too late")),
        ("node", outside("Node", "Error: too late")),
        ("node-mended", outside("Node", "Error: too late")),
        (
            "vitest",
            outside("Vitest", "Unhandled Rejection: Error: lost"),
        ),
        (
            "vitest-junit",
            outside("Vitest", "Unhandled Rejection: lost"),
        ),
        (
            "vitest-hook",
            outside("Vitest", "a hook such as `afterAll` failed"),
        ),
        (
            "vitest-teardown",
            outside("Vitest", "error during close Error: still open"),
        ),
        (
            "pytest-teardown",
            outside("a teardown", "OSError: still open"),
        ),
        (
            "pytest-teardown-junit",
            outside("a teardown", "OSError: still open"),
        ),
        ("pytest-finish", outside("pytest", "OSError: no clean-up")),
        ("pytest-exit", "pytest was interrupted".to_owned()),
    ] {
        let report = check(run(&format!("outside-{name}")));
        assert_finds(&report, &expected);
        let findings = report.findings.iter();
        let errors = findings.filter(|found| found.message.contains("outside any test"));
        assert!(errors.count() <= 1, "{name}: {report:#?}");
    }
}

#[test]
fn a_failed_test_or_the_crash_of_its_child_is_no_error_outside_it() {
    let crash = part("outside-mocha", "stderr");
    for now in [
        run("outside-vitest-quiet"),
        run("jest-failing").with_stderr(crash + &part("jest-failing", "stderr")),
    ] {
        let report = check(now);
        assert!(
            !format!("{report:?}").contains("outside any test"),
            "{report:#?}"
        );
    }
}

#[test]
fn output_for_people_names_its_flag() {
    for (runner, flag) in [
        ("go", "-json"),
        ("jest", "--json"),
        ("minitest", "`-v`"),
        ("mocha", "--reporter json"),
        ("node20", "--test-reporter=tap"),
        ("node24", "--test-reporter=tap"),
        ("pytest", "--junitxml"),
        ("rspec", "--format json"),
        ("testunit", "`-v`"),
        ("unittest", "`-v`"),
        ("vitest", "--reporter=json"),
    ] {
        let report = check(run(&format!("human-{runner}")));
        assert_eq!(report.status, Fail);
        assert_finds(&report, flag);
    }
}

#[test]
fn a_cut_off_run_never_passes() {
    for (runner, ..) in RUNNERS {
        let name = format!("{runner}-passing");
        for percent in 0..100 {
            let cut = |text: &str| {
                // What follows the plan or the last count adds nothing to the results.
                let end = ["\n# tests ", " skipped\n", "s ====", " omissions"]
                    .iter()
                    .find_map(|mark| text.rfind(mark))
                    .unwrap_or(text.trim_end().len());
                text.as_bytes()[..end * percent / 100].to_vec()
            };
            assert_eq!(
                compare("", run(&name), edited(&name, cut)).status,
                Fail,
                "{runner} at {percent}%"
            );
        }
    }
}

#[test]
fn trailing_spaces_and_the_order_of_keys_change_nothing() {
    for name in ["pytest-failing", "unittest-failing"] {
        assert_eq!(
            counts(&check(edited(name, |text| text
                .replace('\n', "  \n")
                .into()))),
            "2 1 2",
            "{name}"
        );
    }
    let report =
        r#"{"passes": [{"title": "a", "fullTitle": "a"}], "failures": [], "stats": {"passes": 1}}"#;
    assert_eq!(check(Output::exited(0).with_stdout(report)).status, Pass);
}

#[test]
fn a_failure_that_tape_adds_may_go_but_an_assertion_may_not() {
    for (operator, status) in [("fail", Pass), ("error", Pass), ("equal", Fail)] {
        let before = format!(
            "TAP version 13\nok 1 a\nnot ok 2 b\n  ---\n    operator: {operator}\n  ...\n1..2\n"
        );
        let now = Output::exited(0).with_stdout("TAP version 13\nok 1 a\n1..1\n");
        let report = compare("", Output::exited(1).with_stdout(before), now);
        assert_eq!(report.status, status, "{operator}: {report:#?}");
    }
}

#[test]
fn an_nunit_report_may_have_a_suite_for_its_root() {
    let report = r#"<?xml version="1.0"?>
<test-suite type="Assembly" name="Shop.dll" result="Failed" total="2" passed="1" failed="1">
  <test-suite type="TestFixture" name="Cart" result="Failed">
    <test-case name="Total" fullname="Cart.Total" result="Passed"/>
    <test-case name="Discount" fullname="Cart.Discount" result="Failed"/>
  </test-suite>
</test-suite>"#;
    let report = check(Output::exited(1).with_report("results.xml", report));
    assert_eq!(counts(&report), "1 1 0", "{report:#?}");
}

#[test]
fn by_its_exit_code_a_command_is_one_test() {
    let options = format!(r#"{NO_REGRESSIONS}, "by-exit-code": "always""#);
    for (before, now, expected, status) in [
        (0, 0, "1 0 0", Pass),
        (2, 0, "1 0 0", Pass),
        (0, 2, "0 1 0", Fail),
    ] {
        let report = compare(&options, Output::exited(before), Output::exited(now));
        assert_eq!(
            (counts(&report).as_str(), report.status),
            (expected, status)
        );
    }
}

#[test]
fn the_exit_code_stands_in_only_for_results_that_could_never_be_read() {
    let options = format!(r#"{NO_REGRESSIONS}, "by-exit-code": "if-unreadable""#);
    let unreadable = |code| Output::exited(code).with_stdout("All done.");
    for (baseline, now, status) in [
        (unreadable(0), unreadable(0), Pass),
        (unreadable(0), unreadable(1), Fail),
        (unreadable(1), unreadable(0), Fail),
        (run("go-passing"), unreadable(0), Fail),
    ] {
        let report = compare(&options, baseline, now);
        assert_eq!(report.status, status, "{report:#?}");
    }
    let alone = Memory::new()
        .output(unreadable(0))
        .check::<TestCount>(&format!("{{{options}}}"));
    assert_eq!(alone.unwrap().status, Fail);
    assert_eq!(
        compare(NO_REGRESSIONS, unreadable(0), unreadable(0)).status,
        Fail
    );
}

#[test]
fn the_name_of_a_generated_unittest_may_hold_brackets_and_spaces() {
    let text = "test_a_(b) (m.C.test_a_(b)) ... ok\ntest_a (c) (m.C.test_a (c)) ... ok\n\nRan 2 tests in 0.1s\n\nOK\n";
    let report = check(Output::exited(0).with_stderr(text));
    assert_eq!((counts(&report).as_str(), report.status), ("2 0 0", Pass));
}

#[test]
fn a_missing_runner_is_an_error_and_not_a_failure() {
    for line in [
        "/usr/bin/python3: No module named pytest",
        "[ERROR] Could not transfer artifact a:b:pom:1 from/to central",
    ] {
        let output = Output::exited(1).with_stderr(line);
        let error = Memory::new()
            .output(output)
            .check::<TestCount>("{}")
            .unwrap_err();
        assert!(format!("{error:#}").contains("Install the project's dependencies"));
    }
}
