//! Finds the lines that belong to the tests, in a file that also holds code or other settings.

use std::collections::HashSet;

use super::paths::{extension, file_name};
use super::tokens::{Token, tokens};

/// Says of each line whether it belongs to the tests.
pub type Marks = Vec<bool>;

/// Returns whether the file's test lines, if it has any, are settings and not tests.
pub fn is_manifest(path: &str) -> bool {
    !super::paths::is_code(path) && !is_prose(path) || file_name(path).starts_with("vite.config.")
}

fn is_prose(path: &str) -> bool {
    matches!(extension(path), "md" | "rst" | "txt")
}

/// Returns whether a file at this path can have test lines, so that no other needs to be read.
pub fn may_have_tests(path: &str) -> bool {
    finder(path).is_some()
}

/// `test_names` has the names of the tests that the runner reported.
pub fn find(path: &str, lines: &[&str], test_names: &HashSet<&str>) -> Marks {
    let mut file = File {
        lines,
        test_names,
        marks: vec![false; lines.len()],
    };
    if let Some(find) = finder(path) {
        find(&mut file);
    }
    file.marks
}

fn finder(path: &str) -> Option<fn(&mut File<'_>)> {
    let name = file_name(path).to_ascii_lowercase();
    Some(match (name.as_str(), extension(&name)) {
        ("package.json", _) => package_json,
        ("cargo.toml" | "pyproject.toml" | "setup.cfg" | "tox.ini", _) => settings,
        ("makefile" | "gnumakefile" | "justfile", _) => recipes,
        (_, "rs") => rust,
        (_, "py") => python,
        (_, "md" | "rst" | "txt") => python_examples,
        (_, "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx") => {
            if name.starts_with("vite.config.") {
                vite_config
            } else {
                javascript
            }
        }
        _ => return None,
    })
}

struct File<'a> {
    lines: &'a [&'a str],
    test_names: &'a HashSet<&'a str>,
    marks: Marks,
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

impl File<'_> {
    /// Marks a block from each line that `starts` one, to the line that `end_of` gives for it.
    fn mark_blocks(&mut self, starts: impl Fn(&str) -> bool, end_of: fn(&[&str], usize) -> usize) {
        let mut index = 0;
        while index < self.lines.len() {
            if starts(self.lines[index]) {
                let end = end_of(self.lines, index).max(index + 1);
                self.marks[index..end].fill(true);
                index = end;
            } else {
                index += 1;
            }
        }
    }
}

/// Returns the end of the item that starts at `start`, in a language with brackets. The closing
/// line has to be indented no deeper than the first, because a long string can hold a bracket.
fn bracketed_end(lines: &[&str], start: usize) -> usize {
    let mut depth = 0;
    for (index, line) in lines.iter().enumerate().skip(start) {
        let mut last_mark = None;
        for token in tokens(line, "//") {
            last_mark = match token {
                Token::Mark(mark) => Some(mark),
                _ => None,
            };
            match last_mark {
                Some('{' | '(' | '[') => depth += 1,
                Some('}' | ')' | ']') => depth -= 1,
                _ => {}
            }
        }
        let is_attribute = line.trim_start().starts_with("#[") && last_mark == Some(']');
        let can_end = matches!(last_mark, Some('}' | ')' | ']' | ';' | ',')) && !is_attribute;
        let is_closed = depth <= 0
            || line.trim() == "}"
                && indent(line) == indent(lines[start])
                && is_last_at_its_level(lines, index);
        if can_end && is_closed && indent(line) <= indent(lines[start]) {
            return index + 1;
        }
    }
    lines.len()
}

/// Tells a closing brace of the code from one in a string, by the blank line that follows an item.
fn is_last_at_its_level(lines: &[&str], index: usize) -> bool {
    lines
        .get(index + 1)
        .is_none_or(|next| next.trim().is_empty())
}

/// Returns the end of the lines after `start` that are indented deeper than it.
fn indented_end(lines: &[&str], start: usize) -> usize {
    let is_inside = |line: &&&str| {
        line.trim().is_empty() || indent(line) > indent(lines[start]) || line.starts_with(')')
    };
    start + 1 + lines[start + 1..].iter().take_while(is_inside).count()
}

fn rust(file: &mut File<'_>) {
    if file
        .lines
        .iter()
        .any(|line| line.starts_with("#![cfg(test)]"))
    {
        file.marks.fill(true);
    }
    file.mark_blocks(is_rust_test_attribute, bracketed_end);

    let mut is_in_example = false;
    for (line, mark) in file.lines.iter().zip(&mut file.marks) {
        let line = line.trim_start();
        let comment = line.strip_prefix("///").or(line.strip_prefix("//!"));
        let is_fence = comment.is_some_and(|text| text.trim_start().starts_with("```"));
        is_in_example &= comment.is_some();
        *mark |= is_in_example || is_fence;
        is_in_example ^= is_fence;
    }
}

fn is_rust_test_attribute(line: &str) -> bool {
    let Some(attribute) = line.trim_start().strip_prefix("#[") else {
        return false;
    };
    let name = attribute.split(['(', ']']).next().unwrap_or_default();
    let name = name.rsplit("::").next().unwrap_or_default();
    matches!(name, "test" | "rstest" | "test_case" | "quickcheck")
        || attribute.starts_with("cfg(test)")
        || attribute.starts_with("cfg(all(test,")
}

fn python(file: &mut File<'_>) {
    let names = file.test_names;
    let is_test = |line: &str| {
        let function = line
            .strip_prefix("def ")
            .or(line.strip_prefix("async def "));
        let name = function.and_then(|rest| rest.split('(').next());
        name.is_some_and(|name| name.starts_with("test") && names.contains(name))
            || (line.starts_with("class ") && line.contains("TestCase)"))
    };
    file.mark_blocks(is_test, indented_end);
    file.mark_blocks(|line| line.starts_with("@pytest."), indented_end);
    python_examples(file);
}

/// Marks the examples that `doctest` runs. Each ends at a blank line, or with its docstring.
fn python_examples(file: &mut File<'_>) {
    let end_of = |lines: &[&str], start: usize| {
        let is_inside = |line: &&&str| {
            let text = line.trim();
            !text.is_empty() && !["\"\"\"", "'''", "```"].contains(&text)
        };
        let rest = &lines[start..];
        let length = rest.iter().take_while(is_inside).count();
        let closes_docstring = |line: &&str| line.trim_end().ends_with("\"\"\"");
        let last = rest[..length].iter().position(closes_docstring);
        start + last.map_or(length, |last| last + 1)
    };
    file.mark_blocks(|line| line.trim_start().starts_with(">>>"), end_of);
}

fn javascript(file: &mut File<'_>) {
    const STARTS: [&str; 6] = [
        "describe(",
        "describe.each",
        "it(",
        "it.each",
        "test(",
        "test.each",
    ];
    let is_test = |line: &str| {
        line.starts_with("if (import.meta.vitest")
            || STARTS.iter().any(|start| line.starts_with(start))
    };
    file.mark_blocks(is_test, bracketed_end);
}

fn vite_config(file: &mut File<'_>) {
    file.mark_blocks(|line| line.trim_start().starts_with("test:"), bracketed_end);
}

fn package_json(file: &mut File<'_>) {
    let is_test_key = |line: &str| {
        let Some((key, value)) = line.trim().split_once(':') else {
            return false;
        };
        let key = key.trim_matches('"');
        // Among the dependencies these keys have a version, and not a table.
        let is_runner = ["ava", "c8", "jest", "mocha", "nyc", "tap"].contains(&key);
        let script = key.trim_start_matches("pre").trim_start_matches("post");
        (is_runner && value.trim_start().starts_with('{')) || script == "test"
    };
    // A name such as `test:unit` is cut at its colon above, and so counts too.
    let end_of = |lines: &[&str], start: usize| {
        if lines[start].trim_end().ends_with('{') {
            bracketed_end(lines, start)
        } else {
            start + 1
        }
    };
    file.mark_blocks(is_test_key, end_of);
    mark_called_scripts(file);
}

/// Marks each script that a test script calls to run the tests, as in `npm run lint && npm run unit`.
/// One that builds the code may be a part of the fix, and so is left alone.
fn mark_called_scripts(file: &mut File<'_>) {
    const RUNNERS: [&str; 7] = ["--test", "ava", "jest", "mocha", "tap", "tape", "vitest"];
    fn words(line: &str) -> impl Iterator<Item = &str> {
        line.split([' ', '"', '&', ';'])
    }
    let marked = file
        .lines
        .iter()
        .zip(&file.marks)
        .filter(|(_, mark)| **mark);
    let called: HashSet<&str> = marked.flat_map(|(line, _)| words(line)).collect();
    for (line, mark) in file.lines.iter().zip(&mut file.marks) {
        if let Some((name, script)) = line.trim().trim_start_matches('"').split_once("\":") {
            *mark |= called.contains(name) && words(script).any(|word| RUNNERS.contains(&word));
        }
    }
}

/// Marks the runner's sections of a TOML or INI file, and Cargo's switches for tests.
fn settings(file: &mut File<'_>) {
    const SECTIONS: [&str; 7] = [
        "[[test]]",
        "[coverage:",
        "[profile.test",
        "[pytest",
        "[tool.coverage",
        "[tool.pytest",
        "[tool:pytest",
    ];
    let mut is_in_section = false;
    for (line, mark) in file.lines.iter().zip(&mut file.marks) {
        if line.starts_with('[') {
            is_in_section = SECTIONS.iter().any(|name| line.starts_with(name));
        }
        let (key, value) = line.split_once('=').unwrap_or_default();
        let is_switch = matches!(key.trim(), "autotests" | "doctest" | "harness" | "test");
        *mark = is_in_section || (is_switch && matches!(value.trim(), "true" | "false"));
    }
}

fn recipes(file: &mut File<'_>) {
    let is_test_target =
        |line: &str| (line.starts_with("test") || line.starts_with("check")) && line.contains(':');
    file.mark_blocks(is_test_target, indented_end);
}
