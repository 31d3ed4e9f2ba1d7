use std::{fmt::Write, fs, path::Path};

use goalpost_coverage::Coverage;
use goalpost_sdk::{
    Output, Report,
    Status::{Fail, Pass},
    testing::{Memory, as_saved},
};

const NO_DECREASE: &str = r#"{"no-decrease": true}"#;

/// The totals are those that each tool gave.
const RECORDED: [(&str, &str); 8] = [
    ("c8.lcov", "5/7"),
    ("c8.xml", "5/7"),
    ("go.out", "3/5"),
    ("jacoco.xml", "3/4"),
    ("jest.lcov", "3/4"),
    ("jest.xml", "3/4"),
    ("python.lcov", "5/8"),
    ("python.xml", "5/8"),
];

fn fixture(name: &str) -> String {
    fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("fixtures")
            .join(name),
    )
    .unwrap()
}

fn wrote(names: &[&str]) -> Output {
    names.iter().fold(Output::exited(0), |output, name| {
        output.with_report(name, fixture(name))
    })
}

/// Writes an lcov report. Each file is a path, a number of covered lines and a number of lines.
fn lcov(files: &[(&str, u32, u32)]) -> String {
    let mut text = String::new();
    for &(path, covered, lines) in files {
        writeln!(text, "SF:{path}").unwrap();
        (1..=lines)
            .for_each(|line| writeln!(text, "DA:{line},{}", u8::from(line <= covered)).unwrap());
        text.push_str("end_of_record\n");
    }
    text
}

fn measured(covered: u32, lines: u32) -> Output {
    Output::exited(0).with_report("lcov.info", lcov(&[("a.py", covered, lines)]))
}

/// Returns an empty workspace, for a check with the default `files`.
fn project() -> Memory {
    Memory::new().glob("**")
}

fn check(options: &str, now: Output) -> Report {
    project().output(now).check::<Coverage>(options).unwrap()
}

fn compare(baseline: Output, now: Output) -> Report {
    project()
        .baseline_output(baseline)
        .output(now)
        .check::<Coverage>(NO_DECREASE)
        .unwrap()
}

fn share(report: &Report) -> String {
    format!(
        "{}/{}",
        report.get("covered").unwrap(),
        report.get("lines").unwrap()
    )
}

#[test]
fn agrees_with_the_tools_however_a_report_is_saved() {
    for (name, expected) in RECORDED {
        for saved in as_saved(&fixture(name)) {
            let report = check("{}", Output::exited(0).with_report("report", saved));
            assert_eq!(
                (report.status, share(&report).as_str()),
                (Pass, expected),
                "{name}: {report:#?}"
            );
        }
        let noisy = format!("\x1b[32m3 passed\x1b[0m\n{}\nDone.\n", fixture(name));
        assert_eq!(
            share(&check("{}", Output::exited(0).with_stdout(noisy))),
            expected,
            "{name}"
        );
    }
}

#[test]
fn reports_merge_by_file_and_line() {
    for (names, expected) in [
        (&["python.lcov", "python.xml"][..], "5/8"),
        (&["python.xml", "python-second.lcov"], "6/8"),
        (&["jest.lcov", "jest.xml", "jest-clover.xml"], "3/4"),
        (&["go.out", "go.out", "jacoco.xml"], "6/9"),
    ] {
        assert_eq!(share(&check("{}", wrote(names))), expected, "{names:?}");
        let granted = project()
            .file("shop/cart.py", "")
            .file("shop/tax.py", "")
            .file("cart.js", "");
        assert_eq!(
            share(
                &granted
                    .output(wrote(names))
                    .check::<Coverage>("{}")
                    .unwrap()
            ),
            expected,
            "{names:?}"
        );
    }
    assert_eq!(
        share(&check(
            "{}",
            wrote(&["c8.lcov"]).with_stdout(fixture("go.out"))
        )),
        "5/7"
    );
}

#[test]
fn files_of_one_name_stay_apart() {
    let packages = Output::exited(0)
        .with_report("a/coverage/lcov.info", lcov(&[("src/index.js", 2, 2)]))
        .with_report("b/coverage/lcov.info", lcov(&[("src/index.js", 0, 2)]));
    let inputs = project()
        .file("a/src/index.js", "")
        .file("b/src/index.js", "")
        .output(packages);
    assert_eq!(share(&inputs.check::<Coverage>("{}").unwrap()), "2/4");

    let unplaced = Output::exited(0)
        .with_report("1.info", lcov(&[("src/index.js", 2, 2)]))
        .with_report("2.info", lcov(&[("src/index.js", 0, 3)]));
    let inputs = project()
        .file("a/src/index.js", "")
        .file("b/src/index.js", "")
        .output(unplaced);
    assert_eq!(share(&inputs.check::<Coverage>("{}").unwrap()), "2/5");

    for paths in [
        ["/p/index.js", "/p/gen/index.js"],
        ["index.js", "gen/index.js"],
    ] {
        let output = || Output::exited(0).with_stdout(lcov(&[(paths[0], 2, 2), (paths[1], 0, 2)]));
        assert_eq!(share(&check("{}", output())), "2/4");
        assert_eq!(
            share(
                &project()
                    .file("index.js", "")
                    .output(output())
                    .check::<Coverage>("{}")
                    .unwrap()
            ),
            "2/4"
        );
    }
}

#[test]
fn an_empty_or_cut_off_report_never_passes() {
    for empty in [
        "",
        "mode: set\n",
        "TN:\n",
        "SF:a\nend_of_record\n",
        r#"<coverage line-rate="1"/>"#,
    ] {
        assert_eq!(
            check("{}", Output::exited(0).with_report("report", empty)).status,
            Fail,
            "{empty}"
        );
    }
    assert_eq!(
        check("{}", wrote(&["go.out"]).with_report("lcov.info", "")).status,
        Fail
    );
    assert_eq!(check("{}", wrote(&["jest-clover.xml"])).status, Fail);
    for (name, _) in RECORDED {
        let whole = fixture(name);
        for end in 0..whole.trim_end().len() {
            let (cut, rest) = whole.split_at(end);
            // Neither lcov nor Go marks the end of a report, so a cut between records leaves a
            // whole one.
            let is_between = match name {
                "go.out" => cut.ends_with('\n') || rest.starts_with('\n'),
                _ => cut.trim_end().ends_with("end_of_record"),
            };
            let status = check("{}", Output::exited(0).with_report(name, cut)).status;
            assert!(status == Fail || is_between, "{cut}");
        }
    }
}

#[test]
fn rounding_decides_nothing() {
    let report = check(r#"{"min": 80}"#, measured(79_999, 100_000));
    assert_eq!(report.status, Fail);
    assert_eq!(
        report.summary,
        "79.99% of lines covered (79999 of 100000); below the minimum of 80%"
    );
    assert_eq!(check(r#"{"min": 57}"#, measured(57, 100)).status, Pass);
    assert_eq!(check(r#"{"min": 80.1}"#, measured(801, 1000)).status, Pass);
    assert_eq!(compare(measured(1, 3), measured(2, 6)).status, Pass);
    assert_eq!(
        compare(measured(1, 3), measured(33_333, 100_000)).status,
        Fail
    );
    assert!(
        project()
            .output(measured(1, 1))
            .check::<Coverage>(r#"{"min": 101}"#)
            .is_err()
    );
}

#[test]
fn only_full_coverage_needs_no_comparison() {
    assert_eq!(check(NO_DECREASE, measured(9, 10)).status, Fail);
    assert_eq!(compare(Output::exited(1), measured(9, 10)).status, Fail);
    assert_eq!(check(NO_DECREASE, measured(10, 10)).status, Pass);
}

#[test]
fn a_failing_exit_needs_an_explanation() {
    let exited = |exit_code| Output {
        exit_code,
        ..measured(1, 2)
    };
    assert_eq!(check("{}", exited(1)).status, Fail);
    assert_eq!(
        check(
            "{}",
            exited(1).with_report("junit.xml", "<testsuite><failure/></testsuite>")
        )
        .status,
        Pass
    );
    assert_eq!(compare(exited(1), exited(1)).status, Pass);
    assert_eq!(compare(exited(1), exited(137)).status, Fail);
}

#[test]
fn a_file_may_be_deleted_but_not_left_out() {
    let inputs = || {
        let before = Output::exited(0).with_stdout(lcov(&[("a.py", 2, 2), ("b.py", 0, 2)]));
        project()
            .baseline_file("b.py", "code")
            .baseline_output(before)
            .output(measured(2, 2))
    };
    assert_eq!(
        inputs().check::<Coverage>(r#"{"min": 90}"#).unwrap().status,
        Pass
    );
    assert_eq!(
        inputs()
            .file("b.py", "code")
            .check::<Coverage>(r#"{"min": 90}"#)
            .unwrap()
            .status,
        Fail
    );
}

#[test]
fn findings_name_the_uncovered_lines() {
    let inputs = project()
        .file("shop/cart.py", "")
        .file("src/main/java/shop/Cart.java", "");
    let report = inputs
        .output(wrote(&["jacoco.xml", "python.xml"]))
        .check::<Coverage>("{}")
        .unwrap();
    let shown = report.findings.iter().map(|it| {
        (
            it.path.as_deref().unwrap(),
            it.line.unwrap(),
            it.message.as_str(),
        )
    });
    assert_eq!(
        shown.collect::<Vec<_>>(),
        [
            (
                "shop/cart.py",
                3,
                "57.14% covered (4 of 7); uncovered lines: 3-4, 9"
            ),
            (
                "src/main/java/shop/Cart.java",
                5,
                "75% covered (3 of 4); uncovered lines: 5"
            ),
        ]
    );
}
