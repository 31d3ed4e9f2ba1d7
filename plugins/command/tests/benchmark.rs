use goalpost_command::Command;
use goalpost_sdk::Status::{Fail, Pass};
use goalpost_sdk::testing::{Memory, as_saved};
use goalpost_sdk::{Output, Report, Result};

/// Each word of `baseline` and of `now` is what one run prints.
fn check(options: &str, baseline: &str, now: &str) -> Result<Report> {
    let run = |text: &str| Output::exited(0).with_stdout(text);
    let inputs = baseline
        .split_whitespace()
        .map(run)
        .fold(Memory::new(), Memory::baseline_output);
    now.split_whitespace()
        .map(run)
        .fold(inputs, Memory::output)
        .check::<Command>(options)
}

#[test]
fn the_median_is_held_to_a_ratio_of_the_baselines() {
    for (options, baseline, now, status, said) in [
        (
            r#"{"max-ratio": 0.5}"#,
            "99 100 101",
            "49 50 52",
            Pass,
            "0.5 times the baseline's 100",
        ),
        (
            r#"{"max-ratio": 0.5}"#,
            "99 100 101",
            "10 51 52",
            Fail,
            "must be at most 0.5 times that",
        ),
        (r#"{"min-ratio": 2}"#, "10", "21", Pass, "2.1 times"),
        (
            r#"{"max-ratio": 0.95}"#,
            "90 100 110",
            "93 94 95",
            Fail,
            "than the noise, 20",
        ),
        (
            r#"{"max-ratio": 0.9}"#,
            "99 100 100 101 300",
            "80 80 81 81 82",
            Pass,
            "5 runs that span 1",
        ),
        (
            r#"{"max-ratio": 1.1}"#,
            "90 100 110",
            "95 105 115",
            Pass,
            "1.05 times",
        ),
        (
            r#"{"samples": 4, "max": 25}"#,
            "",
            "10 20 30 90",
            Pass,
            "the value is 25",
        ),
        (r#"{"samples": 2}"#, "", "10 fast", Fail, "gave no number"),
        (r#"{"samples": 1}"#, "", "NaN", Fail, "gave no number"),
    ] {
        let report = check(options, baseline, now).unwrap();
        assert!(
            report.status == status && report.summary.contains(said),
            "{}",
            report.summary
        );
    }
}

#[test]
fn the_number_is_at_a_pointer_in_a_group_or_on_the_last_line() {
    for (options, text) in [
        (r#"{"samples": 1, "json": "/mean"}"#, "{\"mean\": 5.5}\n"),
        (
            r#"{"samples": 1, "stdout": "took ([0-9.]+) ms"}"#,
            "took 5.5 ms\n3 runs\n",
        ),
        (r#"{"samples": 1}"#, "warming up\n5.5\n"),
    ] {
        for saved in as_saved(text) {
            let report = Memory::new()
                .output(Output::exited(0).with_stdout(saved))
                .check::<Command>(options)
                .unwrap();
            assert_eq!(report.get("value"), Some(5.5), "{}", report.summary);
        }
    }
}

#[test]
fn a_ratio_with_nothing_to_compare_with_is_an_error() {
    for (baseline, said) in [
        ("", "from before the work"),
        ("0", "above 0"),
        ("slow", "gave no number"),
    ] {
        let error = check(r#"{"max-ratio": 0.5}"#, baseline, "1")
            .unwrap_err()
            .to_string();
        assert!(error.contains(said), "{error}");
    }
}
