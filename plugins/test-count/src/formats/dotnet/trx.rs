//! Visual Studio's TRX.

use std::collections::HashMap;

use crate::{
    formats::xml::Element,
    results::{Fault, Outcome, Results, tally},
};

pub fn read(run: &Element, results: &mut Results) {
    let definitions = run
        .all("TestDefinitions")
        .flat_map(|definitions| &definitions.children);
    let classes: HashMap<_, _> = definitions
        .filter_map(|test| {
            // An older class name goes on with its assembly and version.
            Some((
                test.get("id"),
                test.find(&["TestMethod"])?
                    .get("className")
                    .split(',')
                    .next()?,
            ))
        })
        .collect();
    let first = results.tests.len();
    for result in run.all("Results").flat_map(|all| &all.children) {
        read_result(result, &classes, results);
    }

    let Some(summary) = run.find(&["ResultSummary"]) else {
        return results.fault(
            Fault::Incomplete,
            "a TRX report has no summary, so its run did not end",
        );
    };
    let notes = summary.all("RunInfos").flat_map(|notes| &notes.children);
    let errors: Vec<_> = notes
        .filter(|note| note.get("outcome") == "Error")
        .map(Element::texts)
        .collect();
    let [_, failed, _] = tally(&results.tests[first..]);
    let ended_badly = match summary.get("outcome") {
        "Aborted" | "Timeout" | "InProgress" | "Disconnected" | "PassedButRunAborted" => true,
        "Failed" | "Error" => {
            failed == 0 || errors.iter().any(|error| error.contains("run was aborted"))
        }
        _ => false,
    };
    if ended_badly {
        let message = format!("the test run did not end well. {}", errors.concat());
        results.fault(Fault::Incomplete, message.trim_end());
    }
}

fn read_result(result: &Element, classes: &HashMap<&str, &str>, results: &mut Results) {
    let outcome = match result.get("outcome") {
        "Passed" | "Completed" | "Warning" => Outcome::Passed,
        "NotExecuted" | "Inconclusive" | "Pending" => Outcome::Skipped,
        _ => Outcome::Failed,
    };
    // The rows of a data-driven test stand for it, unless it failed and none of them did.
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
        let why = result.find(&["Output", "ErrorInfo"]);
        results
            .tests
            .push(super::test(class, result.get("testName"), outcome, why));
    }
}
