//! Nests the literals of a file by their brackets, so that `[1, (2, 3)]` is seen as one constant.

use std::{iter::successors, ops::Range};

use crate::{
    lazy_regex::{LazyRegex, regex},
    source::{
        Source,
        layout::{Layout, MAX_DEPTH},
        lexer::Syntax,
        literals::{self, Literal, Value},
        tokens::is_word,
    },
};

/// How many bytes before or after a node are looked at to tell what it is for.
const CONTEXT: usize = 80;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Literal,
    /// Any brackets that are not a call or a subscript, including those of `Some(1)` and of a block.
    Group,
    Call,
    Subscript,
}

pub struct Node<'a> {
    pub kind: Kind,
    /// It includes a sign, a type or a callee that is written directly before it.
    pub span: Range<usize>,
    /// The offset of its opening bracket, or of the literal.
    pub open: usize,
    /// The name directly before its bracket.
    pub callee: &'a str,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    /// Whether it holds nothing but literals, keys and constructors.
    pub is_constant: bool,
    literals: Range<usize>,
}

pub struct Tree<'a> {
    pub layout: &'a Layout,
    /// They are in the order of the file, so a parent comes before its children.
    pub nodes: Vec<Node<'a>>,
    literals: Vec<Literal>,
    /// Whether a capital marks a type. In Go and C# it marks functions too.
    has_capital_types: bool,
}

impl<'a> Tree<'a> {
    pub fn new(source: &'a Source) -> Self {
        let layout = &source.layout;
        let mut tree = Self {
            layout,
            nodes: Vec::new(),
            literals: literals::find(layout, 0..layout.code.len()),
            has_capital_types: !matches!(source.language.syntax, Syntax::Go | Syntax::CSharp),
        };
        let mut open = None;
        let mut read = 0;
        let mut at = 0;
        while at < layout.code.len() {
            let rest = &tree.literals[read..];
            let count = rest.iter().take_while(|each| each.span.start <= at).count();
            let byte = layout.byte(at);
            if count > 0 {
                let end = rest[0].span.end;
                let index = tree.add(Kind::Literal, at..end, open, read..read + count);
                tree.nodes[index].is_constant = !is_template(layout, at..end);
                tree.close(index, read + count);
                read += count;
                at = end.max(at + 1);
            } else if byte.is_ascii_alphabetic() || byte == b'_' {
                let length = layout.code[at..].find(|next| !is_word(next));
                let end = length.map_or(layout.code.len(), |length| at + length);
                if let Some(open) = open {
                    tree.nodes[open].is_constant &= tree.is_part_of_constant(at..end);
                }
                at = end;
            } else {
                if b"([{".contains(&byte) && layout.matching(at) > at {
                    let kind = tree.kind_of_bracket(at);
                    open = Some(tree.add(kind, at..layout.step(at), open, read..read));
                } else if let Some(index) =
                    open.filter(|&index| tree.nodes[index].span.end == at + 1)
                {
                    open = tree.close(index, read);
                }
                at += 1;
            }
        }
        tree
    }

    fn add(
        &mut self,
        kind: Kind,
        span: Range<usize>,
        parent: Option<usize>,
        literals: Range<usize>,
    ) -> usize {
        static PREFIX: LazyRegex = regex(r"(new )?[&-]?((map)?\[\w*\])*(\w+(\.|::))*\w*!?\z");
        let before = self
            .layout
            .code(span.start.saturating_sub(CONTEXT)..span.start);
        let callee = word_before(self.layout, span.start);
        let prefix = match PREFIX.find(before) {
            Some(found) if !is_keyword(callee) && found.end == before.len() => found.len(),
            _ => 0,
        };
        let index = self.nodes.len();
        self.nodes.push(Node {
            kind,
            span: span.start - prefix..span.end,
            open: span.start,
            callee,
            parent,
            children: Vec::new(),
            is_constant: true,
            literals,
        });
        if let Some(parent) = parent {
            self.nodes[parent].children.push(index);
        }
        index
    }

    /// Ends the node at `index`, and returns its parent.
    fn close(&mut self, index: usize, literals_end: usize) -> Option<usize> {
        let node = &mut self.nodes[index];
        node.literals.end = literals_end;
        let (parent, is_constant) = (node.parent?, node.is_constant);
        self.nodes[parent].is_constant &= is_constant;
        Some(parent)
    }

    fn kind_of_bracket(&self, at: usize) -> Kind {
        let callee = word_before(self.layout, at);
        let follows_value = b")]}\"".contains(&self.layout.byte(at.wrapping_sub(1)));
        let is_applied = follows_value || !(callee.is_empty() || is_keyword(callee));
        let has_method = self.layout.byte(self.layout.step(at)) == b'.';
        match self.layout.byte(at) {
            b'(' if is_applied && (!self.is_constructor(callee) || has_method) => Kind::Call,
            b'[' if is_applied && callee != "vec" => Kind::Subscript,
            _ => Kind::Group,
        }
    }

    fn is_constructor(&self, name: &str) -> bool {
        const NAMES: [&str; 15] = [
            "approx",
            "array",
            "asList",
            "date",
            "datetime",
            "dict",
            "freeze",
            "from",
            "frozenset",
            "iter",
            "list",
            "of",
            "set",
            "tuple",
            "vec",
        ];
        NAMES.contains(&name) || (self.has_capital_types && name.starts_with(char::is_uppercase))
    }

    fn is_part_of_constant(&self, span: Range<usize>) -> bool {
        static PLAIN: LazyRegex = regex(
            r"\A(None|null|nil|undefined|new|into|to_\w+|map|u?int\d*|float\d*|string|byte|bool)\z",
        );
        let word = self.layout.code(span.clone());
        match self.layout.byte(span.end) {
            b':' | b'"' | b'{' => !is_keyword(word),
            b'(' | b'!' if self.is_constructor(word) => true,
            _ => PLAIN.is_match(word),
        }
    }

    pub fn values(&self, node: &Node) -> Vec<Value> {
        let literals = self.literals[node.literals.clone()].iter();
        literals.map(|literal| literal.value.clone()).collect()
    }

    pub fn count_values(node: &Node) -> usize {
        node.literals.len()
    }

    /// Returns whether `node` is a literal, or a collection of nothing else.
    pub fn is_data(node: &Node) -> bool {
        node.is_constant && matches!(node.kind, Kind::Literal | Kind::Group)
    }

    pub fn parent(&self, node: &Node) -> Option<&Node<'a>> {
        Some(&self.nodes[node.parent?])
    }

    pub fn ancestors(&self, node: &Node) -> impl Iterator<Item = &Node<'a>> {
        successors(self.parent(node), |node| self.parent(node)).take(MAX_DEPTH)
    }

    pub fn children(&self, node: &Node) -> Vec<&Node<'a>> {
        node.children
            .iter()
            .map(|&index| &self.nodes[index])
            .collect()
    }

    /// Lists the children of a collection, looking through a constructor such as `Set([…])`.
    pub fn members(&self, node: &Node) -> Vec<&Node<'a>> {
        let children = self.children(node);
        match children[..] {
            [only]
                if only.kind == Kind::Group
                    && self.layout.byte(node.open) == b'('
                    && !node.callee.is_empty() =>
            {
                self.children(only)
            }
            _ => children,
        }
    }

    pub fn has_keys(&self, node: &Node) -> bool {
        let first = node.children.first().map(|&index| &self.nodes[index]);
        first.is_some_and(|first| self.trail(first.span.end).starts_with(':'))
    }

    /// Returns the code that leads up to `at` on its line.
    pub fn lead(&self, at: usize) -> &'a str {
        let before = self.layout.code(at.saturating_sub(CONTEXT)..at);
        before.rsplit('\n').next().unwrap_or_default().trim()
    }

    /// Returns the code that follows `at` on its line, after a conversion such as `.to_string()`.
    pub fn trail(&self, at: usize) -> &'a str {
        static CONVERSION: LazyRegex = regex(r"\A\.(to_\w+|into)\(\)");
        let after = self.layout.code(at..at + CONTEXT);
        let start = CONVERSION.find(after).map_or(0, |found| found.end);
        after[start..].split('\n').next().unwrap_or_default().trim()
    }
}

/// Recognises a string with placeholders, such as `f"{n} items"`.
fn is_template(layout: &Layout, span: Range<usize>) -> bool {
    let text = layout.text(span.clone());
    text.contains("${") || (word_before(layout, span.start) == "f" && text.contains('{'))
}

/// Returns the name that ends at `at`, or before a macro's `!` there.
fn word_before(layout: &Layout, at: usize) -> &str {
    let before = layout.code(at.saturating_sub(CONTEXT)..at);
    let before = before.strip_suffix('!').unwrap_or(before);
    &before[before.trim_end_matches(is_word).len()..]
}

fn is_keyword(word: &str) -> bool {
    matches!(
        word,
        "and"
            | "assert"
            | "case"
            | "default"
            | "elif"
            | "else"
            | "if"
            | "in"
            | "not"
            | "or"
            | "return"
            | "switch"
            | "while"
    )
}
