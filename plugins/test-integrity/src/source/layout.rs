//! Navigates lexed code by its brackets, statements and blocks.

use std::{iter::successors, ops::Range};

use super::{
    blocks::{self, Block},
    brackets::Brackets,
    lexer::{Lexed, Syntax, lex},
};
use crate::lazy_regex::slice;

/// Every local search stops after this many steps, so that minified code takes linear time.
pub const MAX_SCAN: usize = 400;
/// The number of enclosing blocks or items that a search looks at.
pub const MAX_DEPTH: usize = 16;

pub struct Layout {
    /// The file with its comments and strings blanked. See [`Lexed::code`].
    pub code: String,
    /// The file with only its comments blanked.
    pub text: String,
    pub comments: Vec<Range<usize>>,
    /// Whether blocks nest by indentation, and not by braces.
    pub indented: bool,
    brackets: Brackets,
    line_starts: Vec<usize>,
    blocks: Vec<Block>,
}

/// Shortens `range` to at most `length` bytes.
pub fn truncate(range: Range<usize>, length: usize) -> Range<usize> {
    range.start..range.end.min(range.start + length)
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
        let brackets = Brackets::new(code.as_bytes());
        let mut layout = Self {
            code,
            text,
            comments,
            indented,
            brackets,
            line_starts,
            blocks: Vec::new(),
        };
        layout.blocks = if indented {
            blocks::by_indentation(&layout)
        } else {
            blocks::by_braces(&layout)
        };
        layout
    }

    /// Returns the number of the line that holds `at`, counting from 1.
    pub fn line(&self, at: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= at) + 1
    }

    pub fn code(&self, range: Range<usize>) -> &str {
        slice(&self.code, range)
    }

    pub fn text(&self, range: Range<usize>) -> &str {
        slice(&self.text, range)
    }

    /// Returns a byte of the code, or 0 past its end.
    pub fn byte(&self, at: usize) -> u8 {
        self.code.as_bytes().get(at).copied().unwrap_or(0)
    }

    /// Returns the offset of the bracket or quote that matches the one at `at`, or else `at`.
    pub fn matching(&self, at: usize) -> usize {
        self.brackets.matching(at)
    }

    /// Returns the next offset. If `at` opens a bracket or a string, that is the offset after its
    /// end.
    pub fn step(&self, at: usize) -> usize {
        self.matching(at).max(at) + 1
    }

    /// Lists the offsets from `at` on, skipping whatever is inside brackets and strings.
    pub fn walk(&self, at: usize) -> impl Iterator<Item = usize> {
        successors(Some(at), |&at| Some(self.step(at)))
            .take_while(|&at| at <= self.code.len())
            .take(MAX_SCAN)
    }

    /// Lists the offsets of `byte` in `range` that are not inside brackets or strings.
    pub fn find_top_level(&self, byte: u8, range: Range<usize>) -> impl Iterator<Item = usize> {
        self.walk(range.start)
            .take_while(move |&at| at < range.end)
            .filter(move |&at| self.byte(at) == byte)
    }

    pub fn skip_space(&self, at: usize) -> usize {
        self.walk(at)
            .find(|&at| !self.byte(at).is_ascii_whitespace())
            .unwrap_or(at)
    }

    /// Goes back from `at`, skipping whole pairs of brackets, to just after a byte of `stops`.
    pub fn back_to(&self, mut at: usize, stops: &[u8]) -> usize {
        for _ in 0..MAX_SCAN {
            if at == 0 || stops.contains(&self.byte(at - 1)) {
                break;
            }
            at = self.matching(at - 1).min(at - 1);
        }
        at
    }

    pub fn line_start(&self, at: usize) -> usize {
        self.back_to(at, b"\n")
    }

    /// Returns where the statement that holds `at` starts, looking no further back than its line.
    pub fn statement_start(&self, at: usize) -> usize {
        self.back_to(at, b"\n;{}")
    }

    /// Returns the code before `at` in the same statement and on the same line.
    pub fn prefix(&self, at: usize) -> &str {
        let start = self.statement_start(at).max(at.saturating_sub(MAX_SCAN));
        self.code(start..at).trim_start()
    }

    pub fn prefix_start(&self, at: usize) -> usize {
        at - self.prefix(at).len()
    }

    pub fn statement_end(&self, from: usize) -> usize {
        let is_end = |&at: &usize| match self.byte(at) {
            0 | b';' | b')' | b']' | b'}' => true,
            b'\n' => {
                let line = self.code(from..at).trim_end();
                let next_line = self.code(self.skip_space(at)..at + MAX_SCAN);
                let is_continued = line.ends_with(['\\', ',', '.', '=', '&', '+'])
                    || next_line.starts_with(['.', '?', '&']);
                !is_continued
            }
            _ => false,
        };
        let limit = (from + MAX_SCAN).min(self.code.len());
        self.walk(from).find(is_end).unwrap_or(limit)
    }

    /// Splits `range` at the commas that are not inside brackets or strings.
    pub fn arguments(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let mut arguments = Vec::new();
        let mut start = range.start;
        for end in self.find_top_level(b',', range.clone()).chain([range.end]) {
            if !self.code(start..end).trim_start().is_empty() {
                arguments.push(start..end);
            }
            start = end + 1;
        }
        arguments
    }

    /// Lists the blocks that contain `at`, innermost first.
    pub fn blocks_around(&self, at: usize) -> impl Iterator<Item = &Block> {
        let started = self.blocks.partition_point(|block| block.span.start <= at);
        let ancestors = successors(self.blocks[..started].last(), |block| {
            Some(&self.blocks[block.parent?])
        });
        ancestors
            .take(4 * MAX_DEPTH)
            .filter(move |block| block.span.contains(&at))
            .take(MAX_DEPTH)
    }

    /// Returns the part of a block's head that comes before `at`.
    pub fn head(&self, block: &Block, at: usize) -> &str {
        let head = block.head.start..block.head.end.min(at);
        self.code(truncate(head, MAX_SCAN)).trim()
    }

    /// Lists the heads of the blocks that contain `at`, innermost first.
    pub fn heads_around(&self, at: usize) -> impl Iterator<Item = &str> {
        self.blocks_around(at)
            .map(move |block| self.head(block, at))
    }

    /// Returns the first block that starts at or after `at`.
    pub fn next_block(&self, at: usize) -> Option<&Block> {
        self.blocks.get(self.count_blocks_before(at))
    }

    /// Returns the last block that starts before `at`.
    pub fn previous_block(&self, at: usize) -> Option<&Block> {
        self.blocks[..self.count_blocks_before(at)].last()
    }

    fn count_blocks_before(&self, at: usize) -> usize {
        self.blocks.partition_point(|block| block.span.start < at)
    }
}
