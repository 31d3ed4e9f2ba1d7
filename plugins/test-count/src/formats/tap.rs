//! The Test Anything Protocol up to version 14, and what Node adds to it.
//!
//! Subtests are indented, and come before the line of their parent. Every level must match its plan.

use std::{
    collections::HashSet,
    iter::{self, Peekable},
    mem,
};

use super::{Format, Source, number};
use crate::{
    results::{Kind, Outcome, Place, Results, Test},
    trace,
};

pub const FORMAT: Format = Format {
    name: "TAP",
    opens: |line| {
        is_version(line)
            || plan(line).is_some()
            || Point::parse(line).is_some_and(|point| point.number.is_some())
    },
    closes: |line| plan(line).is_some() || Point::parse(line).is_some(),
    read,
    how: "For Node, put `--test-reporter=tap` right after `--test`. Other TAP needs its plan, such as `1..5`.",
};

const COMMENT_LINES: usize = 40;
const DEEPEST: usize = 64;

pub fn is_script(name: &str) -> bool {
    [".js", ".mjs", ".cjs", ".ts", ".mts", ".cts", ".jsx", ".tsx"]
        .iter()
        .any(|ending| name.ends_with(ending))
}

fn is_version(line: &str) -> bool {
    line.trim_end()
        .strip_prefix("TAP version ")
        .and_then(number)
        .is_some()
}

fn plan(line: &str) -> Option<usize> {
    number(line.strip_prefix("1..")?.split('#').next()?.trim_end())
}

/// An `ok` or `not ok` line, and the YAML under it.
#[derive(Default)]
struct Point {
    outcome: Outcome,
    number: Option<usize>,
    title: String,
    reason: String,
    /// Its subtests follow it, in braces.
    opens_block: bool,
    details: Vec<(String, String)>,
}

/// The test points at one depth.
#[derive(Default)]
struct Level {
    indent: usize,
    plan: Option<usize>,
    count: usize,
    numbers: HashSet<usize>,
    tests: Vec<Test>,
    /// Whether something failed in it, be that a test or not.
    has_failure: bool,
    waiting: Option<Point>,
}

struct Reader<'a> {
    results: &'a mut Results,
    top: Level,
    nested: Vec<Level>,
    /// Since the last test point. Node puts there what a file printed as it failed to load.
    comments: Vec<String>,
    problem: Option<String>,
}

fn read(source: &Source, results: &mut Results) {
    let mut reader = Reader {
        results,
        top: Level::default(),
        nested: Vec::new(),
        comments: Vec::new(),
        problem: None,
    };
    let mut lines = source.content.lines().peekable();
    while let Some(line) = lines.next() {
        let text = line.trim_start_matches(' ');
        let indent = line.len() - text.len();
        if let Some(mut point) = Point::parse(text) {
            point.details = read_yaml(&mut lines, indent);
            if point.outcome == Outcome::Failed && point.details.is_empty() {
                point.reason = read_diagnostics(&mut lines, indent);
            }
            reader.point(point, indent);
        } else {
            reader.other(text, indent);
        }
    }
    reader.end_document();
    if let Some(problem) = reader.problem {
        source.incomplete(results, problem);
    }
}

/// The keys at the top of a YAML block, each with all its text.
fn read_yaml(
    lines: &mut Peekable<impl Iterator<Item = String>>,
    parent: usize,
) -> Vec<(String, String)> {
    let mut details: Vec<(String, String)> = Vec::new();
    let Some(opening) = lines.next_if(|line| line.trim() == "---" && indent_of(line) > parent)
    else {
        return details;
    };
    let indent = indent_of(&opening);
    while let Some(line) = lines.next_if(|line| indent_of(line) >= indent || line.trim().is_empty())
    {
        let (is_top, text) = (indent_of(&line) == indent, line.trim());
        match (text.split_once(':').filter(|_| is_top), details.last_mut()) {
            _ if is_top && text == "..." => break,
            (Some((key, value)), _) => {
                let value = value
                    .trim()
                    .trim_start_matches(['|', '>'])
                    .trim_matches(['\'', '"']);
                details.push((
                    key.to_owned(),
                    if value == "-" { "" } else { value }.to_owned(),
                ));
            }
            (None, Some((_, value))) => value.extend(["\n", text]),
            (None, None) => {}
        }
    }
    details
}

/// Without YAML, a failure is explained in the comments or the indented text under it.
fn read_diagnostics(lines: &mut Peekable<impl Iterator<Item = String>>, parent: usize) -> String {
    let is_diagnostic = |line: &String| {
        let text = line.trim_start();
        let is_protocol =
            Point::parse(text).is_some() || plan(text).is_some() || text.starts_with("Bail out!");
        !is_protocol
            && !text.starts_with("# Subtest")
            && (indent_of(line) > parent || text.starts_with('#') || text.is_empty())
    };
    let mut text = String::new();
    while let Some(line) = lines.next_if(is_diagnostic) {
        text.extend([line.trim_start_matches('#'), "\n"]);
    }
    text
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

impl Reader<'_> {
    fn complain(&mut self, problem: impl Into<String>) {
        self.problem.get_or_insert(problem.into());
    }

    fn other(&mut self, text: &str, indent: usize) {
        if let Some(count) = plan(text) {
            if self.level(indent).plan.replace(count).is_some() {
                self.complain("it has two plans");
            }
        } else if text
            .get(..9)
            .is_some_and(|start| start.eq_ignore_ascii_case("Bail out!"))
        {
            self.complain(format!("the run gave up with `{text}`"));
        } else if indent == 0 && is_version(text) && (self.top.count > 0 || self.top.plan.is_some())
        {
            self.end_document();
        } else if text.trim_end() == "}" {
            let mut levels = self
                .nested
                .iter_mut()
                .rev()
                .chain(iter::once(&mut self.top));
            if let Some(parent) = levels
                .find(|level| level.indent == indent)
                .and_then(|level| level.waiting.take())
            {
                self.close(&parent, indent);
            }
        } else if let Some(comment) = text
            .strip_prefix("# ")
            .filter(|comment| !comment.starts_with("Subtest"))
        {
            if self.comments.len() == COMMENT_LINES {
                self.comments.remove(0);
            }
            self.comments.push(comment.to_owned());
        }
    }

    fn level(&mut self, indent: usize) -> &mut Level {
        if self.nested.last().map_or(0, |level| level.indent) < indent
            && self.nested.len() < DEEPEST
        {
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

    fn point(&mut self, point: Point, indent: usize) {
        if point.opens_block {
            self.level(indent).waiting = Some(point);
        } else {
            self.close(&point, indent);
        }
    }

    /// Counts a test point, and takes in the subtests before it.
    fn close(&mut self, point: &Point, indent: usize) {
        let mut inner = Level::default();
        while let Some(level) = self.nested.pop_if(|level| level.indent > indent) {
            self.verify(&level);
            inner.has_failure |= level.has_failure;
            inner.tests.extend(level.tests);
        }
        let (number, has_failure) = (
            point.number,
            inner.has_failure || point.outcome == Outcome::Failed,
        );
        let tests = self.tests_of(point, inner, indent == 0);
        self.comments.clear();
        let level = self.level(indent);
        level.count += 1;
        level.has_failure |= has_failure;
        level.tests.extend(tests);
        if number.is_some_and(|number| !level.numbers.insert(number)) {
            self.complain("two tests have one number");
        }
    }

    fn tests_of(&mut self, point: &Point, inner: Level, is_top: bool) -> Vec<Test> {
        let is_file = is_top && point.names_a_file();
        let mut own = Test::new("", &point.title, point.outcome).explained(point.explanation());
        if is_file && inner.tests.is_empty() && !point.opens_block {
            self.file_without_tests(point);
            return Vec::new();
        }
        let adopt = |mut test: Test| {
            if point.outcome == Outcome::Skipped {
                test.outcome = Outcome::Skipped;
            }
            if is_file {
                test.in_file(&point.title)
            } else {
                test.within(&point.title)
            }
        };
        let mut tests: Vec<_> = inner.tests.into_iter().map(adopt).collect();
        if is_file || point.opens_block || point.detail("type") == Some("suite") {
            let has_own_error =
                !inner.has_failure || point.detail("failureType") == Some("hookFailed");
            // A suite that its parent cancelled has nothing of its own to mend.
            if point.outcome == Outcome::Failed
                && has_own_error
                && point.detail("failureType") != Some("cancelledByParent")
            {
                self.results.outside_error(&own);
            }
        } else {
            if !tests.is_empty() {
                own.kind = Kind::Parent;
            }
            tests.push(own);
        }
        tests
    }

    /// Node reports a file as a test when it has none, and when its process fails.
    fn file_without_tests(&mut self, point: &Point) {
        let file = Test::default().in_file(&point.title);
        if point.outcome != Outcome::Failed {
            self.results.advise(format!(
                "{} holds no test, and is not counted as one",
                file.name
            ));
            return self.results.testless.push(file);
        }
        let (message, place) = trace::stack(&self.comments.join("\n"), "");
        let error = message.lines().position(|line| {
            line.split([':', ' '])
                .next()
                .is_some_and(|word| word.ends_with("Error"))
        });
        let message: Vec<_> = message.lines().skip(error.unwrap_or_default()).collect();
        let file = file
            .explained(point.explanation())
            .explained((message.join("\n"), place));
        // An error that ends the process before its tests start is followed by Node's version.
        if self
            .comments
            .iter()
            .any(|comment| comment.starts_with("Node.js v"))
        {
            self.results.load_error(file);
        } else {
            self.results.outside_error(&file);
        }
    }

    fn verify(&mut self, level: &Level) {
        match level.plan {
            None => self.complain("it ends before its plan"),
            Some(plan)
                if plan != level.count || level.numbers.iter().any(|&number| number > plan) =>
            {
                self.complain(format!("it plans {plan} tests, and has {}", level.count));
            }
            Some(_) => {}
        }
    }

    fn end_document(&mut self) {
        let top = mem::take(&mut self.top);
        self.verify(&top);
        if !mem::take(&mut self.nested).is_empty() {
            self.complain("it ends inside a subtest");
        }
        self.results.tests.extend(top.tests);
    }
}

impl Point {
    fn parse(line: &str) -> Option<Self> {
        let (mut outcome, rest) = match line.strip_prefix("not ") {
            Some(rest) => (Outcome::Failed, rest.strip_prefix("ok")?),
            None => (Outcome::Passed, line.strip_prefix("ok")?),
        };
        // `go test` starts a line with `ok`, two spaces and a tab.
        if !(rest.is_empty() || rest.starts_with(' ')) || rest.starts_with("  \t") {
            return None;
        }
        let rest = rest.trim();
        let (first, after) = rest.split_once(' ').unwrap_or((rest, ""));
        let number = number(first);
        let rest = if number.is_some() { after } else { rest };
        let opens_block = rest.ends_with(" {") && rest.contains("# time=");

        let is_directive = |&(at, _): &(usize, &str)| {
            let starts = |word: &str| {
                rest[at + 1..]
                    .trim_start()
                    .get(..word.len())
                    .is_some_and(|start| start.eq_ignore_ascii_case(word))
            };
            !rest[..at].ends_with('\\')
                && ["skip", "todo", "time=", "expected failure"]
                    .into_iter()
                    .any(starts)
        };
        let at = rest
            .match_indices('#')
            .find(is_directive)
            .map_or(rest.len(), |(at, _)| at);
        let reason = rest[at..].trim_start_matches(['#', ' ']);
        let is_timing = reason.starts_with("time=");
        // A failure is excused by TODO, and not by SKIP.
        let is_skip = reason
            .get(..4)
            .is_some_and(|word| word.eq_ignore_ascii_case("skip"));
        if !(reason.is_empty() || is_timing || (is_skip && outcome == Outcome::Failed)) {
            outcome = Outcome::Skipped;
        }
        let title = rest[..at].trim();
        let title = title
            .strip_prefix("- ")
            .unwrap_or(title)
            .replace("\\#", "#")
            .replace("\\\\", "\\");
        let title = if title.is_empty() {
            format!("test {first}")
        } else {
            title
        };
        let reason = if is_timing { "" } else { reason }.to_owned();
        Some(Self {
            outcome,
            number,
            title,
            reason,
            opens_block,
            details: Vec::new(),
        })
    }

    fn detail(&self, key: &str) -> Option<&str> {
        self.details
            .iter()
            .find(|(known, _)| known == key)
            .map(|(_, value)| value.as_str())
    }

    fn names_a_file(&self) -> bool {
        let title = &self.title;
        let is_path = title.starts_with('/')
            || title.get(1..3) == Some(":\\")
            || title.contains(".test.")
            || (!title.contains(' ') && (title.contains("test") || title.contains("spec")));
        let is_from_runner = self.opens_block
            || (self.detail("duration_ms").is_some() && self.detail("type") != Some("suite"));
        self.detail("exitCode").is_some() || (is_from_runner && is_script(title) && is_path)
    }

    fn explanation(&self) -> (String, Option<Place>) {
        if self.outcome != Outcome::Failed || self.details.is_empty() {
            return trace::stack(&self.reason, "");
        }
        let declared = self.detail("location").and_then(trace::place_of);
        let mut lines: Vec<_> = ["error", "message"]
            .into_iter()
            .filter_map(|key| self.detail(key))
            .map(str::to_owned)
            .collect();
        if lines.is_empty() {
            let others = self.details.iter().filter(|(key, _)| key != "stack");
            lines.extend(others.map(|(key, value)| format!("{key}: {value}")));
        }
        let frames = self
            .detail("stack")
            .unwrap_or_default()
            .lines()
            .filter(|frame| frame.contains(':'));
        lines.extend(frames.map(|frame| format!(" at {}", frame.trim_start_matches("at "))));
        let (message, place) = trace::stack(
            &lines.join("\n"),
            declared.as_ref().map_or("", |place| &place.path),
        );
        (message, place.or(declared))
    }
}
