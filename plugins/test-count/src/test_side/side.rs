//! Holds one side of a changed file, with each line marked as a test's or not.

use std::collections::HashSet;
use std::ops::Range;

use goalpost_sdk::Hunk;

use super::edits::Line;
use super::{paths, regions};

pub struct Side<'a> {
    lines: Vec<&'a str>,
    is_test: Vec<bool>,
    comment: &'static str,
    is_manifest: bool,
}

impl<'a> Side<'a> {
    /// `test_names` is `None` if the whole file belongs to the tests.
    pub fn new(path: &str, text: &'a str, test_names: Option<&HashSet<&str>>) -> Self {
        let lines: Vec<&str> = text.lines().collect();
        Self {
            is_test: match test_names {
                Some(names) => regions::find(path, &lines, names),
                None => vec![true; lines.len()],
            },
            comment: comment_start(path),
            is_manifest: regions::is_manifest(path),
            lines,
        }
    }

    pub fn all(&self) -> Range<usize> {
        0..self.lines.len()
    }

    /// Yields each line of `range` that exists, and whether it is a test's.
    fn marked(&self, range: &Range<usize>) -> impl Iterator<Item = (&'a str, bool)> {
        let end = range.end.min(self.lines.len());
        (range.start..end).map(|index| (self.lines[index], self.is_test[index]))
    }

    pub fn test_lines(&self, range: &Range<usize>) -> impl Iterator<Item = Line> {
        self.marked(range)
            .filter(|(_, is_test)| *is_test)
            .map(|(text, _)| Line {
                text: text.to_owned(),
                comment: self.comment,
            })
    }

    pub fn has_tests(&self, range: &Range<usize>) -> bool {
        self.marked(range).any(|(_, is_test)| is_test)
    }

    pub fn has_code(&self, range: &Range<usize>) -> bool {
        self.marked(range)
            .any(|(text, is_test)| !is_test && !self.is_neutral(text))
    }

    /// Blank lines, comments and lone brackets in a manifest go with whatever is around them.
    fn is_neutral(&self, line: &str) -> bool {
        let text = line.trim();
        text.is_empty()
            || text.starts_with(self.comment)
            || (self.is_manifest && !text.contains(char::is_alphanumeric))
    }

    /// Returns whether the diff took a line of a test for a line of code, as it can with a closing
    /// brace. Undoing only some of its hunks would then break the file.
    pub fn is_misaligned_with(&self, now: &Self, hunks: &[Hunk]) -> bool {
        let end = Hunk {
            baseline: self.lines.len()..self.lines.len(),
            current: now.lines.len()..now.lines.len(),
        };
        let mut old_start = 0;
        let mut new_start = 0;
        hunks
            .iter()
            .chain([&end])
            .any(|Hunk { baseline, current }| {
                let old = old_start..baseline.start;
                let new = new_start..current.start;
                old_start = baseline.end;
                new_start = current.end;
                let mut unchanged = self.marked(&old).zip(now.marked(&new));
                unchanged.any(|((text, was_test), (_, is_test))| {
                    was_test != is_test && !self.is_neutral(text)
                })
            })
    }
}

fn comment_start(path: &str) -> &'static str {
    match paths::extension(path) {
        "py" | "rb" | "sh" | "ex" | "toml" | "ini" | "cfg" => "#",
        _ if paths::is_code(path) => "//",
        // A data file has no comments, and no line starts with a line break.
        _ => "\n",
    }
}
