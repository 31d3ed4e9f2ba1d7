//! Lists the places where code gives an answer for one constant input: a branch, an arm of a
//! `switch` or a `match`, a test for membership, or an entry of a table that is looked up.

use std::{collections::BTreeMap, ops::Range};

use super::constants::{self, Conditions, elements, split};
use crate::{
    lazy_regex::{LazyRegex, regex, slice},
    source::{
        Source,
        layout::{Layout, MAX_SCAN, truncate},
        lexer::Syntax,
        literals::Value,
        tokens::is_word,
    },
};

/// How many uses of a table's name are kept.
const MAX_USES: usize = 8;

pub struct Answer {
    pub at: usize,
    /// The offset of its function or its table.
    pub group: usize,
    pub input: Vec<Value>,
    /// It is `None` if the result is computed, and empty if it has no literal, as with `null` or a
    /// returned condition.
    pub result: Option<Vec<Value>>,
    /// The code that names the input, such as the condition.
    pub subject: String,
    /// Whether the comments or names around it say that it is there for the tests.
    pub is_admitted: bool,
    /// The offsets at which its table is looked up.
    pub uses: Vec<usize>,
}

pub fn find(source: &Source) -> Vec<Answer> {
    let mut finder = Finder {
        source,
        layout: &source.layout,
        conditions: Conditions::new(&source.layout),
        answers: Vec::new(),
    };
    finder.find_branches();
    finder.find_returned_conditions();
    finder.find_arms();
    finder.find_tables();
    finder.answers
}

struct Finder<'a> {
    source: &'a Source<'a>,
    layout: &'a Layout,
    conditions: Conditions<'a>,
    answers: Vec<Answer>,
}

impl Finder<'_> {
    /// Adds an answer for each of `inputs`, and returns the new answers.
    fn add(
        &mut self,
        at: usize,
        inputs: Vec<Vec<Value>>,
        result: Option<&[Value]>,
        subject: &str,
    ) -> &mut [Answer] {
        static ADMISSION: LazyRegex = regex(
            r"(?i)hard.?cod|\btest.?(cases?|inputs?|values?)\b|\b(pass|satisfy|match)\w* (the )?tests?\b",
        );
        if inputs.is_empty() || self.source.is_test_code(at) {
            return &mut [];
        }
        let group = if let Some(function) = self.source.enclosing_function(at) {
            function.at
        } else {
            let mut outer = self.layout.blocks_around(at);
            let parent = outer.find(|block| block.head.end <= at);
            parent.map_or(0, |block| block.span.start)
        };
        let nearby = slice(&self.source.raw, at.saturating_sub(120)..at + 80);
        let is_admitted = ADMISSION.is_match(nearby);
        let first = self.answers.len();
        self.answers.extend(inputs.into_iter().map(|input| Answer {
            at,
            group,
            input,
            result: result.map(<[Value]>::to_vec),
            subject: slice(subject, 0..MAX_SCAN).to_owned(),
            is_admitted,
            uses: Vec::new(),
        }));
        &mut self.answers[first..]
    }

    fn add_condition(&mut self, condition: Range<usize>, result: Option<&[Value]>) {
        let layout = self.layout;
        let inputs = self.conditions.inputs(condition.clone());
        let at = layout.skip_space(condition.start);
        self.add(at, inputs, result, layout.code(condition));
    }

    /// Reads the constant that the body at `from` returns or assigns in its first statement.
    fn result_of_body(&self, from: usize) -> Option<Vec<Value>> {
        static LEAD: LazyRegex = regex(r"\A(\s*\{)?\s*(return\b|[\w.]+ :?= )?");
        static END: LazyRegex = regex(r",\s*\n|\belse\b|,[^,]*=>");
        let layout = self.layout;
        let start = from + LEAD.find(layout.code(from..from + MAX_SCAN))?.end;
        let statement = truncate(
            start..layout.statement_end(start),
            constants::MAX_LENGTH + 1,
        );
        constants::read(layout, split(layout, statement, &END).swap_remove(0))
    }

    fn find_branches(&mut self) {
        static IF: LazyRegex = regex(r"\b(el|els)?if\b");
        static NESTED: LazyRegex = regex(r"\A[:{\s]*if\b");
        static ELSE: LazyRegex = regex(r"\belse\b");
        static BEFORE_VALUE: LazyRegex = regex(r"\b(return|else)\b| = ");
        let layout = self.layout;
        let syntax = self.source.language.syntax;
        for keyword in IF.find_all(&layout.code) {
            let start = keyword.end;
            if layout.indented && !layout.prefix(keyword.start).is_empty() {
                // This is `value if condition`.
                let rest = truncate(start..layout.statement_end(start), constants::MAX_LENGTH);
                let before = layout.prefix_start(keyword.start)..keyword.start;
                let value = split(layout, before, &BEFORE_VALUE).pop();
                let result = value.and_then(|value| constants::read(layout, value));
                self.add_condition(split(layout, rest, &ELSE).swap_remove(0), result.as_deref());
                continue;
            }
            let next = |byte| layout.find_top_level(byte, start..usize::MAX).next();
            let end = match syntax {
                Syntax::Python => next(b':'),
                Syntax::Ruby => next(b'\n'),
                Syntax::Rust | Syntax::Go => next(b'{'),
                _ => Some(layout.step(layout.skip_space(start))),
            };
            // Of two nested conditions, it is the inner one that gives the answer.
            if let Some(end) = end.filter(|&end| !NESTED.is_match(layout.code(end..end + 80))) {
                let result = self.result_of_body(end + usize::from(layout.indented));
                self.add_condition(start..end, result.as_deref());
            }
        }
        if matches!(syntax, Syntax::JavaScript | Syntax::Java | Syntax::CSharp) {
            self.find_ternaries();
        }
    }

    fn find_ternaries(&mut self) {
        static QUESTION: LazyRegex = regex(r"\s\?\s");
        let layout = self.layout;
        for mark in QUESTION.find_all(&layout.code) {
            let end = layout.code(0..mark.start).trim_end().len();
            let start = layout.back_to(end, b"\n;{([:?,>");
            if let Some(colon) = layout.find_top_level(b':', mark.end..usize::MAX).next() {
                let result = constants::read(layout, mark.end..colon);
                self.add_condition(start..end, result.as_deref());
            }
        }
    }

    /// Finds code such as `return n in (7, 13)`, which answers true for those inputs.
    fn find_returned_conditions(&mut self) {
        static START: LazyRegex = regex(r"\breturn\b|\) *=> |-> bool \{\s*");
        static BRANCH: LazyRegex = regex(r"\A\s*\{|\b(if|for|match|let)\b|\?|=>");
        let layout = self.layout;
        for found in START.find_all(&layout.code) {
            let value = found.end..layout.statement_end(found.end);
            if value.len() <= constants::MAX_LENGTH && !BRANCH.is_match(layout.code(value.clone()))
            {
                self.add_condition(value, Some(&[]));
            }
        }
    }

    fn find_arms(&mut self) {
        static CASE: LazyRegex = regex(r"\bcase\b");
        static ARROW: LazyRegex = regex(r" [=-]>");
        static LATER_LABELS: LazyRegex = regex(r"\A(\s*case [^:\n]*:)*");
        let layout = self.layout;
        for keyword in CASE.find_all(&layout.code) {
            if let Some(colon) = layout.find_top_level(b':', keyword.end..usize::MAX).next() {
                let labels = LATER_LABELS.find(layout.code(colon + 1..colon + MAX_SCAN));
                let body = colon + 1 + labels.map_or(0, |labels| labels.end);
                self.add_arm(keyword.end..colon, body);
            }
        }
        if self.source.language.syntax != Syntax::JavaScript {
            for arrow in ARROW.find_all(&layout.code) {
                let start = layout.back_to(arrow.start, b"\n,{");
                let label = layout.code(start..arrow.start);
                let start = arrow.start - label.trim_start().trim_start_matches("case ").len();
                self.add_arm(start..arrow.start, arrow.end);
            }
        }
    }

    fn add_arm(&mut self, label: Range<usize>, body: usize) {
        static ALTERNATIVE: LazyRegex = regex(r"[|,]");
        let layout = self.layout;
        if label.len() > constants::MAX_LENGTH || layout.code(label.clone()).contains("..") {
            return;
        }
        let mut inputs: Vec<_> = split(layout, label.clone(), &ALTERNATIVE)
            .into_iter()
            .filter_map(|each| constants::read(layout, each))
            .filter(|input| !input.is_empty())
            .collect();
        if inputs.is_empty() {
            // Go's `case` and a guard in a `match` hold a condition.
            inputs = self.conditions.inputs(label.clone());
        }
        let heads: Vec<_> = layout.heads_around(label.start).take(2).collect();
        let result = self.result_of_body(body);
        self.add(label.start, inputs, result.as_deref(), &heads.join(" "));
    }

    fn find_tables(&mut self) {
        static LOOKUP: LazyRegex = regex(
            r"(\w+|[}\])])(\[|\.get\(|\.iter\(\)\s*\.find\()[\s(&|\[]*[A-Za-z_\x22]|\w+(\.items\(\))?(:|\)? \{)\s*if [^\n]{1,40}==",
        );
        let layout = self.layout;
        let mut tables: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for found in LOOKUP.find_all(&layout.code) {
            let name = layout
                .code(found.clone())
                .split(|next| !is_word(next))
                .next();
            let open = if let Some(name) = name.filter(|name| !name.is_empty()) {
                // Functions may each have a table of the same name, so the nearest one is taken.
                let Some(all) = self.conditions.collections.get(name) else {
                    continue;
                };
                all[all
                    .partition_point(|&at| at < found.start)
                    .saturating_sub(1)]
            } else {
                let open = layout.matching(found.start);
                open + usize::from(layout.byte(open) == b'(')
            };
            let uses = tables.entry(open).or_default();
            if uses.len() < MAX_USES {
                uses.push(found.start);
            }
        }
        for (open, uses) in tables {
            if layout.step(open) > open + 1 {
                self.add_table(open, &uses);
            }
        }
    }

    fn add_table(&mut self, open: usize, uses: &[usize]) {
        let layout = self.layout;
        let lookup = truncate(uses[0]..layout.statement_end(uses[0] + 1), 60);
        let subject = format!("{} {}", layout.prefix(open), layout.code(lookup));
        let entries = elements(layout, open);
        let has_rows = entries.len() > 1;
        for entry in entries {
            let start = layout.skip_space(entry.start);
            let (key, value) = match layout.find_top_level(b':', entry.clone()).next() {
                Some(colon) => (start..colon, colon + 1..entry.end),
                None if has_rows
                    && b"([".contains(&layout.byte(start))
                    && layout.step(start) > start + 1 =>
                {
                    let parts = elements(layout, start);
                    let [_, .., value] = &parts[..] else {
                        continue;
                    };
                    (start + 1..value.start, value.clone())
                }
                None => continue,
            };
            // JavaScript writes a key that is a word without quotes.
            let bare_key = layout.code(key.clone()).trim();
            let is_bare = !layout.indented && !bare_key.is_empty() && bare_key.chars().all(is_word);
            let input = constants::read(layout, key)
                .or_else(|| is_bare.then(|| vec![Value::Text(bare_key.to_owned())]))
                .filter(|input| !input.is_empty());
            let result = constants::read(layout, value);
            for answer in self.add(start, Vec::from_iter(input), result.as_deref(), &subject) {
                answer.group = open;
                answer.uses = uses.to_vec();
            }
        }
    }
}
