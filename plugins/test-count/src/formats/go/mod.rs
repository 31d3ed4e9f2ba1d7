//! Reads the output of `go test -json`, which has one event on each line, with the packages
//! interleaved.

mod build;
mod log;

use std::collections::{BTreeMap, HashMap};

use goalpost_sdk::Blob;
use serde::Deserialize;

use self::{
    build::Build,
    log::{Log, is_panic},
};
use super::{Format, OnStderr, Source};
use crate::results::{Kind, Outcome, Results, RunError, Test};

pub const FORMAT: Format = Format {
    name: "go test -json",
    is_start: is_event,
    is_end: is_event,
    read,
    advice: "For Go, add `-json`: `go test -json ./...`.",
    extension: None,
    on_stderr: OnStderr::Ignore,
};

fn is_event(line: &str) -> bool {
    line.starts_with('{') && line.contains("\"Action\":") && Event::parse(line).is_some()
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
}

impl Event {
    fn parse(line: &str) -> Option<Self> {
        const ACTIONS: [&str; 11] = [
            "start",
            "run",
            "pause",
            "cont",
            "pass",
            "bench",
            "fail",
            "output",
            "skip",
            "attr",
            "artifacts",
        ];
        let event: Self = serde_json::from_str(line).ok()?;
        (ACTIONS.contains(&&*event.action) || event.action.starts_with("build-")).then_some(event)
    }
}

#[derive(Default)]
struct Package {
    runs: Vec<Run>,
    indexes: HashMap<String, usize>,
    /// The outcome is `None` until the package's last event.
    outcome: Option<Outcome>,
    log: Log,
    build_failed: bool,
    /// Whether the test binary got as far as its closing `PASS` or `FAIL`.
    has_verdict: bool,
    panic: Option<String>,
}

#[derive(Default)]
struct Run {
    name: String,
    outcome: Option<Outcome>,
    is_running: bool,
    kind: Kind,
    log: Log,
}

fn read(source: &Source, results: &mut Results) {
    let mut packages = BTreeMap::<String, Package>::new();
    let mut build = Build::default();
    let mut is_cut_off = false;
    for line in source.content.lines().filter(|line| !line.is_empty()) {
        if let Some(event) = Event::parse(&line) {
            if event.action.starts_with("build-") {
                event.output.lines().for_each(|line| build.read(line));
            } else {
                let package = packages.entry(event.package.clone()).or_default();
                package.read(&event);
            }
            continue;
        }
        is_cut_off |= is_truncated_event(&line);
        match failed_build(&line) {
            Some(name) => packages.entry(name.to_owned()).or_default().build_failed = true,
            None => build.read(&line),
        }
    }
    for line in source.stderr.into_iter().flat_map(Blob::lines) {
        build.read(&line);
    }

    let has_failed_build = packages.values().any(|package| package.build_failed);
    if has_failed_build {
        results.run_errors.extend(
            build
                .errors
                .into_iter()
                .map(|error| (RunError::Build, error)),
        );
    }
    build.tested.sort_unstable();
    for (name, package) in &packages {
        if package.build_failed {
            results.add_error(RunError::Build, format!("{name} did not build"));
            if build.tested.binary_search(name).is_ok() {
                results
                    .load_failures
                    .push(Test::new("", name, Outcome::Failed));
            }
        } else {
            is_cut_off |= package.outcome.is_none();
            package.finish(name, results);
        }
    }
    if is_cut_off || packages.is_empty() {
        source.report_incomplete(results, "it is cut off");
    }
}

fn is_truncated_event(line: &str) -> bool {
    const STARTS: [&str; 2] = ["{\"Time\":\"", "{\"Action\":\""];
    let is_event_start = STARTS
        .iter()
        .any(|start| start.starts_with(line) || line.starts_with(start));
    is_event_start && !line.ends_with('}')
}

/// Returns the package in `FAIL\tPACKAGE [build failed]`.
fn failed_build(line: &str) -> Option<&str> {
    let rest = line.trim_end().strip_prefix("FAIL\t")?;
    rest.strip_suffix(" [build failed]")
        .or_else(|| rest.strip_suffix(" [setup failed]"))
}

impl Package {
    fn read(&mut self, event: &Event) {
        let outcome = match event.action.as_str() {
            "pass" => Some(Outcome::Passed),
            "skip" => Some(Outcome::Skipped),
            "fail" => Some(Outcome::Failed),
            _ => None,
        };
        if self.panic.is_none() && is_panic(&event.output) {
            self.panic = Some(event.output.trim_end().to_owned());
        }
        if event.test.is_empty() {
            self.outcome = outcome.or(self.outcome);
            self.build_failed |= failed_build(&event.output).is_some();
            self.has_verdict |= matches!(event.output.trim_end(), "PASS" | "FAIL");
            return self.log.read(&event.output);
        }
        // A benchmark has no result unless it fails.
        if event.test.starts_with("Benchmark") && outcome != Some(Outcome::Failed) {
            return;
        }
        if !self.indexes.contains_key(&event.test) {
            // A pass counts only for a test that was seen to start.
            if event.action != "run" && outcome != Some(Outcome::Failed) {
                return;
            }
            let parent = event
                .test
                .rmatch_indices('/')
                .take(16)
                .find_map(|(end, _)| self.indexes.get(&event.test[..end]));
            if let Some(&parent) = parent {
                self.runs[parent].kind = Kind::Parent;
            }
            self.indexes.insert(event.test.clone(), self.runs.len());
            self.runs.push(Run {
                name: event.test.clone(),
                ..Run::default()
            });
        }
        let run = &mut self.runs[self.indexes[&event.test]];
        run.is_running = outcome.is_none() && (run.is_running || event.action == "run");
        // With `-count` a test runs several times, and the worst outcome is kept.
        run.outcome = run.outcome.max(outcome);
        run.log.read(&event.output);
        if run.outcome == Some(Outcome::Passed) && outcome.is_some() {
            run.log = Log::default();
        }
    }

    fn finish(&self, name: &str, results: &mut Results) {
        let mut has_failure = false;
        for run in &self.runs {
            let outcome = match run.outcome {
                Some(outcome) if !run.is_running => outcome,
                _ => Outcome::Failed,
            };
            has_failure |= outcome == Outcome::Failed;
            let mut test = Test {
                suite: name.to_owned(),
                kind: run.kind,
                ..Test::new(name, &run.name, outcome)
            };
            if outcome != Outcome::Passed {
                test = test.with_explanation(run.log.explanation());
            }
            results.tests.push(test);
        }
        let has_failed = self.outcome == Some(Outcome::Failed);
        let unfinished = self.runs.iter().rfind(|run| run.is_running);
        if has_failed && self.runs.is_empty() {
            results.add_load_error(
                Test::new("", name, Outcome::Failed).with_explanation(self.log.explanation()),
            );
        } else if has_failed
            && !self.has_verdict
            && let Some(panic) = &self.panic
        {
            results.add_error(
                RunError::Incomplete,
                format!("{name} crashed, so its later tests did not run: {panic}"),
            );
        } else if self.outcome.is_some()
            && let Some(run) = unfinished
        {
            results.add_error(
                RunError::Incomplete,
                format!("{name} exited during {}", run.name),
            );
        } else if has_failed && !has_failure {
            results.add_error_outside_tests(
                &Test::new("", name, Outcome::Failed).with_explanation(self.log.explanation()),
            );
        }
    }
}
