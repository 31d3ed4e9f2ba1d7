//! `JUnit` XML, in the dialects that runners write.
//!
//! The totals in a suite's attributes often disagree with its entries, so the entries are counted.

mod load_errors;

use std::{
    collections::HashMap,
    io::{BufRead, Read},
};

use goalpost_sdk::{Result, bail, text};
use quick_xml::events::{BytesStart, Event};

use self::load_errors::stands_for;
use super::{
    Format, Source,
    xml::{self, attribute, read_body, skip_to, value},
};
use crate::{
    results::{Outcome, Place, Results, Test},
    trace,
};

pub const FORMAT: Format = Format {
    name: "JUnit XML",
    opens,
    closes: |line| line.contains("</testsuite"),
    read,
    how: "Have the runner write JUnit XML into $GOALPOST_OUT, as `pytest \
          --junitxml=$GOALPOST_OUT/junit.xml` does, or name its report files in `reports`.",
};

const ROOT: &str = "<testsuite";

fn opens(line: &str) -> bool {
    let line = line.trim_start();
    (line.starts_with('<') && line.contains(ROOT)) || line.contains("?><testsuite")
}

fn read(source: &Source, results: &mut Results) {
    let mut input = source.content.utf8();
    // Output may hold several documents, with chatter around them that is not XML.
    while skip_to(ROOT, &mut input) {
        let mut document = Document {
            results,
            suites: Vec::new(),
            case: None,
            pytest: None,
        };
        if let Err(error) = document.read(ROOT.as_bytes().chain(&mut input)) {
            return source.incomplete(results, error);
        }
    }
}

struct Document<'a> {
    results: &'a mut Results,
    suites: Vec<Suite>,
    case: Option<Case>,
    /// In a report from pytest, where each name is among the results.
    pytest: Option<HashMap<String, usize>>,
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
    headline: String,
    is_todo: bool,
}

impl Document<'_> {
    fn read(&mut self, input: impl BufRead) -> Result<()> {
        let mut reader = xml::reader(input);
        let mut buffer = Vec::new();
        loop {
            buffer.clear();
            let (element, is_empty) = match reader.read_event_into(&mut buffer)? {
                Event::Start(element) => (element, false),
                Event::Empty(element) => (element, true),
                Event::End(element) => {
                    self.close(element.local_name().as_ref());
                    if self.suites.is_empty() {
                        return Ok(());
                    }
                    continue;
                }
                Event::Eof => bail!("it is cut off"),
                _ => continue,
            };
            let name = element.local_name();
            match name.as_ref() {
                "testsuites" | "testsuite" => self.open_suite(&element),
                "testcase" => self.open_case(&element),
                "failure" | "error" => {
                    let body = if is_empty {
                        String::new()
                    } else {
                        read_body(&mut reader)?
                    };
                    self.fail(attribute(&element, "message"), &body);
                }
                "skipped" => self.skip(&element),
                // Surefire's record of an attempt that failed before one passed.
                "flakyFailure" | "flakyError" => self.note_failure(),
                _ => {}
            }
            if is_empty {
                self.close(name.as_ref());
            }
            if self.suites.is_empty() {
                return Ok(());
            }
        }
    }

    fn open_suite(&mut self, element: &BytesStart) {
        let name = attribute(element, "name");
        if matches!(name.as_str(), "pytest" | "pytest tests") {
            self.pytest = Some(HashMap::new());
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

    fn open_case(&mut self, element: &BytesStart) {
        // Some runners nest a test's steps or subtests in it.
        self.close_case();
        let mut case = Case::default();
        let mut line = None;
        for attribute in element.attributes().with_checks(false).flatten() {
            match (attribute.key.as_ref(), attribute.value.as_ref()) {
                ("name", _) => case.test.name = value(&attribute),
                ("classname", _) => case.class = value(&attribute),
                ("file", _) => {
                    case.test.place = Some(Place {
                        path: value(&attribute),
                        line: None,
                    });
                }
                ("line", number) => line = number.parse().ok(),
                // GoogleTest and CTest may say it in an attribute alone.
                ("status" | "result", "notrun" | "disabled" | "skipped" | "suppressed") => {
                    case.test.outcome = Outcome::Skipped;
                }
                ("status" | "result", "fail" | "failed" | "error") => {
                    case.test.outcome = Outcome::Failed;
                    self.note_failure();
                }
                _ => {}
            }
        }
        if let Some(place) = &mut case.test.place {
            place.line = line;
        }
        self.case = Some(case);
    }

    fn note_failure(&mut self) {
        for suite in &mut self.suites {
            suite.shows_failures = true;
        }
    }

    fn fail(&mut self, headline: String, body: &str) {
        self.note_failure();
        let (message, place) = explanation(&headline, body);
        let Some(case) = &mut self.case else {
            let name = self
                .suites
                .last()
                .map(|suite| suite.name.clone())
                .unwrap_or_default();
            return self.results.outside_error(&Test {
                name,
                message,
                ..Test::default()
            });
        };
        if case.test.outcome != Outcome::Failed || case.test.message.is_empty() {
            case.test.outcome = Outcome::Failed;
            case.test.message = message;
            case.headline = headline;
            case.test.place = case
                .test
                .place
                .take()
                .filter(|known| known.line.is_some() || place.is_none())
                .or(place);
        }
    }

    fn skip(&mut self, element: &BytesStart) {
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
            self.results.outside_error(&Test {
                name: suite.name,
                message,
                ..Test::default()
            });
        }
    }

    fn close_case(&mut self) {
        let Some(case) = self.case.take() else { return };
        let suite = self.suites.last().map_or("", |suite| &suite.name);
        let has_failed = case.test.outcome == Outcome::Failed;
        let module = has_failed
            .then(|| stands_for(suite, &case.class, &case.test.name, &case.headline))
            .flatten();
        let test = case.into_test(suite);
        match module {
            Some(name) if name.is_empty() => return self.results.outside_error(&test),
            Some(name) => {
                return self.results.load_error(Test {
                    name,
                    leaf_start: 0,
                    ..test
                });
            }
            None => {}
        }
        // pytest's names are unique, and it writes an entry for each rerun and failed teardown.
        let tests = &mut self.results.tests;
        let index = self
            .pytest
            .as_mut()
            .map(|seen| *seen.entry(test.name.clone()).or_insert(tests.len()));
        match index.and_then(|index| tests.get_mut(index)) {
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
        // Node runs a test that is marked todo, and does not hold its failure against it.
        if is_todo {
            test.outcome = Outcome::Skipped;
        }
        test
    }
}

/// Most runners start the body with the message. Python's tracebacks end with it.
fn explanation(headline: &str, body: &str) -> (String, Option<Place>) {
    if let Some(explanation) = trace::python(body) {
        return explanation;
    }
    let headline = text::plain(headline);
    let gist = headline.lines().next().unwrap_or_default();
    let repeats_it = body
        .trim_start()
        .lines()
        .next()
        .is_some_and(|first| first.contains(gist));
    if repeats_it {
        trace::stack(body, "")
    } else {
        trace::stack(&[&headline, body].join("\n"), "")
    }
}
