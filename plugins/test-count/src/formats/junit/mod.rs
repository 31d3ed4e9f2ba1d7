//! `JUnit` XML, in the dialects that runners write.
//!
//! The totals in a suite's attributes often disagree with its entries, so the entries are counted.

mod load_errors;

use std::{
    collections::HashMap,
    io::{BufRead, Read},
};

use goalpost_sdk::{Result, bail, text};
use quick_xml::{
    Reader, XmlVersion,
    escape::unescape,
    events::{BytesStart, Event, attributes::Attribute},
};

use self::load_errors::stands_for_no_test;
use super::{Format, Source};
use crate::results::{Fault, Outcome, Place, Results, Test};

pub const FORMAT: Format = Format {
    opens,
    read,
    how: "Have the runner write JUnit XML into $GOALPOST_OUT, as `pytest \
          --junitxml=$GOALPOST_OUT/junit.xml` does, or name its report files in `reports`.",
};

const ROOT: &str = "<testsuite";
/// How much of the end of a traceback follows a short message.
const TRACE_LINES: usize = 8;

fn opens(line: &str) -> bool {
    let line = line.trim_start();
    (line.starts_with('<') && line.contains(ROOT)) || line.contains("?><testsuite")
}

fn read(source: &Source, results: &mut Results) {
    let mut input = source.content.utf8();
    // Output may hold several documents, with chatter around them that is not XML.
    while skip_to_root(&mut input) {
        let mut document = Document { results, suites: Vec::new(), case: None, pytest: None };
        if let Err(error) = document.read(ROOT.as_bytes().chain(&mut input)) {
            let message = format!("{} is not whole JUnit XML: {error}. {}", source.label, FORMAT.how);
            return results.fault(Fault::Incomplete, message);
        }
    }
}

/// Consumes up to and including the next [`ROOT`].
fn skip_to_root(input: &mut impl BufRead) -> bool {
    let mut matched = 0;
    input.bytes().map_while(Result::ok).any(|byte| {
        matched = if byte == ROOT.as_bytes()[matched] { matched + 1 } else { usize::from(byte == b'<') };
        matched == ROOT.len()
    })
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
        let mut reader = Reader::from_reader(input);
        reader.config_mut().allow_dangling_amp = true;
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
                    let body = if is_empty { String::new() } else { read_body(&mut reader)? };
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
        let is_positive = |key| attribute(element, key).parse::<u64>().is_ok_and(|count| count > 0);
        let claims_failures = is_positive("failures") || is_positive("errors");
        self.suites.push(Suite { name, claims_failures, shows_failures: false });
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
                    case.test.place = Some(Place { path: value(&attribute), line: None });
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
        let message = explanation(&headline, body);
        let Some(case) = &mut self.case else {
            let name = self.suites.last().map(|suite| suite.name.clone()).unwrap_or_default();
            return self.results.load_error(Test { name, message, ..Test::default() });
        };
        if case.test.outcome != Outcome::Failed || case.test.message.is_empty() {
            case.test.outcome = Outcome::Failed;
            case.test.message = message;
            case.headline = headline;
            if case.test.place.is_none() {
                let mut places = body.lines().filter_map(Place::parse);
                case.test.place = places.find(|place| !place.path.starts_with(['/', '.']));
            }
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
            self.results.load_error(Test { name: suite.name, message, ..Test::default() });
        }
    }

    fn close_case(&mut self) {
        let Some(case) = self.case.take() else { return };
        let suite = self.suites.last().map_or("", |suite| &suite.name);
        let is_load_error = case.test.outcome == Outcome::Failed
            && stands_for_no_test(suite, &case.class, &case.test.name, &case.headline);
        let test = case.into_test(suite);
        if is_load_error {
            return self.results.load_error(test);
        }
        // pytest's names are unique, and it writes an entry for each rerun and failed teardown.
        let tests = &mut self.results.tests;
        let index = self.pytest.as_mut().map(|seen| *seen.entry(test.name.clone()).or_insert(tests.len()));
        match index.and_then(|index| tests.get_mut(index)) {
            Some(earlier) if test.outcome > earlier.outcome => *earlier = test,
            Some(_) => {}
            None => tests.push(test),
        }
    }
}

impl Case {
    fn into_test(self, suite: &str) -> Test {
        let Self { class, mut test, is_todo, .. } = self;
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

fn attribute(element: &BytesStart, key: &str) -> String {
    let found = element.try_get_attribute(key).ok().flatten();
    found.as_ref().map(value).unwrap_or_default()
}

/// Runners write references that XML forbids, and those are kept as written.
fn value(attribute: &Attribute) -> String {
    let value = attribute.normalized_value(XmlVersion::Implicit1_0);
    value.unwrap_or_else(|_| attribute.value.clone()).into_owned()
}

/// The text up to the end of the element that was just opened.
fn read_body(reader: &mut Reader<impl BufRead>) -> Result<String> {
    let (mut body, mut buffer, mut depth) = (String::new(), Vec::new(), 1);
    while depth > 0 {
        buffer.clear();
        match reader.read_event_into(&mut buffer)? {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            Event::Text(text) => body.push_str(&text.xml10_content()),
            Event::CData(text) => body.push_str(&text.xml10_content()),
            Event::GeneralRef(name) => {
                let written = format!("&{};", &*name);
                body.push_str(unescape(&written).as_deref().unwrap_or(&written));
            }
            Event::Eof => bail!("it is cut off"),
            _ => {}
        }
    }
    Ok(text::plain(&body).into_owned())
}

/// Most runners start the body with the message. Python's tracebacks end with it.
fn explanation(headline: &str, body: &str) -> String {
    let headline = text::plain(headline);
    let lines: Vec<_> = body.lines().filter(|line| !line.trim().is_empty()).collect();
    let gist = headline.lines().next().unwrap_or_default();
    if lines.first().is_some_and(|first| first.contains(gist)) {
        return lines.join("\n");
    }
    let mut message = vec![headline.as_ref()];
    message.extend(&lines[lines.len().saturating_sub(TRACE_LINES)..]);
    message.join("\n")
}
