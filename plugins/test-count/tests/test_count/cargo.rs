use goalpost_sdk::{
    Output,
    Status::{Fail, Pass},
    testing::as_saved,
};

use crate::{NO_REGRESSIONS, assert_finds, check, compare, counts, fixture};

fn cargo(name: &str) -> Output {
    let stderr = fixture(&format!("cargo-{name}.stderr"));
    Output::exited(if stderr.contains("error: ") { 101 } else { 0 })
        .with_stdout(fixture(&format!("cargo-{name}.stdout")))
        .with_stderr(stderr)
}

#[test]
fn recorded_runs() {
    for (name, expected, status) in [
        ("passing", "7 0 1", Pass),
        ("colour", "7 0 1", Pass),
        ("quiet-passing", "7 0 1", Pass),
        ("show-output", "7 0 1", Pass),
        ("chatter", "7 0 1", Pass),
        ("failing", "6 1 1", Fail),
        ("quiet-failing", "6 1 1", Fail),
        ("nocapture", "6 1 1", Fail),
        ("fail-fast", "2 1 1", Fail),
        ("crash", "6 1 1", Fail),
        ("early-exit", "6 1 1", Fail),
        ("build-error", "0 0 0", Fail),
    ] {
        let report = check(cargo(name));
        assert_eq!(
            (counts(&report).as_str(), report.status),
            (expected, status),
            "{name}: {report:#?}"
        );
        for stdout in as_saved(&fixture(&format!("cargo-{name}.stdout"))) {
            assert_eq!(check(cargo(name).with_stdout(stdout)), report, "{name}");
        }
    }
}

#[test]
fn findings_say_what_to_mend_and_where() {
    for (name, start, path, line) in [
        (
            "failing",
            "tests::subtracts failed: assertion `left == right` failed",
            "src/lib.rs",
            16,
        ),
        (
            "build-error",
            "error[E0425]: cannot find function `missing`",
            "tests/api.rs",
            1,
        ),
    ] {
        let finding = &check(cargo(name)).findings[0];
        assert!(finding.message.starts_with(start), "{finding:?}");
        assert_eq!(
            (finding.path.as_deref(), finding.line),
            (Some(path), Some(line))
        );
    }
    assert_finds(&check(cargo("crash")), "during second");
    assert_finds(&check(cargo("crash")), "SIGABRT");
    assert_finds(&check(cargo("fail-fast")), "--no-fail-fast");
}

#[test]
fn a_mended_project_passes_though_its_doctests_moved() {
    for baseline in [
        "failing",
        "fail-fast",
        "quiet-failing",
        "build-error",
        "crash",
    ] {
        for now in ["passing", "quiet-passing"] {
            let report = compare("", cargo(baseline), cargo(now));
            assert_eq!(
                report.summary.split(';').next().unwrap(),
                "7 passed, 0 failed, 1 skipped",
                "{baseline} -> {now}"
            );
        }
    }
}

#[test]
fn old_failures_are_allowed_but_old_crashes_are_not() {
    for (name, status) in [
        ("failing", Pass),
        ("quiet-failing", Pass),
        ("crash", Fail),
        ("early-exit", Fail),
        ("build-error", Fail),
    ] {
        assert_eq!(
            compare(NO_REGRESSIONS, cargo(name), cargo(name)).status,
            status,
            "{name}"
        );
    }
}

#[test]
fn an_old_failure_does_not_explain_another_binary() {
    let stderr = fixture("cargo-failing.stderr")
        + "error: test failed, to rerun pass `--test own-harness`\n";
    let report = compare(
        NO_REGRESSIONS,
        cargo("failing"),
        cargo("failing").with_stderr(stderr),
    );
    assert_finds(&report, "a test binary failed with no failed test");
}

#[test]
fn quiet_runs_are_compared_by_number() {
    let block = |marks: &str, passed, ignored| {
        Output::exited(0).with_stdout(format!(
            "running {} tests\n{marks}\ntest result: ok. {passed} passed; 0 failed; {ignored} ignored; 0 measured",
            marks.len()
        ))
    };
    assert_eq!(
        compare("", block("...", 3, 0), block("..", 2, 0)).get("removed"),
        Some(1.0)
    );
    assert!(
        compare("", block("..", 2, 0), block(".i", 1, 1))
            .summary
            .ends_with("1 test newly skipped")
    );
}

#[test]
fn printed_results_are_refused() {
    let real = fixture("cargo-passing.stdout");
    let summary = "test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out\n";
    for stdout in [
        real.replacen("test first", "test forged ... ok\ntest first", 1),
        format!("{real}running 1 test\ntest forged ... ok\n{summary}"),
        format!("{real}{summary}"),
    ] {
        assert_eq!(
            check(cargo("passing").with_stdout(&stdout)).status,
            Fail,
            "{stdout}"
        );
    }
}

#[test]
fn cut_off_output_never_passes() {
    let stdout = fixture("cargo-passing.stdout");
    for end in 0..stdout.rfind(" measured").unwrap() {
        let report = check(cargo("passing").with_stdout(&stdout[..end]));
        assert_eq!(report.status, Fail, "{}", &stdout[..end]);
    }
}
