//! Tests the parts of SARIF that the recorded linters do not use.

use goalpost_sdk::{
    Output, Report,
    Status::{Fail, Pass},
};
use serde_json::{Value, json};

use crate::{LENIENT, check, counts};

fn sarif(run: &Value) -> Report {
    check(
        LENIENT,
        Output::exited(0).with_stdout(json!({"version": "2.1.0", "runs": [run]}).to_string()),
    )
}

#[test]
fn sarif_levels_and_suppressions() {
    let rule = |id, level| json!({"id": id, "defaultConfiguration": {"level": level}});
    let tool = json!({
        "driver": {"rules": [rule("A", "error"), rule("B", "error")]},
        "extensions": [{"rules": [rule("C", "none")]}],
    });
    let change = json!({"descriptor": {"index": 1}, "configuration": {"level": "warning"}});
    let invocations =
        json!([{"executionSuccessful": true, "ruleConfigurationOverrides": [change]}]);
    for (result, expected) in [
        (json!({}), "0 1"),
        (json!({"ruleId": "A"}), "1 0"),
        (json!({"ruleId": "A/part", "ruleIndex": -1}), "1 0"),
        (json!({"ruleIndex": 0}), "1 0"),
        (json!({"ruleIndex": 1}), "0 1"),
        (
            json!({"rule": {"index": 0, "toolComponent": {"index": 0}}}),
            "0 0",
        ),
        (json!({"ruleId": "A", "level": "note"}), "0 1"),
        (json!({"ruleId": "A", "kind": "pass"}), "0 0"),
        (json!({"ruleId": "A", "baselineState": "absent"}), "0 0"),
        (json!({"ruleId": "A", "suppressions": []}), "1 0"),
        (
            json!({"ruleId": "A", "suppressions": [{"kind": "inSource"}]}),
            "0 0",
        ),
        (
            json!({"ruleId": "A", "suppressions": [{"kind": "external", "status": "rejected"}]}),
            "1 0",
        ),
    ] {
        let report = sarif(&json!({"tool": tool, "invocations": invocations, "results": [result]}));
        assert_eq!(
            (report.status, counts(&report).as_str()),
            (Pass, expected),
            "{result}"
        );
    }
}

#[test]
fn sarif_that_tells_of_a_failed_run() {
    let notice = json!({"level": "error", "message": {"text": "no rules"}});
    for run in [
        json!({}),
        json!({"results": [], "invocations": [{"executionSuccessful": false}]}),
        json!({"results": [], "invocations": [{"toolConfigurationNotifications": [notice]}]}),
    ] {
        assert_eq!(sarif(&run).status, Fail, "{run}");
    }
}
