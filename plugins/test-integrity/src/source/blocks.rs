//! Finds the nested blocks of a file, by their braces or by their indentation.

use std::ops::Range;

use super::layout::Layout;

/// A `{}` block. In a language that nests by indentation, it is a logical line and the lines
/// indented under it.
pub struct Block {
    /// The code that introduces the block, such as `if x`.
    pub head: Range<usize>,
    pub span: Range<usize>,
    /// The index of the enclosing block.
    pub parent: Option<usize>,
}

pub fn by_braces(layout: &Layout) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    for (brace, _) in layout.code.match_indices('{') {
        while open
            .last()
            .is_some_and(|&index| blocks[index].span.end <= brace)
        {
            open.pop();
        }
        blocks.push(Block {
            head: head_before(layout, brace),
            span: brace..layout.step(brace),
            parent: open.last().copied(),
        });
        open.push(blocks.len() - 1);
    }
    blocks
}

fn head_before(layout: &Layout, brace: usize) -> Range<usize> {
    let end = layout.code[..brace].trim_end().len();
    let start = layout.statement_start(end);
    // In Go's `if x := f(); x != 1 {`, the head starts before the semicolon.
    if start > 0 && layout.byte(start - 1) == b';' {
        let earlier = layout.statement_start(start - 1);
        if layout.code(earlier..start).trim_start().starts_with("if ") {
            return earlier..end;
        }
    }
    start..end
}

pub fn by_indentation(layout: &Layout) -> Vec<Block> {
    struct OpenBlock {
        index: usize,
        indent: usize,
    }
    let mut blocks: Vec<Block> = Vec::new();
    let mut open: Vec<OpenBlock> = Vec::new();
    let mut previous_end = 0;
    let mut line_start = 0;
    while line_start < layout.code.len() {
        let line_end = logical_line_end(layout, line_start);
        let content = layout.code(line_start..line_end).trim_start();
        if !content.is_empty() {
            let start = line_end - content.len();
            let indent = start - line_start;
            while let Some(closed) = open.pop_if(|block| block.indent >= indent) {
                blocks[closed.index].span.end = previous_end;
            }
            let parent = open.last().map(|block| block.index);
            open.push(OpenBlock {
                index: blocks.len(),
                indent,
            });
            blocks.push(Block {
                head: start..line_end,
                span: start..layout.code.len(),
                parent,
            });
            previous_end = line_end;
        }
        line_start = line_end + 1;
    }
    blocks
}

/// Finds the first line break that is neither inside brackets nor escaped by a backslash.
fn logical_line_end(layout: &Layout, start: usize) -> usize {
    let mut at = start;
    while at < layout.code.len() {
        let is_escaped = at > start && layout.byte(at - 1) == b'\\';
        if layout.byte(at) == b'\n' && !is_escaped {
            break;
        }
        at = layout.step(at);
    }
    at
}
