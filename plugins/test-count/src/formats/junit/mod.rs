//! Reads `JUnit` XML, in the dialects that runners write.
//!
//! The totals in a suite's attributes often disagree with its entries, so the entries are counted.

mod load_errors;

use std::{collections::HashMap, io::BufRead};

use goalpost_sdk::{
    Result, text,
    xml::{self, Element, Reader, Token},
};

use self::load_errors::EntryKind;
use super::{Format, OnStderr, Source, outside_error};
use crate::{
    results::{Outcome, Results, RunError, SourceLocation, Test},
    stack_trace,
};

pub const FORMAT: Format = Format {
    name: "JUnit XML",
    is_start,
    is_end: |line| line.contains("</testsuite"),
    read,
    advice: "Have the runner write JUnit XML into $GOALPOST_OUT, as `pytest \
             --junitxml=$GOALPOST_OUT/junit.xml` does, or name its report files in `reports`.",
    extension: None,
    on_stderr: OnStderr::Ignore,
};

const ROOT: &str = "<testsuite";

fn is_start(line: &str) -> bool {
    let line = line.trim_start();
    (line.starts_with('<') && line.contains(ROOT)) || line.contains("?><testsuite")
}

fn read(source: &Source, results: &mut Results) {
    let outcome = xml::for_each_document(source.content, ROOT, |reader| {
        let mut document = Document {
            results,
            suites: Vec::new(),
            case: None,
            pytest_indexes: None,
        };
        document.read(reader)
    });
    if let Err(error) = outcome {
        source.report_incomplete(results, error);
    }
}

struct Document<'a> {
    results: &'a mut Results,
    suites: Vec<Suite>,
    case: Option<Case>,
    /// The index in the results of each test's name. It is `None` unless pytest wrote the report.
    pytest_indexes: Option<HashMap<String, usize>>,
}

struct Suite {
    name: String,
    claims_failures: bool,
    shows_failures: bool,
}

#[derive(Default)]
struct Case {
    class: String,
    test: Test,
    /// The `message` attribute of its failure, which is how some runners mark a load error.
    failure_message: String,
    is_todo: bool,
}

impl Document<'_> {
    /// Reads until the outermost suite ends.
    fn read(&mut self, reader: &mut Reader<impl BufRead>) -> Result<()> {
        loop {
            match reader.next_token()? {
                Token::Start(element) if is_failure(&element) => {
                    let message = attribute(&element, "message");
                    let body = reader.read_text()?;
                    self.fail(message, &body);
                }
                Token::Empty(element) if is_failure(&element) => {
                    self.fail(attribute(&element, "message"), "");
                }
                Token::Start(element) => self.open(&element),
                Token::Empty(element) => {
                    self.open(&element);
                    self.close(element.name());
                }
                Token::End(tag) => self.close(tag.name()),
                Token::Other => continue,
            }
            if self.suites.is_empty() {
                return Ok(());
            }
        }
    }

    fn open(&mut self, element: &Element) {
        match element.name() {
            "testsuites" | "testsuite" => self.open_suite(element),
            "testcase" => self.open_case(element),
            "skipped" => self.skip(element),
            // Surefire records a failed attempt of a test that later passed, and counts it in the
            // totals.
            "flakyFailure" | "flakyError" => self.note_failure(),
            _ => {}
        }
    }

    fn open_suite(&mut self, element: &Element) {
        let name = attribute(element, "name");
        if matches!(name.as_str(), "pytest" | "pytest tests") {
            self.pytest_indexes = Some(HashMap::new());
        }
        let is_positive = |key| {
            attribute(element, key)
                .parse::<u64>()
                .is_ok_and(|count| count > 0)
        };
        let claims_failures = is_positive("failures") || is_positive("errors");
        self.suites.push(Suite {
            name,
            claims_failures,
            shows_failures: false,
        });
    }

    fn open_case(&mut self, element: &Element) {
        // Some runners nest a test's steps or subtests inside it, so the previous case may still be
        // open.
        self.close_case();
        let mut case = Case::default();
        let mut line = None;
        element.for_each_attribute(|name, value| match (name, value.raw()) {
            ("name", _) => case.test.name = value.decoded(),
            ("classname", _) => case.class = value.decoded(),
            ("file", _) => {
                case.test.location = Some(SourceLocation {
                    path: value.decoded(),
                    line: None,
                });
            }
            ("line", digits) => line = digits.parse().ok(),
            // GoogleTest and CTest may give the outcome in an attribute, with no child element.
            ("status" | "result", "notrun" | "disabled" | "skipped" | "suppressed") => {
                case.test.outcome = Outcome::Skipped;
            }
            ("status" | "result", "fail" | "failed" | "error") => {
                case.test.outcome = Outcome::Failed;
                self.note_failure();
            }
            _ => {}
        });
        if let Some(location) = &mut case.test.location {
            location.line = line;
        }
        self.case = Some(case);
    }

    fn note_failure(&mut self) {
        for suite in &mut self.suites {
            suite.shows_failures = true;
        }
    }

    fn fail(&mut self, failure_message: String, body: &str) {
        self.note_failure();
        let (message, location) = explanation(&failure_message, body);
        let Some(case) = &mut self.case else {
            let name = self
                .suites
                .last()
                .map(|suite| suite.name.clone())
                .unwrap_or_default();
            return self.results.add_error_outside_tests(&Test {
                name,
                message,
                ..Test::default()
            });
        };
        if case.test.outcome != Outcome::Failed || case.test.message.is_empty() {
            case.test.outcome = Outcome::Failed;
            case.test.message = message;
            case.failure_message = failure_message;
            let has_line = case
                .test
                .location
                .as_ref()
                .is_some_and(|known| known.line.is_some());
            if !has_line && location.is_some() {
                case.test.location = location;
            }
        }
    }

    fn skip(&mut self, element: &Element) {
        let Some(case) = &mut self.case else { return };
        case.is_todo = attribute(element, "type") == "todo";
        if case.test.outcome != Outcome::Failed {
            case.test.outcome = Outcome::Skipped;
            case.test.message = attribute(element, "message");
        }
    }

    fn close(&mut self, element: &str) {
        match element {
            "testcase" => self.close_case(),
            "testsuites" | "testsuite" => self.close_suite(),
            _ => {}
        }
    }

    fn close_suite(&mut self) {
        if let Some(suite) = self.suites.pop()
            && suite.claims_failures
            && !suite.shows_failures
        {
            self.note_failure();
            let message = "its totals have failures that no test case shows".to_owned();
            self.results.add_error_outside_tests(&Test {
                name: suite.name,
                message,
                ..Test::default()
            });
        }
    }

    fn close_case(&mut self) {
        let Some(case) = self.case.take() else { return };
        let suite = self.suites.last().map_or("", |suite| &suite.name);
        if suite == "vitest unhandled errors" {
            // The name has the error. The body also names whichever test ran last, which varies.
            let error = outside_error("Vitest", &case.test.name);
            return self.results.add_error_outside_tests(&error);
        }
        if self.pytest_indexes.is_some() && case.test.name.is_empty() && case.class.is_empty() {
            // pytest leaves an entry with no name for the test in which it was interrupted.
            let message = "pytest was interrupted in a test, as by `pytest.exit`";
            return self.results.add_error(RunError::Incomplete, message);
        }
        let is_teardown = case.failure_message.starts_with("failed on teardown");
        let kind = match case.test.outcome {
            Outcome::Failed => {
                load_errors::classify(suite, &case.class, &case.test.name, &case.failure_message)
            }
            Outcome::Passed | Outcome::Skipped => EntryKind::Test,
        };
        let test = Test {
            failed_to_set_up: case.failure_message.starts_with("failed on setup"),
            ..case.into_test(suite)
        };
        match kind {
            // A fixture that many tests share is torn down after the last of them. If that test has
            // failed already, merging the two entries would hide the error.
            EntryKind::Test if is_teardown && self.has_failed(&test.name) => {
                let error = outside_error("a teardown", test.message.lines().next().unwrap_or(""));
                self.results.add_error_outside_tests(&error);
            }
            EntryKind::Test => self.add_test(test),
            EntryKind::LoadError(name) => self.results.add_load_error(Test {
                name,
                leaf_start: 0,
                ..test
            }),
            EntryKind::OtherError => self.results.add_error_outside_tests(&test),
        }
    }

    /// Returns whether pytest has already written a failed entry of this name.
    fn has_failed(&self, name: &str) -> bool {
        let index = self.pytest_indexes.as_ref().and_then(|all| all.get(name));
        index.is_some_and(|&index| self.results.tests[index].outcome == Outcome::Failed)
    }

    fn add_test(&mut self, test: Test) {
        let tests = &mut self.results.tests;
        let Some(indexes) = &mut self.pytest_indexes else {
            return tests.push(test);
        };
        // pytest writes another entry for each rerun and each failed teardown. Its names are
        // unique, so entries with one name are merged, and the worst outcome is kept.
        let index = *indexes.entry(test.name.clone()).or_insert(tests.len());
        match tests.get_mut(index) {
            Some(earlier) if test.outcome > earlier.outcome => *earlier = test,
            Some(_) => {}
            None => tests.push(test),
        }
    }
}

impl Case {
    fn into_test(self, suite: &str) -> Test {
        let Self {
            class,
            mut test,
            is_todo,
            ..
        } = self;
        suite.clone_into(&mut test.suite);
        if !class.is_empty() && class != test.name {
            test.leaf_start = class.len() + "::".len();
            test.name = [&class, "::", &test.name].concat();
        }
        // Node runs a test that is marked todo, but its failure does not fail the run.
        if is_todo {
            test.outcome = Outcome::Skipped;
        }
        test
    }
}

fn is_failure(element: &Element) -> bool {
    matches!(element.name(), "failure" | "error")
}

fn attribute(element: &Element, name: &str) -> String {
    element.attribute(name).unwrap_or_default()
}

/// Combines a failure's `message` attribute with its body, without repeating the message. Most
/// runners start the body with it, and Python's tracebacks end with it.
fn explanation(failure_message: &str, body: &str) -> (String, Option<SourceLocation>) {
    if let Some(explanation) = stack_trace::parse_python(body) {
        return explanation;
    }
    let failure_message = text::plain(failure_message);
    let first_line = failure_message.lines().next().unwrap_or_default();
    let body_start = body.trim_start().lines().next();
    if body_start.is_some_and(|start| start.contains(first_line)) {
        stack_trace::parse(body, "")
    } else {
        stack_trace::parse(&[&failure_message, body].join("\n"), "")
    }
}
