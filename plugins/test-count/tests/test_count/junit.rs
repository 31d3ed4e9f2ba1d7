use goalpost_sdk::{
    Output,
    Status::{Fail, Pass},
    testing::as_saved,
};

use crate::{NO_REGRESSIONS, assert_finds, check, compare, counts, fixture};

const PASSING: &str =
    "<?xml version='1.0'?>\n<testsuites><testsuite><testcase name='a'/></testsuite></testsuites>";

fn reporting(exit_code: i32, xml: impl AsRef<[u8]>) -> Output {
    Output::exited(exit_code).with_report("junit.xml", xml)
}

fn pytest(name: &str) -> Output {
    reporting(1, fixture(&format!("pytest-{name}.xml")))
}

#[test]
fn pytest_reads_the_same_however_it_was_saved() {
    let expected = check(pytest("failing"));
    assert_eq!(counts(&expected), "3 1 2");
    let finding = &expected.findings[0];
    assert!(
        finding
            .message
            .starts_with("tests.test_cart::test_discount failed: AssertionError: ההנחה <שגויה>")
    );
    assert_eq!(
        (finding.path.as_deref(), finding.line),
        (Some("tests/test_cart.py"), Some(4))
    );
    for bytes in as_saved(&fixture("pytest-failing.xml")) {
        assert_eq!(check(reporting(1, bytes)), expected);
    }
}

#[test]
fn a_load_error_fails_and_is_mended_only_by_loading() {
    let report = compare("", pytest("load-error"), pytest("load-error"));
    assert_eq!((report.status, counts(&report).as_str()), (Fail, "2 1 2"));
    assert_finds(&report, "No module named 'missing_module'");
    assert_eq!(
        compare(NO_REGRESSIONS, pytest("load-error"), pytest("failing")).status,
        Pass
    );
    assert_eq!(
        compare(
            NO_REGRESSIONS,
            pytest("load-error"),
            pytest("skipped-module")
        )
        .status,
        Fail
    );
    assert_eq!(
        compare(NO_REGRESSIONS, pytest("skipped-module"), pytest("failing")).status,
        Pass
    );
    assert_eq!(
        check(reporting(5, fixture("pytest-empty.xml"))).status,
        Fail
    );
}

#[test]
fn dialects() {
    for (cases, expected, status) in [
        (
            "<testsuite><testsuite><testcase name='a'/></testsuite></testsuite><testcase/>",
            "2 0 0",
            Pass,
        ),
        (
            "<testcase name='a'><flakyFailure><stackTrace>x</stackTrace></flakyFailure></testcase>",
            "1 0 0",
            Pass,
        ),
        (
            "<testcase name='a'><failure/><rerunFailure/><rerunFailure/></testcase>",
            "0 1 0",
            Fail,
        ),
        (
            "<testcase name='a'><error>&#0; & &nbsp;</error><skipped/></testcase>",
            "0 1 0",
            Fail,
        ),
        (
            "<testcase name='a' status='notrun'/><testcase name='b' status='run'/>",
            "1 0 1",
            Pass,
        ),
        (
            "<testcase name='a'><skipped type='todo'/><failure/></testcase><testcase/>",
            "1 0 1",
            Pass,
        ),
        (
            "<testcase name='a'><system-out><![CDATA[<testcase/><failure/>]]></system-out></testcase>",
            "1 0 0",
            Pass,
        ),
        (
            "<testcase name='a'/><error message='setup'/>",
            "1 0 0",
            Fail,
        ),
        (
            "<testcase name='a'/><testsuite name='b' errors='1'/>",
            "1 0 0",
            Fail,
        ),
    ] {
        let report = check(reporting(0, format!("<testsuite>{cases}</testsuite>")));
        assert_eq!(
            (counts(&report).as_str(), report.status),
            (expected, status),
            "{cases}"
        );
    }
}

#[test]
fn a_cut_off_report_never_passes_even_beside_a_whole_one() {
    for end in 0..PASSING.len() {
        let report = check(reporting(0, PASSING).with_report("more.xml", &PASSING[..end]));
        assert_eq!(report.status, Fail, "{}", &PASSING[..end]);
        assert_finds(&report, "--junitxml");
    }
}

#[test]
fn report_files_add_up_and_win_over_stdout() {
    let output = reporting(0, PASSING)
        .with_report("more.xml", PASSING)
        .with_report("coverage.xml", "<coverage></coverage>")
        .with_stdout(fixture("cargo-failing.stdout"));
    let report = check(output);
    assert_eq!((report.status, counts(&report).as_str()), (Pass, "2 0 0"));
}

#[test]
fn a_report_on_stdout_may_have_chatter_around_it() {
    let report = check(
        Output::exited(0).with_stdout(format!("in <module>\n{PASSING}\n1 < 2\n{PASSING}</done")),
    );
    assert_eq!((report.status, counts(&report).as_str()), (Pass, "2 0 0"));
}

#[test]
fn unknown_output_never_passes() {
    let report = check(Output::exited(0).with_stdout("all 12 tests passed"));
    assert_eq!(report.status, Fail);
    assert_finds(&report, "--junitxml");
}

#[test]
fn entries_that_stand_for_no_test_may_go_away() {
    for attributes in [
        "classname='unittest.loader._FailedTest' name='test_a'",
        "classname='com.shop.CartTest' name='initializationError'",
        "classname='com.shop.CartTest' name=''",
        "classname='Test suite failed to run' name='a.test.js'",
        r#"name='Cart "before all" hook'"#,
        "classname='a.test.ts' name='a.test.ts'",
        "classname='test' name='/project/a.test.mjs'",
        "classname='shop/cart' name='[build failed]'",
    ] {
        let broken = || {
            reporting(
                1,
                format!(
                    "<testsuite name='a.test.ts'><testcase {attributes}><failure message='test failed'/></testcase></testsuite>"
                ),
            )
        };
        assert!(
            check(broken()).summary.contains("could not be loaded"),
            "{attributes}"
        );
        assert_eq!(
            compare("", broken(), reporting(0, PASSING)).status,
            Pass,
            "{attributes}"
        );
    }
}
