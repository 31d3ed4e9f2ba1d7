//! Reads the output of `python -m unittest -v`, which Django's runner prints too.
//!
//! What a test prints can push its status off its line, so failures are taken from the list at the
//! end.

use std::{collections::HashMap, mem};

use super::{Format, OnStderr, Source, TOTALS_DISAGREE, parse_count};
use crate::{
    results::{Outcome, Results, RunError, Test},
    stack_trace,
};

pub const FORMAT: Format = Format {
    name: "unittest -v",
    is_start: |line| {
        ran(line).is_some()
            || Title::parse(line).is_some_and(|(title, rest)| {
                title.method.starts_with("test") && rest.starts_with(" ... ")
            })
    },
    is_end: |line| final_counts(line).is_some(),
    read,
    advice: "For unittest, add `-v`, and `-b` if the tests print.",
    extension: None,
    on_stderr: OnStderr::ReplacesStdout,
};

const SEPARATOR_WIDTH: usize = 70;

fn ran(line: &str) -> Option<usize> {
    let (count, rest) = line.strip_prefix("Ran ")?.split_once(' ')?;
    let time = rest
        .strip_prefix("tests in ")
        .or_else(|| rest.strip_prefix("test in "))?;
    time.strip_suffix('s')?
        .parse::<f32>()
        .ok()
        .and(parse_count(count))
}

/// Returns the counts in a run's last line, such as `FAILED (failures=1, skipped=2)`.
fn final_counts(line: &str) -> Option<&str> {
    let rest = ["OK", "FAILED", "NO TESTS RAN"]
        .iter()
        .find_map(|word| line.strip_prefix(word))?;
    if rest.is_empty() {
        Some(rest)
    } else {
        rest.strip_prefix(" (")?.strip_suffix(')')
    }
}

fn is_separator(line: &str, mark: u8) -> bool {
    line.len() == SEPARATOR_WIDTH && line.bytes().all(|byte| byte == mark)
}

/// A test's title, `method (module.Class)`. Python 3.11 and later repeat the method after the
/// class.
struct Title<'a> {
    method: &'a str,
    class: &'a str,
}

impl<'a> Title<'a> {
    fn parse(line: &'a str) -> Option<(Self, &'a str)> {
        if let Some(found) = Self::parse_repeated(line) {
            return Some(found);
        }
        let (method, rest) = line.split_once(' ')?;
        let (class, rest) = rest.strip_prefix('(')?.split_once(')')?;
        if method.is_empty() || class.contains(' ') {
            return None;
        }
        Some((Self { method, class }, rest))
    }

    /// The name of a generated method may hold spaces and brackets, so only its repeat shows its end.
    fn parse_repeated(line: &'a str) -> Option<(Self, &'a str)> {
        const MAX_BRACKETS: usize = 4;
        line.match_indices(" (")
            .take(MAX_BRACKETS)
            .find_map(|(at, opening)| {
                let method = &line[..at];
                let (class, rest) =
                    line[at + opening.len()..].split_once(&format!(".{method})"))?;
                (!class.contains(' ')).then_some((Self { method, class }, rest))
            })
    }

    fn is_fixture(&self) -> bool {
        matches!(
            self.method,
            "setUpClass" | "setUpModule" | "tearDownClass" | "tearDownModule"
        )
    }

    fn is_load_error(&self) -> bool {
        self.class.starts_with("unittest.loader.")
    }

    fn test(&self) -> Test {
        let class = if self.is_load_error() { "" } else { self.class };
        Test {
            suite: class.to_owned(),
            ..Test::new(class, self.method, Outcome::Passed)
        }
    }
}

#[derive(Default)]
struct Run {
    tests: Vec<Test>,
    /// Whether the last test has yet to get its status.
    is_waiting: bool,
    skips: usize,
    unexpected_successes: usize,
    /// The heading and text of each failure.
    failure_sections: Vec<(String, String)>,
    follows_separator: bool,
    ran: Option<usize>,
}

fn read(source: &Source, results: &mut Results) {
    let mut run = Run::default();
    for line in source.content.lines() {
        let line = line.trim_end();
        if run.ran.is_some()
            && let Some(counts) = final_counts(line)
        {
            let finished = mem::take(&mut run);
            finished.finish(counts, source, results);
        } else {
            run.read(line);
        }
    }
    if run.ran.is_some() || !run.tests.is_empty() {
        source.report_incomplete(results, "it ends before its totals");
    }
}

impl Run {
    fn read(&mut self, line: &str) {
        let heading = line
            .strip_prefix("FAIL: ")
            .or_else(|| line.strip_prefix("ERROR: "));
        if self.follows_separator
            && let Some(heading) = heading
        {
            self.failure_sections
                .push((heading.to_owned(), String::new()));
        } else if let Some(count) = ran(line) {
            self.ran = Some(count);
        } else if is_separator(line, b'=')
            || is_separator(line, b'-')
            || line.starts_with("UNEXPECTED SUCCESS: ")
        {
            // These lines separate the failures, and are not part of their text.
        } else if let Some((_, text)) = self.failure_sections.last_mut() {
            text.extend([line, "\n"]);
        } else {
            self.read_progress(line);
        }
        self.follows_separator = is_separator(line, b'=');
    }

    fn read_progress(&mut self, mut line: &str) {
        // One line may hold several titles, because before Python 3.11 a test with a failed subtest
        // does not end its line.
        while let Some((title, rest)) =
            Title::parse(line).filter(|(_, rest)| rest.is_empty() || rest.starts_with(" ..."))
        {
            self.is_waiting = !title.is_fixture();
            if self.is_waiting {
                self.tests.push(title.test());
            }
            line = rest.trim_start_matches(" ...").trim_start();
        }
        let is_subtest = line.starts_with("  ");
        let mut statuses = [line].into_iter().chain(
            line.match_indices(" ... ")
                .map(|(at, dots)| &line[at + dots.len()..]),
        );
        let outcome = statuses.find_map(|status| match status {
            // A failure counts as a pass for now. `finish` replaces it from the list at the end.
            "ok" | "FAIL" | "ERROR" => Some(Outcome::Passed),
            _ if status.starts_with("skipped '") || status.starts_with("skipped \"") => {
                Some(Outcome::Skipped)
            }
            _ if status.ends_with("expected failure") => Some(Outcome::Skipped),
            _ if status.ends_with("unexpected success") => Some(Outcome::Failed),
            _ => None,
        });
        let Some(outcome) = outcome else { return };
        self.skips += usize::from(outcome == Outcome::Skipped);
        self.unexpected_successes += usize::from(outcome == Outcome::Failed);
        if self.is_waiting
            && !is_subtest
            && let Some(test) = self.tests.last_mut()
        {
            test.outcome = outcome;
            self.is_waiting = outcome == Outcome::Passed;
        }
    }

    fn finish(mut self, counts: &str, source: &Source, results: &mut Results) {
        let count = |word| {
            counts
                .split(", ")
                .find_map(|part| parse_count(part.strip_prefix(word)?))
                .unwrap_or_default()
        };
        let listed = self.tests.len();
        let ran = self.ran.unwrap_or_default();
        if listed == 0 && ran > 0 {
            return results.add_error(
                RunError::UnknownFormat,
                format!(
                    "unittest's output does not name the tests. {}",
                    FORMAT.advice
                ),
            );
        }
        let indexes: HashMap<_, _> = self
            .tests
            .iter()
            .enumerate()
            .map(|(index, test)| (test.name.clone(), index))
            .collect();
        let mut is_test = vec![true; listed];
        let mut agrees = ran == listed
            && self.failure_sections.len() == count("failures=").saturating_add(count("errors="))
            && self.skips == count("skipped=").saturating_add(count("expected failures="))
            && self.unexpected_successes == count("unexpected successes=");
        for (heading, text) in self.failure_sections.iter().rev() {
            let Some((title, _)) = Title::parse(heading) else {
                agrees = false;
                continue;
            };
            let explanation =
                stack_trace::parse_python(text).unwrap_or_else(|| stack_trace::parse(text, ""));
            let failed = Test {
                outcome: Outcome::Failed,
                ..title.test()
            }
            .with_explanation(explanation);
            match indexes.get(&failed.name) {
                _ if title.is_fixture() && title.method.starts_with("setUp") => {
                    results.add_load_error(Test {
                        name: title.class.to_owned(),
                        leaf_start: 0,
                        ..failed
                    });
                }
                _ if title.is_fixture() => results.add_error_outside_tests(&failed),
                Some(&index) if title.is_load_error() => {
                    is_test[index] = false;
                    results.add_load_error(failed);
                }
                Some(&index) => self.tests[index] = failed,
                None => agrees = false,
            }
        }
        for (test, is_test) in self.tests.into_iter().zip(is_test) {
            if is_test {
                results.tests.push(test);
            }
        }
        if !agrees {
            source.report_incomplete(results, TOTALS_DISAGREE);
        }
    }
}
