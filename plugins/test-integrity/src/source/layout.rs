//! The shape of blanked code: brackets, statements and blocks.

use std::{iter::successors, ops::Range};

use super::lexer::{Lexed, Syntax, lex};
use crate::rx::cut;

/// Every local search stops after this many steps, which keeps minified code linear.
pub const REACH: usize = 400;
/// How many enclosing blocks or items are looked at.
pub const DEPTH: usize = 16;

/// A `{}` block, or where indentation nests, a logical line and the lines under it.
pub struct Block {
    pub head: Range<usize>,
    pub span: Range<usize>,
    parent: Option<usize>,
}

pub struct Layout {
    pub code: String,
    pub text: String,
    pub comments: Vec<Range<usize>>,
    pub indented: bool,
    /// For each bracket and quote, the offset of the other one.
    partners: Vec<u32>,
    line_starts: Vec<usize>,
    blocks: Vec<Block>,
}

impl Layout {
    pub fn new(source: &str, syntax: Syntax) -> Self {
        let Lexed {
            code,
            text,
            comments,
        } = lex(source, syntax);
        let line_starts = source.match_indices('\n').map(|(at, _)| at + 1).collect();
        let indented = matches!(syntax, Syntax::Python | Syntax::Ruby);
        let partners = partners(code.as_bytes());
        let mut layout = Self {
            code,
            text,
            comments,
            indented,
            partners,
            line_starts,
            blocks: Vec::new(),
        };
        layout.blocks = if indented {
            layout.indented_blocks()
        } else {
            layout.braced_blocks()
        };
        layout
    }

    pub fn line(&self, at: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= at) + 1
    }

    pub fn code(&self, range: Range<usize>) -> &str {
        cut(&self.code, range)
    }

    pub fn text(&self, range: Range<usize>) -> &str {
        cut(&self.text, range)
    }

    pub fn byte(&self, at: usize) -> u8 {
        self.code.as_bytes().get(at).copied().unwrap_or(0)
    }

    fn partner(&self, at: usize) -> usize {
        self.partners
            .get(at)
            .filter(|&&other| other != u32::MAX)
            .map_or(at, |&other| other as usize)
    }

    /// The offset after the byte at `at`, or after all that it opens.
    pub fn step(&self, at: usize) -> usize {
        self.partner(at).max(at) + 1
    }

    /// The offsets from `at` on, without what is inside brackets and strings.
    pub fn walk(&self, at: usize) -> impl Iterator<Item = usize> {
        successors(Some(at), |&at| Some(self.step(at)))
            .take_while(|&at| at <= self.code.len())
            .take(REACH)
    }

    pub fn skip_space(&self, at: usize) -> usize {
        self.walk(at)
            .find(|&at| !self.byte(at).is_ascii_whitespace())
            .unwrap_or(at)
    }

    /// Goes back from `at`, over whole brackets, to just after a byte of `stops`.
    pub fn back_to(&self, mut at: usize, stops: &[u8]) -> usize {
        for _ in 0..REACH {
            if at == 0 || stops.contains(&self.byte(at - 1)) {
                break;
            }
            at = self.partner(at - 1).min(at - 1);
        }
        at
    }

    /// What stands before `at` in its statement, on its line.
    pub fn lead(&self, at: usize) -> &str {
        self.code(self.back_to(at, b"\n;{}").max(at.saturating_sub(REACH))..at)
            .trim_start()
    }

    pub fn statement_end(&self, from: usize) -> usize {
        let ends = |&at: &usize| match self.byte(at) {
            0 | b';' | b')' | b']' | b'}' => true,
            b'\n' => {
                let line = self.code(from..at).trim_end();
                let next = self.code(self.skip_space(at)..at + REACH);
                !line.ends_with(['\\', ',', '.', '=', '&', '+'])
                    && !next.starts_with(['.', '?', '&'])
            }
            _ => false,
        };
        self.walk(from)
            .find(ends)
            .unwrap_or((from + REACH).min(self.code.len()))
    }

    /// Splits `range` at its own commas.
    pub fn arguments(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let commas = self
            .walk(range.start)
            .take_while(|&at| at < range.end)
            .filter(|&at| self.byte(at) == b',');
        let mut start = range.start;
        let arguments = commas
            .chain([range.end])
            .map(|end| std::mem::replace(&mut start, end + 1)..end);
        arguments
            .filter(|argument| !self.code(argument.clone()).trim_start().is_empty())
            .collect()
    }

    /// The blocks that hold `at`, innermost first.
    pub fn around(&self, at: usize) -> impl Iterator<Item = &Block> {
        let last = self
            .blocks
            .partition_point(|block| block.span.start <= at)
            .checked_sub(1);
        let outward = successors(last.map(|index| &self.blocks[index]), |block| {
            Some(&self.blocks[block.parent?])
        });
        outward
            .take(4 * DEPTH)
            .filter(move |block| block.span.contains(&at))
            .take(DEPTH)
    }

    /// The part of a block's head that comes before `at`.
    pub fn head(&self, block: &Block, at: usize) -> &str {
        let end = block.head.end.min(at);
        self.code(block.head.start..end.min(block.head.start + REACH))
            .trim()
    }

    /// The first block that starts at or after `at`.
    pub fn block_from(&self, at: usize) -> Option<&Block> {
        self.blocks
            .get(self.blocks.partition_point(|block| block.span.start < at))
    }

    pub fn block_before(&self, at: usize) -> Option<&Block> {
        self.blocks[..self.blocks.partition_point(|block| block.span.start < at)].last()
    }

    fn braced_blocks(&self) -> Vec<Block> {
        let mut blocks: Vec<Block> = Vec::new();
        let mut open: Vec<usize> = Vec::new();
        for (at, _) in self.code.match_indices('{') {
            while open.pop_if(|index| blocks[*index].span.end <= at).is_some() {}
            let end = self.code[..at].trim_end().len();
            let mut start = self.back_to(end, b"\n;{}");
            // Go's `if x := f(); x != 1 {`.
            if start > 0 && self.byte(start - 1) == b';' {
                let earlier = self.back_to(start - 1, b"\n;{}");
                start = if self.code(earlier..start).trim_start().starts_with("if ") {
                    earlier
                } else {
                    start
                };
            }
            blocks.push(Block {
                head: start..end,
                span: at..self.step(at),
                parent: open.last().copied(),
            });
            open.push(blocks.len() - 1);
        }
        blocks
    }

    fn indented_blocks(&self) -> Vec<Block> {
        let mut blocks: Vec<Block> = Vec::new();
        let mut open: Vec<(usize, usize)> = Vec::new();
        let (mut at, mut last_end) = (0, 0);
        while at < self.code.len() {
            let line = at;
            while at < self.code.len()
                && (self.byte(at) != b'\n' || (at > line && self.byte(at - 1) == b'\\'))
            {
                at = self.step(at);
            }
            let content = self.code(line..at).trim_start();
            if !content.is_empty() {
                let start = at - content.len();
                while let Some((index, _)) = open.pop_if(|(_, indent)| *indent >= start - line) {
                    blocks[index].span.end = last_end;
                }
                let parent = open.last().map(|&(index, _)| index);
                open.push((blocks.len(), start - line));
                blocks.push(Block {
                    head: start..at,
                    span: start..self.code.len(),
                    parent,
                });
                last_end = at;
            }
            at += 1;
        }
        blocks
    }
}

fn partners(code: &[u8]) -> Vec<u32> {
    let mut partners = vec![u32::MAX; code.len()];
    let mut open: Vec<u32> = Vec::new();
    for (at, &byte) in (0..u32::MAX).zip(code) {
        let innermost = open.last().map(|&start| code[start as usize]);
        match (innermost, byte) {
            (Some(b'('), b')') | (Some(b'['), b']') | (Some(b'{'), b'}') | (Some(b'"'), b'"') => {
                if let Some(start) = open.pop() {
                    (partners[start as usize], partners[at as usize]) = (at, start);
                }
            }
            (_, b'(' | b'[' | b'{' | b'"') => open.push(at),
            _ => {}
        }
    }
    partners
}

pub fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The words and operators of `text`, without anything that a formatter adds or removes.
pub fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest
            .trim_start_matches(|next: char| next.is_whitespace() || "\"'`\\(){},;".contains(next));
        let first = rest.chars().next()?;
        let length = if is_word(first) {
            rest.find(|next| !is_word(next))
        } else {
            Some(first.len_utf8())
        };
        let (token, after) = rest.split_at(length.unwrap_or(rest.len()));
        rest = after;
        Some(token)
    })
}

/// `text` in a form that a formatter leaves alone.
pub fn normal(text: &str) -> String {
    tokens(text).collect::<Vec<_>>().join(" ")
}
