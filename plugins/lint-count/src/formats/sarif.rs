//! SARIF 2.1.0. Section numbers are those of the standard.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;

use crate::problem::{Hides, Problem, Severity};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Run {
    tool: Value,
    invocations: Value,
    artifacts: Value,
    results: Option<Vec<Outcome>>,
}

/// A result. Only the fields that are needed are kept, since fixes and code flows are most of a log.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Outcome {
    rule_id: Option<String>,
    rule_index: Value,
    rule: Value,
    kind: Option<String>,
    level: Option<String>,
    message: Message,
    locations: Option<Vec<Location>>,
    suppressions: Value,
    baseline_state: Option<String>,
    provenance: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    text: Option<String>,
    id: Option<String>,
    arguments: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Location {
    physical_location: Physical,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Physical {
    artifact_location: Artifact,
    region: Region,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Artifact {
    uri: Option<String>,
    index: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Region {
    start_line: Option<usize>,
}

/// The problems, and the ways in which the tool says that it failed.
pub fn read(runs: &[Run]) -> (Vec<Problem>, Vec<String>) {
    let (mut problems, mut failures) = (Vec::new(), Vec::new());
    if runs.is_empty() {
        failures.push("it has no run".to_owned());
    }
    for run in runs {
        failures.extend(run.failures());
        let components = list(&run.tool["extensions"])
            .iter()
            .chain([&run.tool["driver"]]);
        let rules = components.flat_map(|component| list(&component["rules"]));
        let rules = rules
            .filter_map(|rule| Some((rule["id"].as_str()?, rule)))
            .collect();
        problems.extend(
            run.results
                .iter()
                .flatten()
                .filter_map(|result| run.problem(result, &rules)),
        );
    }
    (problems, failures)
}

impl Run {
    fn failures(&self) -> Vec<String> {
        let mut failures = Vec::new();
        for invocation in list(&self.invocations) {
            let notices = [
                "toolExecutionNotifications",
                "toolConfigurationNotifications",
            ]
            .map(|key| list(&invocation[key]));
            let errors = notices
                .into_iter()
                .flatten()
                .filter(|notice| notice["level"] == "error");
            failures.extend(errors.map(|error| {
                format!(
                    "the tool failed: {}",
                    error["message"]["text"].as_str().unwrap_or("no reason")
                )
            }));
            if invocation["executionSuccessful"] == false && failures.is_empty() {
                failures.push("the tool says that its execution failed".to_owned());
            }
        }
        // 3.14.23: a tool that found nothing writes an empty list.
        if self.results.is_none() && failures.is_empty() {
            failures.push("a run has no `results`, so the tool did not start".to_owned());
        }
        failures
    }

    fn problem(&self, result: &Outcome, rules: &HashMap<&str, &Value>) -> Option<Problem> {
        let suppressions = list(&result.suppressions);
        let is_disputed = |suppression: &Value| {
            suppression["status"] == "rejected" || suppression["status"] == "underReview"
        };
        if (!suppressions.is_empty() && !suppressions.iter().any(is_disputed))
            || result.baseline_state.as_deref() == Some("absent")
            || result.kind.as_ref().is_some_and(|kind| kind != "fail")
        {
            return None;
        }

        let id = result.rule_id.as_deref().or(result.rule["id"].as_str());
        let component = at(
            &self.tool["extensions"],
            &result.rule["toolComponent"]["index"],
        )
        .unwrap_or(&self.tool["driver"]);
        let index = if result.rule_index.is_u64() {
            &result.rule_index
        } else {
            &result.rule["index"]
        };
        // 3.27.5: a result's id may add a last part to its rule's.
        let by_id = || {
            rules
                .get(id?)
                .or_else(|| rules.get(id?.rsplit_once('/')?.0))
                .copied()
        };
        let rule = at(&component["rules"], index)
            .or_else(by_id)
            .unwrap_or(&Value::Null);
        let id = id.or(rule["id"].as_str()).unwrap_or_default();

        // 3.27.10: the result's own level, then its invocation's, then its rule's.
        let overridden = || {
            let first = || self.invocations.get(0);
            let invocation =
                at(&self.invocations, &result.provenance["invocationIndex"]).or_else(first)?;
            let is_for_rule = |change: &&Value| {
                change["descriptor"]["id"] == id
                    || (index.is_u64() && change["descriptor"]["index"] == *index)
            };
            list(&invocation["ruleConfigurationOverrides"])
                .iter()
                .find(is_for_rule)?["configuration"]["level"]
                .as_str()
        };
        let severity = match result
            .level
            .as_deref()
            .or_else(overridden)
            .or(rule["defaultConfiguration"]["level"].as_str())
        {
            Some("none") => return None,
            None | Some("warning" | "note") => Severity::Warning,
            Some(_) => Severity::Error,
        };

        let place = result
            .locations
            .iter()
            .flatten()
            .next()
            .map(|location| &location.physical_location);
        let path = place
            .and_then(|place| self.path(&place.artifact_location))
            .unwrap_or_default();
        let message = result.message.text(rule);
        let hides = Hides::by_rule(if id.is_empty() {
            message.split(':').next().unwrap_or_default()
        } else {
            id
        });
        let line = place.and_then(|place| place.region.start_line).unwrap_or(0);
        Some(Problem {
            severity,
            hides,
            rule: id.to_owned(),
            message,
            path,
            line,
        })
    }

    fn path(&self, artifact: &Artifact) -> Option<String> {
        let uri = artifact
            .uri
            .as_deref()
            .or_else(|| at(&self.artifacts, &artifact.index)?["location"]["uri"].as_str())?;
        Some(
            percent_decode_str(uri.strip_prefix("file:").unwrap_or(uri))
                .decode_utf8_lossy()
                .into_owned(),
        )
    }
}

impl Message {
    fn text(&self, rule: &Value) -> String {
        let template = self
            .text
            .as_deref()
            .or_else(|| rule["messageStrings"][self.id.as_ref()?]["text"].as_str());
        let template = template
            .or(rule["shortDescription"]["text"].as_str())
            .unwrap_or_default();
        let fill = |text: String, (index, argument): (usize, &String)| {
            text.replacen(&format!("{{{index}}}"), argument, 1)
        };
        self.arguments
            .iter()
            .enumerate()
            .fold(template.to_owned(), fill)
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// An index of -1 means none.
fn at<'a>(items: &'a Value, index: &Value) -> Option<&'a Value> {
    items.get(usize::try_from(index.as_u64()?).ok()?)
}
