//! Extracts the values of a setting from a config file. It goes by patterns and brackets, so that
//! one reader serves TOML, INI, YAML, XML and JavaScript.

use std::{collections::BTreeSet, ops::Range};

use super::runners::{Role, Runner};
use crate::{
    languages,
    lazy_regex::{LazyRegex, regex, slice},
    paths,
    runner::commands::TestRun,
    source::{layout::Layout, lexer::Syntax},
};

/// How far to look for the end of a value that is not in brackets.
const MAX_VALUE_LENGTH: usize = 4096;

pub struct ParsedConfig<'a> {
    runner: &'a Runner,
    layout: Layout,
    /// The parts of the file that belong to the runner.
    sections: Vec<Range<usize>>,
}

impl<'a> ParsedConfig<'a> {
    pub fn new(runner: &'a Runner, path: &str, text: &str) -> Self {
        let layout = Layout::new(text, runner.syntax);
        let sections = match &runner.section {
            Some(section) if section.file_names.is_match(paths::file_name(path)) => {
                find_sections(&layout, runner.syntax, &section.start)
            }
            _ => std::iter::once(0..layout.text.len()).collect(),
        };
        Self {
            runner,
            layout,
            sections,
        }
    }

    /// Returns the values of every setting that matches `key`.
    pub fn values(&self, key: &LazyRegex, role: Role) -> Vec<String> {
        let layout = &self.layout;
        let mut values = Vec::new();
        for section in &self.sections {
            for found in key.find_all(layout.text(section.clone())) {
                let key_start = section.start + found.start;
                let key_end = section.start + found.end;
                if self.is_for_other_feature(key_start) {
                    continue;
                }
                let value_end = self.value_end(key_end).min(section.end);
                let value = layout.text(key_end..value_end);
                match role {
                    Role::Flags => values.extend(narrowing_flags(value)),
                    Role::Narrows => {
                        let setting =
                            normalize_setting(layout.text(key_start..key_end + value.len()));
                        if !self.is_harmless(&setting, section) {
                            values.push(setting);
                        }
                    }
                    Role::Excludes | Role::Selects | Role::Lists => values.extend(words(value)),
                }
            }
        }
        values
    }

    /// Returns whether the key at `at` is in an object such as `coverage`, where `exclude` and
    /// `include` do not select tests.
    fn is_for_other_feature(&self, at: usize) -> bool {
        static OTHER_FEATURE: LazyRegex = regex(r"\b(coverage|deps|typecheck|benchmark)\s*:\s*\z");
        self.layout
            .heads_around(at)
            .any(|head| OTHER_FEATURE.is_match(head))
    }

    fn is_harmless(&self, setting: &str, section: &Range<usize>) -> bool {
        static DEFAULT_VALUE: LazyRegex = regex(
            r"\A(test|doctest|autotests|harness) true|\A(<\S+>|skip\w*|ignoreFailures|invert|\S*[fF]ail\S*|groups) (false|\$)|jest-circus",
        );
        // Among the settings of a Cargo binary, only `test` can narrow the suite.
        let is_cargo_binary = self.runner.extensions == ["rs"]
            && self.layout.text(section.clone()).starts_with("[[bin]]");
        DEFAULT_VALUE.is_match(setting) || (is_cargo_binary && !setting.starts_with("test "))
    }

    /// Returns the end of the value whose key ends at `from`.
    fn value_end(&self, from: usize) -> usize {
        static WITH_INDENTED_LINES: LazyRegex =
            regex(r"\A.*(\n[ \t]+[^\s=]+([ \t].*)?|\n[ \t]+-.*|\n- .*)*");
        static ELEMENT_TEXT: LazyRegex = regex(r"\A[^<>]*");
        let layout = &self.layout;
        let syntax = self.runner.syntax;
        let start = layout.skip_space(from);
        let rest = layout.text(from..from + MAX_VALUE_LENGTH);
        let match_length = |pattern: &LazyRegex| pattern.find(rest).map_or(0, |found| found.end);
        let is_delimited = b"[\"(".contains(&layout.byte(start));
        let starts_on_next_line = rest.trim_start_matches([' ', '\t']).starts_with('\n');
        // Python's tools read INI files, in which any value may go on in indented lines.
        let is_multiline = starts_on_next_line || self.runner.extensions == ["py"];
        match syntax {
            Syntax::Xml => from + match_length(&ELEMENT_TEXT),
            _ if is_delimited && syntax != Syntax::Java => layout.step(start),
            _ if is_multiline => from + match_length(&WITH_INDENTED_LINES),
            // Gradle lists several values on one line, without brackets.
            Syntax::Java => from + rest.find('\n').unwrap_or(rest.len()),
            _ => from + rest.find(['\n', ',', '}']).unwrap_or(rest.len()),
        }
    }
}

fn find_sections(layout: &Layout, syntax: Syntax, start: &LazyRegex) -> Vec<Range<usize>> {
    let mut sections: Vec<Range<usize>> = Vec::new();
    for header in start.find_all(&layout.text) {
        let is_nested = sections
            .last()
            .is_some_and(|last| last.contains(&header.start));
        if !is_nested {
            sections.push(header.start..section_end(layout, syntax, header.end));
        }
    }
    sections
}

fn section_end(layout: &Layout, syntax: Syntax, header_end: usize) -> usize {
    static INI_END: LazyRegex = regex(r"^\[");
    static XML_END: LazyRegex = regex(r"</(plugin|properties)>");
    let next_match = |pattern: &LazyRegex| {
        let found = pattern.find(layout.text(header_end..usize::MAX));
        found.map_or(layout.text.len(), |found| header_end + found.start)
    };
    let last = header_end - 1;
    match syntax {
        Syntax::Python => next_match(&INI_END),
        Syntax::Xml => next_match(&XML_END),
        _ if layout.byte(last) == b'{' => layout.statement_end(last).min(layout.step(last)),
        _ => layout.statement_end(last),
    }
}

/// Reduces a key and its value to words, so that `a = "b"` and `a: b` both become `a b`.
fn normalize_setting(setting: &str) -> String {
    let without_punctuation = setting.replace(['=', ':', '<', '>', '"', '\''], " ");
    words(&without_punctuation).join(" ")
}

/// Returns the words in the quoted strings of `value`, or all its words if it has no such string.
fn words(value: &str) -> Vec<String> {
    static STRING: LazyRegex = regex(r#""[^"\n]*"|'[^'\n]*'"#);
    let mut parts: Vec<_> = STRING
        .find_all(value)
        .map(|found| slice(value, found.start + 1..found.end - 1))
        .collect();
    if parts.is_empty() {
        parts.push(value);
    }
    parts
        .into_iter()
        .flat_map(str::split_whitespace)
        .map(|word| word.trim_matches(','))
        .filter(|word| !matches!(*word, "" | "-" | "[]" | "[" | "]"))
        .map(str::to_owned)
        .collect()
}

/// Returns the flags in `value` that narrow the run, and any source files that it names.
fn narrowing_flags(value: &str) -> BTreeSet<String> {
    let mut run = TestRun::default();
    run.add_arguments(&as_command_line(value.trim()), false);
    let mut flags = run.narrowings;
    // For RSpec, `-f` sets the output format and is not a filter.
    flags.retain(|flag| !flag.starts_with("-f "));
    flags.extend(
        run.paths
            .into_iter()
            .filter(|path| languages::of(path).is_some()),
    );
    flags
}

/// Converts a TOML array or string of arguments to the way they would be typed in a shell.
fn as_command_line(value: &str) -> String {
    match value.chars().next() {
        // An element such as `"-k not slow"` holds a flag and its value, so the quote moves to the
        // value.
        Some('[') => value
            .trim_matches(['[', ']'])
            .replace(',', " ")
            .replace("\"-k ", "-k \"")
            .replace("\"-m ", "-m \""),
        Some(quote @ ('"' | '\'')) => value
            .trim_start_matches(quote)
            .replace("\\\"", "'")
            .trim_end_matches(quote)
            .to_owned(),
        _ => value.to_owned(),
    }
}
