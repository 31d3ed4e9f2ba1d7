mod sarif;

use std::{fs, path::Path};

use goalpost_lint_count::LintCount;
use goalpost_sdk::{
    Output, Report,
    Status::{Fail, Pass},
    testing::{Memory, as_saved},
};

const LENIENT: &str = r#"{"max-errors": 99}"#;
const NO_INCREASE: &str = r#"{"no-increase": true}"#;

/// Each row names a recorded run that checked everything, with its numbers of errors and warnings.
const WHOLE: [(&str, u8, u8); 19] = [
    ("checkstyle", 1, 1),
    ("checkstyle-plain", 1, 1),
    ("clippy", 0, 2),
    ("clippy-deny", 2, 0),
    ("clippy-short", 0, 2),
    ("eslint", 1, 1),
    ("eslint-clean", 0, 0),
    ("flake8", 3, 0),
    ("gcc", 1, 3),
    ("go-vet", 1, 0),
    ("mypy", 1, 0),
    ("mypy-clean", 0, 0),
    ("ruff-clean", 0, 0),
    ("ruff-concise", 3, 0),
    ("ruff-sarif", 3, 0),
    ("ruff-sarif-clean", 0, 0),
    ("rustc", 0, 1),
    ("shellcheck-checkstyle", 0, 2),
    ("shellcheck-gcc", 0, 2),
];

/// Returns the exit code, stdout and stderr of a recorded run.
fn parts(name: &str) -> (i32, String, String) {
    let text = fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("fixtures/{name}.out")),
    )
    .unwrap();
    let (exit_code, streams) = text.split_once('\n').unwrap();
    let (stdout, stderr) = streams.split_once("\n--- stderr\n").unwrap();
    (
        exit_code.parse().unwrap(),
        stdout.to_owned(),
        stderr.to_owned(),
    )
}

fn recorded(name: &str) -> Output {
    let (exit_code, stdout, stderr) = parts(name);
    Output::exited(exit_code)
        .with_stdout(stdout)
        .with_stderr(stderr)
}

fn printed(stdout: &str) -> Output {
    Output::exited(1).with_stdout(stdout)
}

fn check(options: &str, now: Output) -> Report {
    Memory::new()
        .output(now)
        .check::<LintCount>(options)
        .unwrap()
}

fn compare(baseline: Output, now: Output) -> Report {
    Memory::new()
        .baseline_output(baseline)
        .output(now)
        .check::<LintCount>(NO_INCREASE)
        .unwrap()
}

fn counts(report: &Report) -> String {
    format!(
        "{} {}",
        report.get("errors").unwrap(),
        report.get("warnings").unwrap()
    )
}

#[test]
fn counts_what_real_linters_print_however_it_is_saved() {
    for (name, errors, warnings) in WHOLE {
        let (exit_code, stdout, stderr) = parts(name);
        let noisy = format!(
            "\x1b[1m> shop@1.0.0 lint\x1b[0m\n[INFO] 12:30:45: start\n{stdout}\nDone in 0.4s.\n"
        );
        for text in [&stdout, &noisy] {
            for (stdout, stderr) in as_saved(text).into_iter().zip(as_saved(&stderr)) {
                let report = check(
                    LENIENT,
                    Output::exited(exit_code)
                        .with_stdout(stdout)
                        .with_stderr(stderr),
                );
                assert_eq!(
                    (report.status, counts(&report)),
                    (Pass, format!("{errors} {warnings}")),
                    "{name}: {report:#?}"
                );
            }
        }
    }
}

#[test]
fn a_linter_that_did_not_check_everything_never_passes() {
    for name in [
        "clippy-build-error",
        "clippy-human",
        "clippy-short-build-error",
        "eslint-bad-config",
        "eslint-stylish-warning",
        "eslint-syntax",
        "flake8-syntax",
        "go-vet-bad-config",
        "go-vet-dependency",
        "go-vet-import",
        "go-vet-syntax",
        "go-vet-type-error",
        "mypy-syntax",
        "ruff-bad-config",
        "ruff-concise-syntax",
        "ruff-full-exit-zero",
        "ruff-json-exit-zero",
        "ruff-missing-file",
        "ruff-syntax",
    ] {
        assert_eq!(check(LENIENT, recorded(name)).status, Fail, "{name}");
        assert_eq!(
            check(
                LENIENT,
                Output {
                    exit_code: 0,
                    ..recorded(name)
                }
            )
            .status,
            Fail,
            "{name} || true"
        );
        assert_eq!(
            compare(recorded("ruff-sarif"), recorded(name)).status,
            Fail,
            "{name} after more errors"
        );
    }
}

#[test]
fn json_of_no_known_format_is_not_a_clean_run() {
    for output in ["[[]]", "[1]", r#"["a.py is wrong"]"#, r#"{"problems": 3}"#] {
        assert_eq!(
            check(LENIENT, Output::exited(0).with_stdout(output)).status,
            Fail,
            "{output}"
        );
    }
}

#[test]
fn an_exit_needs_an_explanation() {
    assert_eq!(check("{}", Output::exited(0)).status, Pass);
    assert_eq!(
        check(
            "{}",
            Output::exited(0).with_stdout("2 passed, 3 warnings in 0.1s")
        )
        .status,
        Pass
    );
    assert_eq!(check("{}", Output::exited(1)).status, Fail);
    assert_eq!(check("{}", printed("something else")).status, Fail);
    assert_eq!(
        check(
            "{}",
            Output {
                exit_code: 2,
                ..recorded("ruff-sarif-clean")
            }
        )
        .status,
        Fail
    );
    assert_eq!(
        check(
            LENIENT,
            Output {
                exit_code: 137,
                ..recorded("flake8")
            }
        )
        .status,
        Fail
    );
}

#[test]
fn a_cut_off_report_never_passes() {
    for name in ["checkstyle", "clippy", "eslint", "ruff-sarif"] {
        let (_, whole, _) = parts(name);
        for end in (20..whole.trim_end().len())
            .step_by(23)
            .filter(|end| whole.is_char_boundary(*end))
        {
            let cut = &whole[..end];
            assert_eq!(
                check(LENIENT, Output::exited(0).with_stdout(cut)).status,
                Fail,
                "{cut}"
            );
            assert_eq!(
                check(LENIENT, Output::exited(0).with_report("lint", cut)).status,
                Fail,
                "{cut}"
            );
        }
    }
    assert_eq!(
        check("{}", Output::exited(0).with_report("lint.sarif", "")).status,
        Fail
    );
    assert_eq!(
        check(
            "{}",
            Output::exited(0).with_report("test-results/ruff.json", "{")
        )
        .status,
        Fail
    );
    assert_eq!(
        check("{}", Output::exited(0).with_report("lint.txt", "")).status,
        Pass
    );
}

#[test]
fn report_files_win_and_those_of_other_checks_are_left_out() {
    let junit = "<testsuite>\n<testcase><failure>\ntest_a.py:3: AssertionError\n</failure></testcase></testsuite>";
    let others = |output: Output| {
        output
            .with_report("junit.xml", junit)
            .with_report("lcov.info", "SF:a\nend_of_record")
    };
    let both = others(recorded("flake8").with_report("out.sarif", parts("ruff-sarif").1));
    assert_eq!(counts(&check(LENIENT, both)), "3 0");
    assert_eq!(counts(&check(LENIENT, others(recorded("mypy")))), "1 0");
    let tests_failed =
        others(Output::exited(1).with_report("out.sarif", parts("ruff-sarif-clean").1));
    assert_eq!(check("{}", tests_failed).status, Pass);
}

#[test]
fn limits() {
    for (options, name, status) in [
        ("{}", "eslint", Fail),
        ("{}", "clippy", Pass),
        (r#"{"max-errors": 3}"#, "flake8", Pass),
        (r#"{"max-errors": 2}"#, "flake8", Fail),
        (r#"{"max-warnings": 2}"#, "clippy", Pass),
        (r#"{"max-warnings": 1}"#, "clippy", Fail),
        (r#"{"max-warnings": 9}"#, "eslint", Fail),
        (NO_INCREASE, "clippy", Fail),
        (NO_INCREASE, "ruff-clean", Pass),
    ] {
        assert_eq!(
            check(options, recorded(name)).status,
            status,
            "{options} {name}"
        );
    }
}

#[test]
fn no_increase_compares_with_what_the_baseline_showed() {
    for (baseline, now, status) in [
        ("eslint", "eslint", Pass),
        ("eslint", "eslint-clean", Pass),
        ("eslint-syntax", "eslint-syntax", Pass),
        ("clippy-deny", "clippy-deny", Pass),
        ("rustc", "clippy", Fail),
        ("flake8", "clippy-deny", Fail),
        ("ruff-bad-config", "ruff-sarif", Fail),
        ("ruff-bad-config", "ruff-clean", Pass),
        ("go-vet-syntax", "go-vet", Fail),
    ] {
        assert_eq!(
            compare(recorded(baseline), recorded(now)).status,
            status,
            "{baseline} to {now}"
        );
    }
}

#[test]
fn new_problems_come_first_wherever_the_old_ones_went() {
    let report = Memory::new()
        .baseline_file("a.py", "x == None\n")
        .baseline_file("old.py", "y == None\n")
        .baseline_output(printed(
            "a.py:1:3: E711 comparison\nold.py:1:3: E711 comparison\n",
        ))
        .file("a.py", "z == None\nx == None\n")
        .file("0.py", "\ny == None\n")
        .output(printed(
            "0.py:2:3: E711 comparison\na.py:1:3: E711 comparison\na.py:2:3: E711 comparison\n",
        ))
        .check::<LintCount>(NO_INCREASE)
        .unwrap();
    assert_eq!(
        report.summary,
        "3 errors, 0 warnings; up from 2 errors at the baseline"
    );
    let shown = report.findings.iter().map(|it| {
        (
            it.path.as_deref().unwrap(),
            it.line.unwrap(),
            &it.message[..5],
        )
    });
    assert_eq!(
        shown.collect::<Vec<_>>(),
        [
            ("a.py", 1, "new e"),
            ("0.py", 2, "error"),
            ("a.py", 2, "error")
        ]
    );
}

#[test]
fn findings_have_workspace_paths() {
    let report = Memory::new()
        .file("my app/cart.py", "")
        .output(recorded("ruff-sarif"))
        .check::<LintCount>("{}")
        .unwrap();
    let first = &report.findings[0];
    assert_eq!(
        (first.path.as_deref(), first.line),
        (Some("my app/cart.py"), Some(1))
    );
    assert_eq!(first.message, "error: `os` imported but unused [F401]");
}

#[test]
fn text_lines() {
    for (line, expected) in [
        (r"C:\shop\a.py:3:1: E1 wrong", "1 0"),
        ("a.py:3:1:3:9: error: wrong  [misc]", "1 0"),
        ("a.ipynb:cell 2:3:1: F401 unused", "1 0"),
        ("Dockerfile:3: warning: wrong", "0 1"),
        ("a.yml:3:1: [warning] wrong (truthy)", "0 1"),
        ("a.js:3:1: Wrong. [Warning/eqeqeq]", "0 1"),
        ("a.js:3:1: Unused directive. [Warning]", "0 1"),
        ("a.py:3:1: D1 twice\na.py:3:1: D1 twice", "2 0"),
        ("50%\ra.py:1: one\ra.py:2: two\r\n", "2 0"),
        ("a.cc:3:1:   required from here", "0 0"),
        ("/lib/a.py:3: DeprecationWarning: old", "0 0"),
        ("2027-01-02T09:30:00: started", "0 0"),
        ("http://example.com:80: refused", "0 0"),
        ("localhost:80: refused", "0 0"),
        ("make: *** [Makefile:3: lint] Error 1", "0 0"),
    ] {
        assert_eq!(counts(&check(LENIENT, printed(line))), expected, "{line}");
    }
}
