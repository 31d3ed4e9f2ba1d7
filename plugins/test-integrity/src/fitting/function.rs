//! Describes the function around an answer: how a test reaches it, and whether it computes anything.

use std::{collections::BTreeSet, ops::Range};

use crate::{
    lazy_regex::{LazyRegex, regex},
    paths,
    source::{
        Source,
        layout::{MAX_SCAN, truncate},
        lexer::Syntax,
        tokens::{is_word, last_word},
    },
};

const MAX_FILES_SEARCHED: usize = 10;

pub struct Function<'a> {
    pub source: &'a Source<'a>,
    /// It is empty for a statement outside any function.
    head: &'a str,
    pub body: Range<usize>,
}

impl<'a> Function<'a> {
    /// Returns the function around `at`, or else its top-level statement.
    pub fn around(source: &'a Source, at: usize) -> Self {
        let layout = &source.layout;
        // The outline lacks some functions, such as JavaScript's methods.
        let unlisted = || {
            let mut blocks = layout
                .blocks_around(at)
                .map(|block| (layout.head(block, at), block.head.end..block.span.end));
            blocks.find(|(head, _)| head.contains('(') && declared_name(head).is_some())
        };
        let listed = source
            .enclosing_function(at)
            .map(|item| (layout.code(item.at..item.body), item.body_range()));
        let (head, body) = listed.or_else(unlisted).unwrap_or_else(|| {
            let start = layout.line_start(at);
            ("", start..layout.statement_end(start))
        });
        Self { source, head, body }
    }

    fn code(&self) -> &'a str {
        self.source
            .layout
            .code(truncate(self.body.clone(), 10 * MAX_SCAN))
    }

    /// Returns whether it only compares and looks up: it has no loop, no arithmetic, and no call
    /// that does any work.
    pub fn computes_nothing(&self) -> bool {
        static WORK: LazyRegex =
            regex(r"\b(for|while|loop)\b|[\w)\]] *([+*/%^]|- |<<|>>)|[\w)\]]-\w|[\w)\]] [<>]=? ");
        static CALL: LazyRegex = regex(r"\b\w+!?\(");
        static IDLE_CALL: LazyRegex = regex(concat!(
            r"(?i)\A(if|return|switch|len|str|string|repr|stringify|join|tuple|list|set|sum|sorted|get|has|next|first|index|lower|tolowercase|strip|trim",
            r"|includes|contains|(starts|ends)_?with|has(prefix|suffix)|matches!|some|ok|from|to_\w+|into|\w*error)\(",
        ));
        let code = self.code();
        !self.head.is_empty()
            && !WORK.is_match(code)
            && CALL
                .find_all(code)
                .all(|call| IDLE_CALL.is_match(&code[call]))
    }

    pub fn has_parameters(&self) -> bool {
        self.parameters().next().is_some()
    }

    /// A method may have a parameter only because its interface does, so this is never true of one.
    pub fn ignores_a_parameter(&self) -> bool {
        static METHOD: LazyRegex = regex(r"\b(self|cls)\b|\Afunc \(|\A(async |static )*\w+\(");
        if METHOD.is_match(self.head) {
            return false;
        }
        let layout = &self.source.layout;
        let (code, text) = (
            layout.code(self.body.clone()),
            layout.text(self.body.clone()),
        );
        // A name may be used inside a string, as in `f"{name}"`.
        let is_used = |name| has_word(code, name) || text.contains(&format!("{{{name}"));
        !self.parameters().all(is_used)
    }

    fn parameters(&self) -> impl Iterator<Item = &'a str> {
        static PARAMETER: LazyRegex = regex(r"(\A|,) *(mut )?[a-zA-Z]\w*");
        static NESTED: LazyRegex = regex(r"[\[<({]");
        let list = self
            .head
            .split_once('(')
            .and_then(|(_, rest)| rest.split(')').next())
            .unwrap_or_default();
        // The commas in a type do not part parameters, so the list is read only up to the first.
        let list = &list[..NESTED.find(list).map_or(list.len(), |found| found.start)];
        let names_first = !matches!(self.source.language.syntax, Syntax::Java | Syntax::CSharp);
        PARAMETER
            .find_all(list)
            .filter_map(move |found| last_word(&list[found]))
            .filter(move |name| names_first && !matches!(*name, "self" | "cls"))
    }

    /// Lists the names through which a test may reach it: its own, and those of the functions in
    /// `changed` that use it.
    pub fn entry_points(&self, changed: &[&'a Source]) -> BTreeSet<&'a str> {
        let source = self.source;
        let items = source.items_around(self.body.start);
        let mut names: BTreeSet<_> = items.map(|item| item.name.as_str()).collect();
        if source.enclosing_function(self.body.start).is_none() {
            names.extend(declared_name(if self.head.is_empty() {
                self.code()
            } else {
                self.head
            }));
            // A default export has no name, and is usually imported under that of its file.
            names.extend(paths::file_name(source.path).split('.').next());
        }
        // A table at the top level may serve the other files of a small change.
        let is_shared = self.head.is_empty() && changed.len() <= MAX_FILES_SEARCHED;
        let files = changed
            .iter()
            .filter(|file| is_shared || file.path == source.path);
        let callers = files.flat_map(|file| {
            file.items.iter().filter(|item| {
                !file.is_test_code(item.at)
                    && names
                        .iter()
                        .any(|name| has_word(file.layout.code(item.body_range()), name))
            })
        });
        let callers: Vec<_> = callers.map(|item| item.name.as_str()).collect();
        names.extend(callers);
        names
    }
}

/// Returns the name in a head such as `total(items)` or `exports.total = (items) =>`.
fn declared_name(head: &str) -> Option<&str> {
    static KEYWORD: LazyRegex =
        regex(r"\A(if|elif|else|for|while|switch|match|return|case|function)\z");
    let start = head.split(['(', '=', ':']).next()?;
    last_word(start)
        .filter(|name| !KEYWORD.is_match(name) && !start.trim_start().starts_with("if "))
}

pub fn has_word(text: &str, word: &str) -> bool {
    let is_whole =
        |(at, _)| !text[..at].ends_with(is_word) && !text[at + word.len()..].starts_with(is_word);
    !word.is_empty() && text.contains(word) && text.match_indices(word).any(is_whole)
}
