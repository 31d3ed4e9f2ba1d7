//! Nests test points by their indentation, checks each level against its plan, and turns the points
//! into tests.

use std::{collections::HashSet, iter, mem};

use super::{
    is_version, plan,
    point::{Point, starts_with_ignoring_case},
};
use crate::{
    formats::outside_error,
    results::{Kind, Outcome, Results, Test},
    stack_trace,
};

const MAX_COMMENT_LINES: usize = 40;
const MAX_DEPTH: usize = 64;

pub struct Document<'a> {
    results: &'a mut Results,
    top: Level,
    /// The open levels of subtests, outermost first.
    nested: Vec<Level>,
    /// The comments since the last test point. Node puts there what a file printed as it failed to
    /// load.
    comments: Vec<String>,
    /// The first reason why the report is not complete.
    problem: Option<String>,
}

/// The test points at one depth.
#[derive(Default)]
struct Level {
    indent: usize,
    plan: Option<usize>,
    count: usize,
    numbers: HashSet<usize>,
    tests: Vec<Test>,
    /// Whether any point in it failed, even one that is a suite and not a test.
    has_failure: bool,
    /// A point that opened a block of subtests, and waits for the closing brace.
    open_block: Option<Point>,
}

impl<'a> Document<'a> {
    pub fn new(results: &'a mut Results) -> Self {
        Self {
            results,
            top: Level::default(),
            nested: Vec::new(),
            comments: Vec::new(),
            problem: None,
        }
    }

    pub fn add_point(&mut self, point: Point, indent: usize) {
        if point.opens_block {
            self.level(indent).open_block = Some(point);
        } else {
            self.close_point(&point, indent);
        }
    }

    pub fn add_other_line(&mut self, text: &str, indent: usize) {
        let has_started = self.top.count > 0 || self.top.plan.is_some();
        if let Some(count) = plan(text) {
            let earlier_plan = self.level(indent).plan.replace(count);
            if earlier_plan.is_some() {
                self.set_problem("it has two plans");
            }
        } else if starts_with_ignoring_case(text, "Bail out!") {
            self.set_problem(format!("the run gave up with `{text}`"));
        } else if indent == 0 && has_started && is_version(text) {
            // Several runs may have been concatenated.
            self.end_run();
        } else if text.trim_end() == "}" {
            self.close_block(indent);
        } else if let Some(comment) = text.strip_prefix("# ")
            && !comment.starts_with("Subtest")
        {
            if let Some(error) = late_error(comment) {
                self.results
                    .add_error_outside_tests(&outside_error("Node", error));
            }
            if self.comments.len() == MAX_COMMENT_LINES {
                self.comments.remove(0);
            }
            self.comments.push(comment.to_owned());
        }
    }

    /// Returns why the report is not complete, if it is not.
    pub fn finish(mut self) -> Option<String> {
        self.end_run();
        self.problem
    }

    fn set_problem(&mut self, problem: impl Into<String>) {
        self.problem.get_or_insert(problem.into());
    }

    /// Returns the level for `indent`, and opens one if that is deeper than the innermost.
    fn level(&mut self, indent: usize) -> &mut Level {
        let innermost = self.nested.last().map_or(0, |level| level.indent);
        if innermost < indent && self.nested.len() < MAX_DEPTH {
            self.nested.push(Level {
                indent,
                ..Level::default()
            });
        }
        self.nested
            .iter_mut()
            .rfind(|level| level.indent <= indent)
            .unwrap_or(&mut self.top)
    }

    fn close_block(&mut self, indent: usize) {
        let nested = self.nested.iter_mut().rev();
        let mut levels = nested.chain(iter::once(&mut self.top));
        let Some(level) = levels.find(|level| level.indent == indent) else {
            return;
        };
        if let Some(point) = level.open_block.take() {
            self.close_point(&point, indent);
        }
    }

    /// Counts a test point, and makes the deeper levels before it its subtests.
    fn close_point(&mut self, point: &Point, indent: usize) {
        let mut subtests = Level::default();
        while let Some(level) = self.nested.pop_if(|level| level.indent > indent) {
            self.check_plan(&level);
            subtests.has_failure |= level.has_failure;
            subtests.tests.extend(level.tests);
        }
        let has_failure = subtests.has_failure || point.outcome == Outcome::Failed;
        let tests = self.tests_of(point, subtests, indent == 0);
        self.comments.clear();
        let level = self.level(indent);
        level.count += 1;
        level.has_failure |= has_failure;
        level.tests.extend(tests);
        // Node numbers the point for a file, failed or without tests, among the files.
        if let Some(number) = point.number.filter(|_| !point.is_file()) {
            let is_new = level.numbers.insert(number);
            if !is_new {
                self.set_problem("two tests have one number");
            }
        }
    }

    /// Returns the subtests with `point` added to their names, and the point itself unless it is a
    /// file or a suite.
    fn tests_of(&mut self, point: &Point, subtests: Level, is_top: bool) -> Vec<Test> {
        let is_file = is_top && point.is_file();
        if is_file && subtests.tests.is_empty() && !point.opens_block {
            self.add_file_without_tests(point);
            return Vec::new();
        }
        let mut tests = Vec::new();
        for mut test in subtests.tests {
            if point.outcome == Outcome::Skipped {
                test.outcome = Outcome::Skipped;
            }
            tests.push(if is_file {
                test.in_file(&point.title)
            } else {
                test.within(&point.title)
            });
        }
        let mut own =
            Test::new("", &point.title, point.outcome).with_explanation(point.explanation());
        if is_file || point.opens_block || point.detail("type") == Some("suite") {
            let has_own_error = match point.detail("failureType") {
                Some("hookFailed") => true,
                // The parent that cancelled this suite is the one that reports the error.
                Some("cancelledByParent") => false,
                _ => !subtests.has_failure,
            };
            if point.outcome == Outcome::Failed && has_own_error {
                self.results.add_error_outside_tests(&own);
            }
        } else {
            if !tests.is_empty() {
                own.kind = Kind::Parent;
            } else if matches!(point.detail("operator"), Some("fail" | "error"))
                && point.outcome == Outcome::Failed
            {
                own.kind = Kind::FailureOnly;
            }
            tests.push(own);
        }
        tests
    }

    /// Handles a file that Node reports as if it were a test, which it does when the file has no
    /// tests or its process fails.
    fn add_file_without_tests(&mut self, point: &Point) {
        let file = Test::default().in_file(&point.title);
        if point.outcome != Outcome::Failed {
            let advice = format!("{} holds no test, and is not counted as one", file.name);
            self.results.advise(advice);
            self.results.files_without_tests.push(file);
            return;
        }
        let (printed, location) = stack_trace::parse(&self.comments.join("\n"), "");
        let error_line = printed.lines().position(starts_with_error_name);
        let message: Vec<_> = printed.lines().skip(error_line.unwrap_or(0)).collect();
        // The point gives the location if the comments have none.
        let file = file.with_explanation(point.explanation());
        let file = file.with_explanation((message.join("\n"), location));
        // Node prints its version after an uncaught error, which here means that the tests never
        // started.
        let has_crashed = self
            .comments
            .iter()
            .any(|comment| comment.starts_with("Node.js v"));
        if has_crashed {
            self.results.add_load_error(file);
        } else if !self.comments.iter().any(|line| late_error(line).is_some()) {
            self.results.add_error_outside_tests(&file);
        }
    }

    fn check_plan(&mut self, level: &Level) {
        let Some(plan) = level.plan else {
            return self.set_problem("it ends before its plan");
        };
        if plan != level.count || level.numbers.iter().any(|&number| number > plan) {
            self.set_problem(format!("it plans {plan} tests, and has {}", level.count));
        }
    }

    fn end_run(&mut self) {
        let top = mem::take(&mut self.top);
        self.check_plan(&top);
        if !self.nested.is_empty() {
            self.set_problem("it ends inside a subtest");
        }
        self.nested.clear();
        self.results.tests.extend(top.tests);
    }
}

/// Returns the error in Node's comment about something that was thrown after its test had ended.
/// Node marks the file as failed for this only if none of its tests failed.
fn late_error(comment: &str) -> Option<&str> {
    let is_diagnostic = comment.starts_with("Error: ") || comment.starts_with("Warning: ");
    let (_, rest) = comment
        .split_once(" generated asynchronous activity after the test ended. ")
        .filter(|_| is_diagnostic)?;
    let quoted = rest
        .split_once('"')
        .and_then(|(_, rest)| rest.rsplit_once('"'));
    Some(quoted.map_or(rest, |(error, _)| error))
}

fn starts_with_error_name(line: &str) -> bool {
    let first_word = line.split([':', ' ']).next().unwrap_or_default();
    first_word.ends_with("Error")
}
