//! Reads the output of `pytest -v`.
//!
//! A test can print anything, so results are read only before the first section of details, and
//! they must agree with the totals.

use std::{
    collections::{HashMap, HashSet, VecDeque},
    mem,
};

use super::{Format, OnStderr, Source, TOTALS_DISAGREE, outside_error, parse_count};
use crate::{
    results::{Outcome, Results, RunError, SourceLocation, Test},
    stack_trace,
};

pub const FORMAT: Format = Format {
    name: "pytest -v",
    is_start,
    is_end: |line| totals(line).is_some(),
    read,
    advice: "For pytest, add `--junitxml=$GOALPOST_OUT/junit.xml`.",
    extension: None,
    on_stderr: OnStderr::Ignore,
};

/// Each row has a status, the word for it in the totals, and the outcome that it gives its test.
const STATUSES: [(&str, &str, Option<Outcome>); 11] = [
    ("PASSED", "passed", Some(Outcome::Passed)),
    ("XPASS", "xpassed", Some(Outcome::Passed)),
    ("FAILED", "failed", Some(Outcome::Failed)),
    ("ERROR", "error", Some(Outcome::Failed)),
    ("SKIPPED", "skipped", Some(Outcome::Skipped)),
    ("XFAIL", "xfailed", Some(Outcome::Skipped)),
    ("SUBFAILED", "failed", Some(Outcome::Failed)),
    ("SUBPASSED", "", None),
    ("SUBSKIPPED", "", None),
    ("SUBXFAIL", "", None),
    ("RERUN", "", None),
];

type Status = (&'static str, &'static str, Option<Outcome>);

fn is_start(line: &str) -> bool {
    heading(line, '=') == Some("test session starts")
}

/// Returns the title of a heading such as `=== title ===`, where `mark` is the character around it.
fn heading(line: &str, mark: char) -> Option<&str> {
    let inner = line
        .trim_end()
        .strip_prefix(mark)?
        .strip_suffix(mark)?
        .trim_matches(mark);
    inner
        .strip_prefix(' ')?
        .strip_suffix(' ')
        .filter(|title| !title.starts_with("_ "))
}

/// Parses `= 1 failed, 2 passed in 0.1s =`.
fn totals(line: &str) -> Option<Vec<(&str, usize)>> {
    let (counts, time) = heading(line, '=')?.rsplit_once(" in ")?;
    if !time.starts_with(|digit: char| digit.is_ascii_digit()) {
        return None;
    }
    let parts = counts.split(", ").filter(|part| *part != "no tests ran");
    parts
        .map(|part| {
            part.split_once(' ')
                .and_then(|(count, word)| Some((word, parse_count(count)?)))
        })
        .collect()
}

#[derive(Default)]
struct Session {
    selected: Option<usize>,
    tests: Vec<Test>,
    indexes: HashMap<String, usize>,
    seen: HashMap<&'static str, usize>,
    /// A test whose status comes on a later line, after what it printed.
    waiting: Option<String>,
    is_past_progress: bool,
    was_stopped: bool,
    /// The title and text of each section that explains a failure.
    failure_sections: Vec<(String, String)>,
    is_in_failure_section: bool,
    /// How many nested sessions are open. A test may run pytest itself, and print its output.
    nested: usize,
}

fn read(source: &Source, results: &mut Results) {
    let mut current: Option<Session> = None;
    for line in source.content.lines() {
        match (&mut current, totals(&line)) {
            (None, Some(_)) => {
                return source.report_incomplete(results, "it has two sets of totals");
            }
            (None, None) => current = is_start(&line).then(Session::default),
            (Some(session), _) if is_start(&line) => session.nested += 1,
            (Some(session), Some(_)) if session.nested > 0 => session.nested -= 1,
            (Some(session), Some(totals)) => {
                mem::take(session).finish(&totals, source, results);
                current = None;
            }
            (Some(session), None) if session.nested == 0 => session.read(&line),
            (Some(_), None) => {}
        }
    }
    if let Some(session) = current {
        results.tests.extend(session.tests);
        source.report_incomplete(results, "it ends before its totals");
    }
}

impl Session {
    fn read(&mut self, line: &str) {
        if heading(line, '=').is_some() {
            self.is_past_progress = true;
            self.is_in_failure_section = false;
        } else if heading(line, '!').is_some() {
            self.was_stopped = true;
        } else if !self.is_past_progress {
            self.read_progress(line);
        } else if let Some(title) = heading(line, '_') {
            self.failure_sections
                .push((title.to_owned(), String::new()));
            self.is_in_failure_section = true;
        } else if heading(line, '-').is_some() {
            self.is_in_failure_section = false;
        } else if self.is_in_failure_section
            && let Some((_, text)) = self.failure_sections.last_mut()
        {
            text.extend([line, "\n"]);
        }
    }

    fn read_progress(&mut self, line: &str) {
        if self.selected.is_none()
            && let Some((_, counts)) = line.split_once("collected ")
        {
            let count = |part: &str| parse_count(part.split(' ').next()?);
            let deselected = counts
                .split(" / ")
                .find(|part| part.ends_with(" deselected"))
                .and_then(count);
            self.selected =
                count(counts).map(|all| all.saturating_sub(deselected.unwrap_or_default()));
        } else if line.starts_with("[gw") {
            // pytest-xdist puts the status first.
            let rest = line.split_once("] ").map_or("", |(_, rest)| rest);
            let rest = rest
                .strip_prefix('[')
                .and_then(|rest| rest.split_once("] "))
                .map_or(rest, |(_, rest)| rest);
            if let Some(status) = status(rest)
                && let Some((_, id)) = rest.split_once(' ')
            {
                self.record(id.trim_end(), status);
            }
        } else if let Some((id, rest)) = split_id(line) {
            self.waiting = None;
            match status(rest).or_else(|| last_status(rest)) {
                Some(status) => self.record(id, status),
                None => self.waiting = Some(id.to_owned()),
            }
        } else if let Some(status) = last_status(line)
            && let Some(id) = self.waiting.take()
        {
            self.record(&id, status);
        }
    }

    fn record(&mut self, id: &str, (_, word, outcome): Status) {
        let Some(outcome) = outcome else { return };
        *self.seen.entry(word).or_default() += 1;
        let index = *self
            .indexes
            .entry(id.to_owned())
            .or_insert(self.tests.len());
        if let Some(test) = self.tests.get_mut(index) {
            test.outcome = test.outcome.max(outcome);
        } else {
            let leaf_start = id
                .split('[')
                .next()
                .and_then(|name| name.rfind("::"))
                .map_or(0, |at| at + "::".len());
            let suite = id.split("::").next().unwrap_or_default().to_owned();
            self.tests.push(Test {
                suite,
                name: id.to_owned(),
                leaf_start,
                outcome,
                ..Test::default()
            });
        }
    }

    /// Reports each teardown that failed after a test that had failed already. A fixture that many
    /// tests share is torn down after the last of them, whose own failure would hide the error.
    fn report_hidden_teardowns(&self, results: &mut Results) {
        let sections = &self.failure_sections;
        let titles: HashSet<&str> = sections.iter().map(|(title, _)| title.as_str()).collect();
        for (title, text) in sections {
            if let Some(test) = title.strip_prefix("ERROR at teardown of ")
                && (titles.contains(test) || titles.contains(&*format!("ERROR at setup of {test}")))
            {
                let (message, _) = explanation(text);
                let error = outside_error("a teardown", message.lines().next().unwrap_or(""));
                results.add_error_outside_tests(&error);
            }
        }
    }

    fn finish(mut self, totals: &[(&str, usize)], source: &Source, results: &mut Results) {
        let total = |word: &str| {
            totals
                .iter()
                .find(|(known, _)| known.trim_end_matches('s') == word)
                .map_or(0, |(_, count)| *count)
        };
        let mut failure_sections = HashMap::<&str, VecDeque<&str>>::new();
        let mut load_errors = 0;
        for (title, text) in &self.failure_sections {
            if let Some(path) = title.strip_prefix("ERROR collecting ") {
                load_errors += 1;
                results.add_load_error(
                    Test::new("", path, Outcome::Failed).with_explanation(explanation(text)),
                );
            } else {
                failure_sections
                    .entry(test_title(title))
                    .or_default()
                    .push_back(text);
            }
        }
        self.report_hidden_teardowns(results);
        let ran = self.tests.len();
        for test in self.tests.drain(..) {
            let mut section = None;
            if test.outcome == Outcome::Failed
                && let Some(texts) = failure_sections.get_mut(&*section_title(&test))
            {
                section = texts.pop_front();
            }
            results.tests.push(match section {
                Some(text) => test.with_explanation(explanation(text)),
                None => test,
            });
        }

        let seen = |word| self.seen.get(word).copied().unwrap_or_default();
        // Modules and subtests that are skipped add to the totals, and have no line.
        let agrees = ["passed", "xpassed", "failed"]
            .into_iter()
            .all(|word| seen(word) == total(word))
            && ["skipped", "xfailed"]
                .into_iter()
                .all(|word| seen(word) <= total(word))
            && seen("error") + load_errors == total("error");
        if ran == 0 && total("passed") + total("failed") > 0 {
            results.add_error(
                RunError::UnknownFormat,
                format!("pytest's output does not name the tests. {}", FORMAT.advice),
            );
        } else if !agrees || self.selected.is_some_and(|selected| ran > selected) {
            source.report_incomplete(results, TOTALS_DISAGREE);
        } else if ran == 0 && load_errors > 0 {
            results.advise(
                "pytest runs nothing after a load error: add `--continue-on-collection-errors`",
            );
        } else if self
            .selected
            .map_or(self.was_stopped, |selected| ran < selected)
        {
            results.add_error(
                RunError::Incomplete,
                "pytest stopped before its last test. If a failure stopped it, add `--maxfail=0`",
            );
        }
    }
}

/// Returns the test that a failure's section is about, without `ERROR at setup of` before it or a
/// subtest's parameters after it.
fn test_title(heading: &str) -> &str {
    let after_phase = heading
        .strip_prefix("ERROR at ")
        .and_then(|rest| rest.split_once(" of "));
    let title = after_phase.map_or(heading, |(_, title)| title);
    if title.ends_with(')') {
        title.split(" (").next().unwrap_or(title)
    } else {
        title
    }
}

/// Returns the title that pytest gives the section about `test`, such as `TestCart.test_total`.
fn section_title(test: &Test) -> String {
    let classes = test
        .scope()
        .split_once("::")
        .map_or("", |(_, classes)| classes);
    classes.replace("::", ".") + test.leaf()
}

fn explanation(text: &str) -> (String, Option<SourceLocation>) {
    stack_trace::parse_python(text).unwrap_or_else(|| stack_trace::parse(text, ""))
}

/// Returns the status that `text` starts with.
fn status(text: &str) -> Option<Status> {
    let word = text.split([' ', '(', '[']).next()?;
    STATUSES.into_iter().find(|(known, ..)| *known == word)
}

/// Returns the status at the end of `text`, where it lands if the test printed something. The start
/// is not searched, because a live log line starts with a level such as `ERROR`.
fn last_status(text: &str) -> Option<Status> {
    let text = text
        .strip_suffix(']')
        .and_then(|text| text.rsplit_once(" ["))
        .map_or(text, |(text, _)| text)
        .trim_end();
    let text = if text.ends_with(')') {
        text.split(" (").next()?
    } else {
        text
    };
    STATUSES
        .into_iter()
        .rfind(|(known, ..)| text.ends_with(known))
}

/// Splits `path::name[any text] REST` into the test's id and the rest.
fn split_id(line: &str) -> Option<(&str, &str)> {
    let (path, name) = line.split_once("::")?;
    if !path.contains('.')
        || path.starts_with(' ')
        || (path.contains(' ') && !path.to_ascii_lowercase().ends_with("py"))
    {
        return None;
    }
    let end = match name.find([' ', '['])? {
        end if name[end..].starts_with(' ') => end,
        _ => {
            let ends = || name.match_indices("] ").map(|(at, _)| at + 1);
            ends()
                .find(|&end| status(&name[end + 1..]).is_some())
                .or_else(|| ends().next())?
        }
    };
    Some((&line[..path.len() + "::".len() + end], &name[end + 1..]))
}
