//! Reads constant expressions, and the constants that a condition compares with.

use std::{collections::BTreeMap, ops::Range};

use crate::{
    lazy_regex::{LazyRegex, regex},
    source::{
        layout::{Layout, MAX_SCAN},
        literals::{self, Value},
        tokens::last_word,
    },
};

/// A longer expression is not read, which keeps the work linear however deeply code is nested.
pub const MAX_LENGTH: usize = 5 * MAX_SCAN;

/// Returns the values in `range` if it holds nothing else, apart from brackets and constructors.
pub fn read(layout: &Layout, range: Range<usize>) -> Option<Vec<Value>> {
    static WORD: LazyRegex = regex(r"\b[A-Za-z_]\w*(\s*[(:{\x22])?");
    static WRAPPER: LazyRegex = regex(concat!(
        r"\A([tT]rue|[fF]alse|None|null|nil|undefined|vec|new|from|into|to_\w+|set|tuple|list|map|of",
        r"|u?int\d*|float\d*|string|byte|bool|print|asList|[bru]\x22)\b|\A[bru]\x22|\A[A-Z]\w*[({]|:\z",
    ));
    let code = layout.code(range.clone());
    let is_constant = code.len() <= MAX_LENGTH
        && !code.trim().is_empty()
        && WORD
            .find_all(code)
            .all(|word| WRAPPER.is_match(&code[word]));
    is_constant.then(|| values(layout, range))
}

fn values(layout: &Layout, range: Range<usize>) -> Vec<Value> {
    let is_separator = |at| layout.code(0..at).ends_with("join(");
    literals::find(layout, range)
        .into_iter()
        .filter(|literal| !is_separator(literal.span.start))
        .map(|literal| literal.value)
        .collect()
}

/// Splits `range` at the matches of `separator` that are not inside brackets.
pub fn split(layout: &Layout, range: Range<usize>, separator: &LazyRegex) -> Vec<Range<usize>> {
    let mut top_level = layout.walk(range.start).peekable();
    let mut parts = Vec::new();
    let mut start = range.start;
    for found in separator.find_all(layout.code(range.clone())) {
        let at = range.start + found.start;
        while top_level.next_if(|&next| next < at).is_some() {}
        if top_level.peek() == Some(&at) {
            parts.push(start..at);
            start = range.start + found.end;
        }
    }
    parts.push(start..range.end);
    parts
}

/// Returns the elements of the list whose bracket is at `open`.
pub fn elements(layout: &Layout, open: usize) -> Vec<Range<usize>> {
    layout.arguments(open + 1..layout.step(open) - 1)
}

/// Reads the conditions of one file.
pub struct Conditions<'a> {
    layout: &'a Layout,
    /// Maps the name of each collection that is written out to the offset of its bracket.
    pub collections: BTreeMap<&'a str, Vec<usize>>,
}

impl<'a> Conditions<'a> {
    pub fn new(layout: &'a Layout) -> Self {
        static ASSIGNMENT: LazyRegex = regex(concat!(
            r"\b\w+ *(: [^=\n]{1,60}|:)?= *",
            r"(map\[[^{\n]+\{|\[\]\w+\{|(&|vec!|(new )?[\w:.]*([sS]et|Map|from|dict|freeze)\(\s*)?[\[{(])",
        ));
        let mut collections: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for found in ASSIGNMENT.find_all(&layout.code) {
            let name = layout.code(found.clone()).split([' ', ':', '=']).next();
            let brackets = collections.entry(name.unwrap_or_default()).or_default();
            brackets.push(found.end - 1);
        }
        Self {
            layout,
            collections,
        }
    }

    /// Lists the inputs that the condition in `range` singles out.
    pub fn inputs(&self, range: Range<usize>) -> Vec<Vec<Value>> {
        static OR: LazyRegex = regex(r"\|\||\bor\b");
        static AND: LazyRegex = regex(r"&&|\band\b");
        static EQUALITY: LazyRegex = regex(r"[^!=<>]==|[eE]quals?\(|\.eq\(");
        static NOT_THE_INPUT: LazyRegex =
            regex(r"%|!=|\bnot\b|\b(len|length|size|count|typeof)\b|\w *[-+*/&] *\w");
        let layout = self.layout;
        let mut inputs = Vec::new();
        if range.len() > MAX_LENGTH {
            return inputs;
        }
        for alternative in split(layout, self.unwrapped(range), &OR) {
            let mut input = Vec::new();
            for term in split(layout, self.unwrapped(alternative), &AND) {
                let code = layout.code(term.clone());
                if NOT_THE_INPUT.is_match(code) {
                    continue;
                }
                if EQUALITY.is_match(code) {
                    input.extend(self.compared_values(term));
                } else {
                    inputs.extend(self.members(term));
                }
            }
            inputs.push(input);
        }
        inputs.retain(|input| !input.is_empty());
        inputs
    }

    /// Returns the constant in a comparison, whether it is written there or has a name.
    fn compared_values(&self, term: Range<usize>) -> Vec<Value> {
        let layout = self.layout;
        let written = values(layout, term.clone());
        if !written.is_empty() {
            return written;
        }
        let name = last_word(layout.code(term.clone())).unwrap_or_default();
        let brackets = self.collections.get(name).map_or(&[][..], Vec::as_slice);
        let latest = brackets[..brackets.partition_point(|&at| at < term.start)].last();
        latest
            .and_then(|&open| read(layout, open..layout.step(open)))
            .unwrap_or_default()
    }

    /// Returns `range` without the parentheses around it, if it has any.
    fn unwrapped(&self, range: Range<usize>) -> Range<usize> {
        let start = self.layout.skip_space(range.start);
        let end = self.layout.step(start);
        let is_wrapped = self.layout.byte(start) == b'('
            && (start + 2..=range.end).contains(&end)
            && self.layout.code(end..range.end).trim().is_empty();
        if is_wrapped {
            start + 1..end - 1
        } else {
            range
        }
    }

    /// Lists the members of the collection, if `term` tests for membership of one.
    fn members(&self, term: Range<usize>) -> Vec<Vec<Value>> {
        static IN: LazyRegex = regex(r"\bin\b");
        static CONTAINS: LazyRegex = regex(r"\.(includes|has|contains|include\?)\(");
        static MATCHES: LazyRegex = regex(r"\bmatches!\([^,]+,");
        static BAR: LazyRegex = regex(r"\|");
        let layout = self.layout;
        let code = layout.code(term.clone());
        let collection = if let Some(found) = IN.find(code) {
            term.start + found.end..term.end
        } else if let Some(found) = CONTAINS.find(code) {
            term.start..term.start + found.start
        } else if let Some(found) = MATCHES.find(code) {
            let end = term.start + code.rfind(')').unwrap_or(code.len());
            let patterns = split(layout, term.start + found.end..end, &BAR).into_iter();
            return patterns.filter_map(|each| read(layout, each)).collect();
        } else {
            return Vec::new();
        };
        let written = layout.code(collection.clone());
        let open = match written
            .find(['[', '{'])
            .filter(|_| !written.trim().starts_with('('))
        {
            Some(offset) => Some(collection.start + offset),
            None if written.trim().starts_with('(') => Some(layout.skip_space(collection.start)),
            None => self.collections.get(written.trim()).map(|all| all[0]),
        };
        let members = open.map(|open| elements(layout, open)).unwrap_or_default();
        members
            .into_iter()
            // The entries of a dictionary are read as a table.
            .filter(|member| layout.find_top_level(b':', member.clone()).next().is_none())
            .filter_map(|member| read(layout, member))
            .collect()
    }
}
