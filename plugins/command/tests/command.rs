use goalpost_command::Command;
use goalpost_sdk::{
    Output, Report,
    Status::{Fail, Pass, Pending},
    testing::{Memory, as_saved},
};

fn check(options: &str, output: Output) -> Report {
    Memory::new()
        .output(output)
        .check::<Command>(options)
        .unwrap()
}

#[test]
fn the_exit_code_decides_and_the_output_is_evidence() {
    for (code, status) in [(0, Pass), (1, Fail), (75, Pending), (137, Fail)] {
        let report = check(
            "{}",
            Output::exited(code)
                .with_stdout("out\n")
                .with_stderr("err\n"),
        );
        assert_eq!(
            (report.status, report.get("exit-code")),
            (status, Some(code.into()))
        );
        let messages: Vec<_> = report
            .findings
            .iter()
            .map(|finding| &finding.message)
            .collect();
        assert_eq!(
            messages,
            ["stdout of the command:\nout", "stderr of the command:\nerr"]
        );
    }
}

#[test]
fn the_worst_of_several_commands_decides() {
    let inputs = Memory::new()
        .output(Output::exited(0).named("a"))
        .output(Output::exited(75).named("b"));
    assert_eq!(inputs.check::<Command>("{}").unwrap().status, Pending);
    let report = inputs
        .output(Output::exited(2).named("c"))
        .check::<Command>("{}")
        .unwrap();
    assert_eq!((report.status, report.get("exit-code")), (Fail, Some(2.0)));
    assert!(report.summary.starts_with("`c` exited with 2"));
}

#[test]
fn stdout_must_match() {
    for (pattern, code, status) in [
        ("^ready$", 0, Pass),
        (r"ready\\n", 0, Pass),
        (r"start\\s+ready\\z", 0, Pass),
        ("^$", 0, Fail),
        ("stopped", 0, Fail),
        ("ready", 1, Fail),
    ] {
        for stdout in as_saved("start\n\x1b[32mready\x1b[0m\n") {
            let report = check(
                &format!(r#"{{"stdout": "{pattern}"}}"#),
                Output::exited(code).with_stdout(stdout),
            );
            assert_eq!(report.status, status, "{pattern}");
        }
    }
}

#[test]
fn the_edges_of_a_window_change_no_match() {
    let filler = format!("{}\n", "x".repeat(1023)).repeat(8 << 10);
    let output = Output::exited(0).with_stdout(format!("{filler}left\nright\nend\n"));
    for (pattern, status) in [
        (r"left\\nright", Pass),
        (r"left\\n?\\z", Fail),
        (r"\\Ax{1,9}[^x]|\\Aend", Fail),
    ] {
        let report = check(&format!(r#"{{"stdout": "{pattern}"}}"#), output.clone());
        assert_eq!(report.status, status, "{pattern}");
    }
}

#[test]
fn a_json_value_is_held_to_the_options() {
    let stdout = r#"{"open": 3, "state": "done", "items": [1, 2]}"#;
    for (options, status, clause) in [
        (r#""json": "/open", "equals": 3.0"#, Pass, "/open is 3"),
        (r#""json": "/open", "min": 3, "max": 3"#, Pass, "/open is 3"),
        (
            r#""json": "/open", "max": 0"#,
            Fail,
            "/open is 3 but must be at most 0",
        ),
        (
            r#""json": "/items", "min": 3"#,
            Fail,
            "an array of 2 but must be at least 3",
        ),
        (
            r#""json": "/state", "equals": "open""#,
            Fail,
            r#""done" but must be "open""#,
        ),
        (
            r#""json": "/state", "max": 0"#,
            Fail,
            "must be a number or an array",
        ),
        (r#""json": "/closed", "max": 0"#, Fail, "nothing at /closed"),
    ] {
        let report = check(
            &format!("{{{options}}}"),
            Output::exited(0).with_stdout(stdout),
        );
        assert_eq!(report.status, status, "{options}");
        assert!(report.summary.ends_with(clause), "{}", report.summary);
    }
    let cut_off = Output::exited(0).with_stdout(r#"{"open": 0"#);
    assert_eq!(
        check(r#"{"json": "/open", "max": 0}"#, cut_off).status,
        Fail
    );
}

#[test]
fn options_that_would_check_nothing_are_refused() {
    for (options, key) in [
        (r#"{"max": 0}"#, "`max`"),
        (r#"{"json": "/ok"}"#, "`json`"),
        (r#"{"json": "ok", "equals": true}"#, "`json`"),
        (r#"{"json": "", "min": 2, "max": 1}"#, "`min`"),
    ] {
        let error = Memory::new()
            .check::<Command>(options)
            .unwrap_err()
            .to_string();
        assert!(error.starts_with(key), "{error}");
    }
}
