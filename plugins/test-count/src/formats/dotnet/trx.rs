//! Reads TRX, the format of Visual Studio and `dotnet test`.

use std::collections::HashMap;

use super::tree::Element;
use crate::results::{Counts, Outcome, Results, RunError};

pub fn read(run: &Element, results: &mut Results) {
    let classes = classes_by_test_id(run);
    let first = results.tests.len();
    for result in run.all("Results").flat_map(|all| &all.children) {
        read_result(result, &classes, results);
    }

    let Some(summary) = run.find(&["ResultSummary"]) else {
        return results.add_error(
            RunError::Incomplete,
            "a TRX report has no summary, so its run did not end",
        );
    };
    let notes = summary.all("RunInfos").flat_map(|notes| &notes.children);
    let errors: Vec<_> = notes
        .filter(|note| note.get("outcome") == "Error")
        .map(Element::texts)
        .collect();
    let failed = Counts::of(&results.tests[first..]).failed;
    let ended_badly = match summary.get("outcome") {
        "Aborted" | "Timeout" | "InProgress" | "Disconnected" | "PassedButRunAborted" => true,
        "Failed" | "Error" => {
            failed == 0 || errors.iter().any(|error| error.contains("run was aborted"))
        }
        _ => false,
    };
    if ended_badly {
        let message = format!("the test run did not end well. {}", errors.concat());
        results.add_error(RunError::Incomplete, message.trim_end());
    }
}

fn classes_by_test_id(run: &Element) -> HashMap<&str, &str> {
    let mut classes = HashMap::new();
    for test in run.all("TestDefinitions").flat_map(|all| &all.children) {
        if let Some(method) = test.find(&["TestMethod"]) {
            // Older versions follow the class name with a comma, the assembly and its version.
            let class = method.get("className").split(',').next();
            classes.insert(test.get("id"), class.unwrap_or_default());
        }
    }
    classes
}

fn read_result(result: &Element, classes: &HashMap<&str, &str>, results: &mut Results) {
    let outcome = match result.get("outcome") {
        "Passed" | "Completed" | "Warning" => Outcome::Passed,
        "NotExecuted" | "Inconclusive" | "Pending" => Outcome::Skipped,
        _ => Outcome::Failed,
    };
    // The rows of a data-driven test are counted in its place. The test itself counts too only if
    // it failed and none of its rows did.
    let first = results.tests.len();
    for row in result.all("InnerResults").flat_map(|rows| &rows.children) {
        read_result(row, classes, results);
    }
    let rows = &results.tests[first..];
    if rows.is_empty()
        || (outcome == Outcome::Failed && rows.iter().all(|row| row.outcome != outcome))
    {
        let class = classes
            .get(result.get("testId"))
            .copied()
            .unwrap_or_default();
        let details = result.find(&["Output", "ErrorInfo"]);
        results
            .tests
            .push(super::test(class, result.get("testName"), outcome, details));
    }
}
