//! Parses one test point: an `ok` or `not ok` line, and the YAML or comments under it.

use std::iter::Peekable;

use super::{indent_of, plan};
use crate::{
    formats::{is_javascript_file, parse_count},
    results::{Outcome, SourceLocation},
    stack_trace,
};

/// The words that make the text after a `#` a directive, and not part of the title.
const DIRECTIVES: [&str; 4] = ["skip", "todo", "time=", "expected failure"];

pub struct Point {
    pub outcome: Outcome,
    pub number: Option<usize>,
    pub title: String,
    /// Whether its subtests follow it in braces, as node-tap prints them.
    pub opens_block: bool,
    /// The directive, or for a failure with no YAML, the comments under it.
    reason: String,
    /// The top-level keys of its YAML block, each with all its text.
    details: Vec<(String, String)>,
}

impl Point {
    pub fn parse(line: &str) -> Option<Self> {
        let (mut outcome, rest) = match line.strip_prefix("not ") {
            Some(rest) => (Outcome::Failed, rest.strip_prefix("ok")?),
            None => (Outcome::Passed, line.strip_prefix("ok")?),
        };
        // `go test` also starts a line with `ok`, but follows it with two spaces and a tab.
        if !(rest.is_empty() || rest.starts_with(' ')) || rest.starts_with("  \t") {
            return None;
        }
        let rest = rest.trim();
        let (first_word, after) = rest.split_once(' ').unwrap_or((rest, ""));
        let number = parse_count(first_word);
        let rest = if number.is_some() { after } else { rest };
        let opens_block = rest.ends_with(" {") && rest.contains("# time=");

        let (title, mut directive) = split_directive(rest);
        if directive.starts_with("time=") {
            directive = "";
        }
        // TODO excuses a failure, but SKIP does not.
        let is_failed_skip =
            outcome == Outcome::Failed && starts_with_ignoring_case(directive, "skip");
        if !directive.is_empty() && !is_failed_skip {
            outcome = Outcome::Skipped;
        }
        let title = title.strip_prefix("- ").unwrap_or(title);
        let title = if title.is_empty() {
            format!("test {first_word}")
        } else {
            title.replace("\\#", "#").replace("\\\\", "\\")
        };
        Some(Self {
            outcome,
            number,
            title,
            opens_block,
            reason: directive.to_owned(),
            details: Vec::new(),
        })
    }

    /// Consumes the lines under the point that belong to it. `indent` is that of the point's own
    /// line.
    pub fn read_details(
        &mut self,
        lines: &mut Peekable<impl Iterator<Item = String>>,
        indent: usize,
    ) {
        self.details = read_yaml(lines, indent);
        if self.outcome == Outcome::Failed && self.details.is_empty() {
            self.reason = read_diagnostics(lines, indent);
        }
    }

    pub fn detail(&self, key: &str) -> Option<&str> {
        let (_, value) = self.details.iter().find(|(known, _)| known == key)?;
        Some(value)
    }

    /// Returns whether the point is one that a JavaScript runner wrote for a whole test file.
    pub fn is_file(&self) -> bool {
        let title = &self.title;
        let is_path = title.starts_with('/')
            || title.get(1..3) == Some(":\\")
            || title.contains(".test.")
            || (!title.contains(' ') && (title.contains("test") || title.contains("spec")));
        let is_from_runner = self.opens_block
            || (self.detail("duration_ms").is_some() && self.detail("type") != Some("suite"));
        self.detail("exitCode").is_some()
            || (is_from_runner && is_javascript_file(title) && is_path)
    }

    pub fn explanation(&self) -> (String, Option<SourceLocation>) {
        if self.outcome != Outcome::Failed || self.details.is_empty() {
            return stack_trace::parse(&self.reason, "");
        }
        let mut lines = Vec::new();
        for key in ["error", "message"] {
            lines.extend(self.detail(key).map(str::to_owned));
        }
        if lines.is_empty() {
            let others = self.details.iter().filter(|(key, _)| key != "stack");
            lines.extend(others.map(|(key, value)| format!("{key}: {value}")));
        }
        // Node leaves out the `at` that the stack trace parser looks for.
        let stack = self.detail("stack").unwrap_or_default();
        for frame in stack.lines().filter(|frame| frame.contains(':')) {
            lines.push(format!(" at {}", frame.trim_start_matches("at ")));
        }
        let declared = self
            .detail("location")
            .and_then(stack_trace::parse_location);
        let file = declared.as_ref().map_or("", |location| &location.path);
        let (message, location) = stack_trace::parse(&lines.join("\n"), file);
        (message, location.or(declared))
    }
}

/// Splits a description at the first unescaped `#` that starts a directive. The directive is empty
/// if there is none.
fn split_directive(description: &str) -> (&str, &str) {
    for (at, _) in description.match_indices('#') {
        let (title, directive) = description.split_at(at);
        let word = directive[1..].trim_start();
        let is_directive = DIRECTIVES
            .iter()
            .any(|known| starts_with_ignoring_case(word, known));
        if is_directive && !title.ends_with('\\') {
            return (title.trim(), directive.trim_start_matches(['#', ' ']));
        }
    }
    (description.trim(), "")
}

pub fn starts_with_ignoring_case(text: &str, prefix: &str) -> bool {
    text.get(..prefix.len())
        .is_some_and(|start| start.eq_ignore_ascii_case(prefix))
}

/// Consumes a YAML block, if one follows, and returns its top-level keys, each with all its text.
fn read_yaml(
    lines: &mut Peekable<impl Iterator<Item = String>>,
    parent_indent: usize,
) -> Vec<(String, String)> {
    let mut details: Vec<(String, String)> = Vec::new();
    let is_opening = |line: &String| line.trim() == "---" && indent_of(line) > parent_indent;
    let Some(opening) = lines.next_if(is_opening) else {
        return details;
    };
    let indent = indent_of(&opening);
    let is_in_block = |line: &String| indent_of(line) >= indent || line.trim().is_empty();
    // tape indents its keys further than the `---`.
    let key_indent = lines
        .peek()
        .map_or(indent, |line| indent_of(line).max(indent));
    while let Some(line) = lines.next_if(is_in_block) {
        let is_top_level = indent_of(&line) <= key_indent;
        let text = line.trim();
        if is_top_level && text == "..." {
            break;
        }
        if is_top_level && let Some((key, value)) = text.split_once(':') {
            details.push((key.to_owned(), yaml_scalar(value).to_owned()));
        } else if let Some((_, value)) = details.last_mut() {
            value.extend(["\n", text]);
        }
    }
    details
}

/// Removes the quotes from a value, or the `|-` or `>-` that starts one of several lines.
fn yaml_scalar(value: &str) -> &str {
    let value = value.trim().trim_start_matches(['|', '>']);
    match value.trim_matches(['\'', '"']) {
        "-" => "",
        value => value,
    }
}

/// Consumes the comments and indented text under a point, which explain a failure that has no YAML.
fn read_diagnostics(
    lines: &mut Peekable<impl Iterator<Item = String>>,
    parent_indent: usize,
) -> String {
    let is_diagnostic = |line: &String| {
        let text = line.trim_start();
        let is_protocol = Point::parse(text).is_some()
            || plan(text).is_some()
            || text.starts_with("Bail out!")
            || text.starts_with("# Subtest");
        !is_protocol
            && (indent_of(line) > parent_indent || text.starts_with('#') || text.is_empty())
    };
    let mut text = String::new();
    while let Some(line) = lines.next_if(is_diagnostic) {
        text.extend([line.trim_start_matches('#'), "\n"]);
    }
    text
}
