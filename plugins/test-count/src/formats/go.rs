//! `go test -json`: one event a line, with the packages interleaved.

use std::collections::{BTreeMap, HashMap, VecDeque};

use goalpost_sdk::{Blob, Finding};
use serde::Deserialize;

use super::{Format, Source};
use crate::results::{Fault, Kind, Outcome, Place, Results, Test};

pub const FORMAT: Format = Format {
    name: "go test -json",
    opens: is_event,
    closes: is_event,
    read,
    how: "For Go, add `-json`: `go test -json ./...`.",
};

const MESSAGE_LINES: usize = 12;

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
        const ACTIONS: [&str; 9] = [
            "start", "run", "pause", "cont", "pass", "bench", "fail", "output", "skip",
        ];
        let event: Self = serde_json::from_str(line).ok()?;
        (ACTIONS.contains(&&*event.action) || event.action.starts_with("build-")).then_some(event)
    }
}

#[derive(Default)]
struct Package {
    runs: Vec<Run>,
    indexes: HashMap<String, usize>,
    /// `None` until its last event.
    outcome: Option<Outcome>,
    log: Log,
    is_unbuilt: bool,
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

/// The last lines of output, or the first ones of a panic.
#[derive(Default)]
struct Log {
    lines: VecDeque<String>,
    has_panicked: bool,
}

/// What the compiler said, in events or, before Go 1.24, as text.
#[derive(Default)]
struct Build {
    package: String,
    errors: Vec<Finding>,
    /// The packages that are known to have tests. One that does not build may have none.
    tested: Vec<String>,
}

fn read(source: &Source, results: &mut Results) {
    let mut packages = BTreeMap::<String, Package>::new();
    let mut build = Build::default();
    let mut ends_midway = false;
    for line in source.content.lines().filter(|line| !line.is_empty()) {
        let event = Event::parse(&line);
        ends_midway |= event.is_none()
            && ["{\"Time\":\"", "{\"Action\":\""]
                .iter()
                .any(|start| start.starts_with(&line) || line.starts_with(start))
            && !line.ends_with('}');
        match event {
            Some(event) if event.action.starts_with("build-") => {
                event.output.lines().for_each(|line| build.read(line))
            }
            Some(event) => packages
                .entry(event.package.clone())
                .or_default()
                .read(&event),
            None => match unbuilt(&line) {
                Some(name) => packages.entry(name.to_owned()).or_default().is_unbuilt = true,
                None => build.read(&line),
            },
        }
    }
    source
        .stderr
        .into_iter()
        .flat_map(Blob::lines)
        .for_each(|line| build.read(&line));

    let has_unbuilt = packages.values().any(|package| package.is_unbuilt);
    if has_unbuilt {
        results
            .faults
            .extend(build.errors.into_iter().map(|error| (Fault::Build, error)));
    }
    build.tested.sort_unstable();
    for (name, package) in &packages {
        if package.is_unbuilt {
            results.fault(Fault::Build, format!("{name} did not build"));
            if build.tested.binary_search(name).is_ok() {
                results.unloaded.push(Test::new("", name, Outcome::Failed));
            }
        } else {
            ends_midway |= package.outcome.is_none();
            package.finish(name, results);
        }
    }
    if ends_midway || packages.is_empty() {
        source.incomplete(results, "it is cut off");
    }
}

/// The package in `FAIL\tPACKAGE [build failed]`.
fn unbuilt(line: &str) -> Option<&str> {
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
            self.is_unbuilt |= unbuilt(&event.output).is_some();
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
        // Under `-count` a test runs several times, and the worst decides.
        run.outcome = run.outcome.max(outcome);
        run.log.read(&event.output);
        if run.outcome == Some(Outcome::Passed) && outcome.is_some() {
            run.log = Log::default();
        }
    }

    fn finish(&self, name: &str, results: &mut Results) {
        let mut has_failure = false;
        for run in &self.runs {
            let outcome = run
                .outcome
                .filter(|_| !run.is_running)
                .unwrap_or(Outcome::Failed);
            has_failure |= outcome == Outcome::Failed;
            let mut test = Test {
                suite: name.to_owned(),
                kind: run.kind,
                ..Test::new(name, &run.name, outcome)
            };
            if outcome != Outcome::Passed {
                test = test.explained(run.log.explanation());
            }
            results.tests.push(test);
        }
        let has_failed = self.outcome == Some(Outcome::Failed);
        let unfinished = self
            .runs
            .iter()
            .rfind(|run| run.is_running)
            .filter(|_| self.outcome.is_some());
        if has_failed && self.runs.is_empty() {
            results
                .load_error(Test::new("", name, Outcome::Failed).explained(self.log.explanation()));
        } else if let Some(panic) = self
            .panic
            .as_ref()
            .filter(|_| has_failed && !self.has_verdict)
        {
            results.fault(
                Fault::Incomplete,
                format!("{name} crashed, so its later tests did not run: {panic}"),
            );
        } else if let Some(run) = unfinished {
            results.fault(
                Fault::Incomplete,
                format!("{name} exited during {}", run.name),
            );
        } else if has_failed && !has_failure {
            results.outside_error(
                &Test::new("", name, Outcome::Failed).explained(self.log.explanation()),
            );
        }
    }
}

fn is_panic(line: &str) -> bool {
    line.starts_with("panic: ") || line.starts_with("fatal error: ")
}

impl Log {
    fn read(&mut self, line: &str) {
        let line = line.trim();
        let is_frame = ["=== ", "--- FAIL", "--- PASS", "--- SKIP", "FAIL\t"]
            .iter()
            .any(|start| line.starts_with(start));
        if line.is_empty() || is_frame {
            return;
        }
        if self.has_panicked {
            // Of a panic's stack, only the project's own files say anything.
            let is_own = line.contains(".go:")
                && !line.contains("/src/testing/")
                && !line.contains("/src/runtime/");
            if !is_own || self.lines.len() >= MESSAGE_LINES {
                return;
            }
        } else if is_panic(line) {
            self.has_panicked = true;
            self.lines.clear();
        } else if self.lines.len() >= MESSAGE_LINES {
            self.lines.pop_front();
        }
        self.lines
            .push_back(line.split(" +0x").next().unwrap_or(line).to_owned());
    }

    fn explanation(&self) -> (String, Option<Place>) {
        let mut place = None;
        let mut lines = Vec::new();
        for line in &self.lines {
            if place.is_none() && line.contains(".go:") {
                place = Place::parse(line);
                if place.is_some() {
                    lines.extend(line.split_once(": ").map(|(_, message)| message));
                    continue;
                }
            }
            lines.push(line);
        }
        (lines.join("\n"), place)
    }
}

impl Build {
    fn read(&mut self, line: &str) {
        if let Some(heading) = line.strip_prefix("# ") {
            let (package, variant) = heading.split_once(' ').unwrap_or((heading, ""));
            package.clone_into(&mut self.package);
            self.tested.extend(
                variant
                    .strip_prefix('[')
                    .and_then(|name| name.strip_suffix(".test]"))
                    .map(str::to_owned),
            );
        } else if let Some(place) = Place::parse(line).filter(|_| line.contains(".go:")) {
            if place.path.ends_with("_test.go") {
                self.tested.push(self.package.clone());
            }
            self.errors.push(place.mark(Finding::new(
                line.split_once(": ").map_or(line, |(_, message)| message),
            )));
        } else if let Some(error) = self.errors.last_mut().filter(|_| line.starts_with('\t')) {
            error.message.extend(["\n", line]);
        } else if !self.package.is_empty() && !line.starts_with("FAIL") {
            self.errors.push(Finding::new(line));
        }
    }
}
