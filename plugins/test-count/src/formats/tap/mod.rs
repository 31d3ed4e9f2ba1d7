//! Reads the Test Anything Protocol up to version 14, with Node's extensions.
//!
//! Subtests are indented, and come before the line of their parent. Every level must match its
//! plan.

mod document;
mod point;

use self::{document::Document, point::Point};
use super::{Format, OnStderr, Source, parse_count};
use crate::results::Results;

pub const FORMAT: Format = Format {
    name: "TAP",
    is_start,
    is_end: |line| plan(line).is_some() || Point::parse(line).is_some(),
    read,
    advice: "For Node, put `--test-reporter=tap` right after `--test`. Other TAP needs its plan, \
             such as `1..5`.",
    extension: Some("tap"),
    on_stderr: OnStderr::Ignore,
};

fn is_start(line: &str) -> bool {
    is_version(line)
        || plan(line).is_some()
        || Point::parse(line).is_some_and(|point| point.number.is_some())
}

fn read(source: &Source, results: &mut Results) {
    let mut document = Document::new(results);
    let mut lines = source.content.lines().peekable();
    while let Some(line) = lines.next() {
        let indent = indent_of(&line);
        let text = &line[indent..];
        if let Some(mut point) = Point::parse(text) {
            point.read_details(&mut lines, indent);
            document.add_point(point, indent);
        } else {
            document.add_other_line(text, indent);
        }
    }
    if let Some(problem) = document.finish() {
        source.report_incomplete(results, problem);
    }
}

fn is_version(line: &str) -> bool {
    let version = line.trim_end().strip_prefix("TAP version ");
    version.and_then(parse_count).is_some()
}

/// Parses a plan such as `1..5`, and returns how many tests it announces.
fn plan(line: &str) -> Option<usize> {
    let without_comment = line.strip_prefix("1..")?.split('#').next()?;
    parse_count(without_comment.trim_end())
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}
