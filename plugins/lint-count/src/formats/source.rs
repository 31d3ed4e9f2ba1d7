//! Reads one report file or stream, which may mix documents, one-line problems and other output.

use std::{collections::HashSet, path::Path};

use goalpost_sdk::{Blob, LineScanner, ReportFile, text::excerpt};

use super::{FORMATS, heuristics};
use crate::problem::Problem;

#[derive(Default)]
pub struct Source {
    pub label: String,
    pub problems: Vec<Problem>,
    /// The reasons why `problems` may be incomplete.
    pub run_errors: Vec<String>,
    /// A message about the first line that shows a crash or bad config.
    pub crash: Option<String>,
    /// Whether it has text that may be problems in an unknown format.
    pub has_unparsed: bool,
    /// Whether it holds a report in a format other than text.
    pub has_document: bool,
    /// Whether Cargo has started a build and not yet said how it ended.
    pub is_building: bool,
    /// The keys of the problems so far. Compilers repeat a problem for each target, and for each
    /// file that includes a header.
    seen: HashSet<String>,
}

impl Source {
    pub fn stream(label: &str, content: &Blob) -> Self {
        let mut source = Self {
            label: label.to_owned(),
            ..Self::default()
        };
        source.read(content);
        source
    }

    pub fn report(file: &ReportFile) -> Self {
        let first_line = file
            .content
            .lines()
            .find(|line| !line.trim().is_empty())
            .unwrap_or_default();
        let mut source = Self::stream(&file.path, &file.content);
        if source.has_document {
            source.run_errors.extend(source.crash.take());
            return source;
        }
        let extension = Path::new(&file.path)
            .extension()
            .and_then(|extension| extension.to_str());
        let is_markup = first_line.trim_start().starts_with('<');
        if heuristics::is_for_another_check(file) {
            // A test report quotes tracebacks, whose lines look like problems.
            return Self::default();
        }
        let is_structured = is_markup || matches!(extension, Some("sarif" | "json" | "xml"));
        if source.problems.is_empty() && source.run_errors.is_empty() && extension == Some("sarif")
        {
            source.add_error("it is empty, or is not SARIF");
        }
        source.has_unparsed = (source.has_unparsed || is_structured)
            && !heuristics::is_named_for_another_check(&file.path);
        source.run_errors.extend(source.crash.take());
        source
    }

    pub fn is_report(&self) -> bool {
        self.has_document || !self.problems.is_empty()
    }

    pub fn add_error(&mut self, why: &str) {
        self.run_errors
            .push(format!("{} is not a whole report: {why}", self.label));
    }

    fn read(&mut self, content: &Blob) {
        let mut input = LineScanner::new(content);
        while let Some(line) = input.peek() {
            self.read_from(&line, &mut input);
            input.skip_line();
        }
        if self.is_building {
            self.add_error("it ends before Cargo's `build-finished`");
        }
    }

    fn read_from(&mut self, line: &str, input: &mut LineScanner) {
        for try_read in FORMATS {
            let is_report = try_read(line, input, self);
            if is_report {
                return;
            }
        }
        let line = line.trim_end();
        if heuristics::is_crash(line) {
            if self.crash.is_none() {
                let shown = excerpt(line, 300);
                self.crash = Some(format!("the linter did not check everything: {shown}"));
            }
        } else {
            self.has_unparsed |= heuristics::suggests_problems(line);
        }
    }

    pub fn add_document(&mut self, problems: Vec<Problem>) {
        self.has_document = true;
        self.problems.extend(problems);
    }

    /// Adds `problem`, unless one with the same `key` has been added.
    pub fn add_once(&mut self, problem: Problem, key: String) {
        let is_new = self.seen.insert(key);
        if is_new {
            self.problems.push(problem);
        }
    }
}
