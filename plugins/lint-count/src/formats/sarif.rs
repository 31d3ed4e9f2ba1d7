//! Reads SARIF 2.1.0. The section numbers in comments are those of the standard.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde_json::Value;

use crate::problem::{Blocks, Problem, Severity};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Run {
    tool: Value,
    invocations: Value,
    artifacts: Value,
    results: Option<Vec<Outcome>>,
}

/// A SARIF `result`. Only the fields that are needed are kept, because fixes and code flows make up
/// most of a log.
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

/// Returns the problems, and the failures that the tool reports about itself.
pub fn read(runs: &[Run]) -> (Vec<Problem>, Vec<String>) {
    let mut problems = Vec::new();
    let mut failures = Vec::new();
    if runs.is_empty() {
        failures.push("it has no run".to_owned());
    }
    for run in runs {
        failures.extend(run.failures());
        let rules = run.rules_by_id();
        for result in run.results.iter().flatten() {
            problems.extend(run.problem(result, &rules));
        }
    }
    (problems, failures)
}

impl Run {
    fn failures(&self) -> Vec<String> {
        let mut failures = Vec::new();
        for invocation in list(&self.invocations) {
            for key in [
                "toolExecutionNotifications",
                "toolConfigurationNotifications",
            ] {
                for notification in list(&invocation[key]) {
                    if notification["level"] == "error" {
                        let reason = notification["message"]["text"].as_str();
                        failures.push(format!(
                            "the tool failed: {}",
                            reason.unwrap_or("no reason")
                        ));
                    }
                }
            }
            if invocation["executionSuccessful"] == false && failures.is_empty() {
                failures.push("the tool says that its execution failed".to_owned());
            }
        }
        // By section 3.14.23, a tool that ran and found nothing writes an empty list.
        if self.results.is_none() && failures.is_empty() {
            failures.push("a run has no `results`, so the tool did not start".to_owned());
        }
        failures
    }

    fn rules_by_id(&self) -> HashMap<&str, &Value> {
        let extensions = list(&self.tool["extensions"]);
        let components = extensions.iter().chain([&self.tool["driver"]]);
        components
            .flat_map(|component| list(&component["rules"]))
            .filter_map(|rule| Some((rule["id"].as_str()?, rule)))
            .collect()
    }

    fn problem(&self, result: &Outcome, rules: &HashMap<&str, &Value>) -> Option<Problem> {
        if !result.is_open_failure() {
            return None;
        }
        let rule = self.rule(result, rules).unwrap_or(&Value::Null);
        let id = result.rule_id().or(rule["id"].as_str()).unwrap_or_default();

        // By section 3.27.10, the result's own level comes first, then its invocation's override,
        // and then its rule's default.
        let level = result
            .level
            .as_deref()
            .or_else(|| self.level_override(result, id))
            .or(rule["defaultConfiguration"]["level"].as_str());
        let severity = match level {
            Some("none") => return None,
            None | Some("warning" | "note") => Severity::Warning,
            Some(_) => Severity::Error,
        };

        let first_location = result.locations.iter().flatten().next();
        let location = first_location.map(|location| &location.physical_location);
        let path = location.and_then(|location| self.path(&location.artifact_location));
        let line = location.and_then(|location| location.region.start_line);
        let message = result.message.text(rule);
        let blocks = if id.is_empty() {
            // A syntax error may have no rule, and start its message with the error's name.
            Blocks::by_rule(message.split(':').next().unwrap_or_default())
        } else {
            Blocks::by_rule(id)
        };
        Some(Problem {
            severity,
            blocks,
            rule: id.to_owned(),
            message,
            path: path.unwrap_or_default(),
            line: line.unwrap_or(0),
        })
    }

    /// Finds a result's rule by its index, or else by its id.
    fn rule<'a>(&'a self, result: &Outcome, rules: &HashMap<&str, &'a Value>) -> Option<&'a Value> {
        let extension = at(
            &self.tool["extensions"],
            &result.rule["toolComponent"]["index"],
        );
        let component = extension.unwrap_or(&self.tool["driver"]);
        if let Some(rule) = at(&component["rules"], result.rule_index()) {
            return Some(rule);
        }
        let id = result.rule_id()?;
        if let Some(rule) = rules.get(id) {
            return Some(rule);
        }
        // By section 3.27.5, a result's id may have one more component than its rule's.
        let (parent_id, _) = id.rsplit_once('/')?;
        rules.get(parent_id).copied()
    }

    fn level_override(&self, result: &Outcome, id: &str) -> Option<&str> {
        let invocation = at(&self.invocations, &result.provenance["invocationIndex"]);
        let invocation = invocation.or_else(|| self.invocations.get(0))?;
        let index = result.rule_index();
        let is_for_rule = |entry: &&Value| {
            let descriptor = &entry["descriptor"];
            descriptor["id"] == id || (index.is_u64() && descriptor["index"] == *index)
        };
        let overrides = list(&invocation["ruleConfigurationOverrides"]);
        overrides.iter().find(is_for_rule)?["configuration"]["level"].as_str()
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

impl Outcome {
    /// Returns false for a result that is suppressed, is gone since an earlier run, or is not a
    /// failure at all.
    fn is_open_failure(&self) -> bool {
        let suppressions = list(&self.suppressions);
        let is_disputed = |suppression: &Value| {
            suppression["status"] == "rejected" || suppression["status"] == "underReview"
        };
        let is_suppressed = !suppressions.is_empty() && !suppressions.iter().any(is_disputed);
        let is_gone = self.baseline_state.as_deref() == Some("absent");
        let is_failure = self.kind.as_ref().is_none_or(|kind| kind == "fail");
        is_failure && !is_suppressed && !is_gone
    }

    fn rule_id(&self) -> Option<&str> {
        self.rule_id.as_deref().or(self.rule["id"].as_str())
    }

    fn rule_index(&self) -> &Value {
        if self.rule_index.is_u64() {
            &self.rule_index
        } else {
            &self.rule["index"]
        }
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
        let mut text = template.to_owned();
        for (index, argument) in self.arguments.iter().enumerate() {
            let placeholder = format!("{{{index}}}");
            text = text.replacen(&placeholder, argument, 1);
        }
        text
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Returns the item at `index`. SARIF writes -1 for "no item", which gives `None`.
fn at<'a>(items: &'a Value, index: &Value) -> Option<&'a Value> {
    items.get(usize::try_from(index.as_u64()?).ok()?)
}
