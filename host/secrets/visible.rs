//! Strips terminal escapes and invisible characters from a text, and maps offsets into the result.

use std::ops::Range;

use super::offset_in;
use crate::text::terminal::{LINE_BREAKS, is_unprintable};

const CHUNK_BYTES: usize = 128;

/// A text as a reader would see it.
pub struct VisibleText {
    text: String,
    pieces: Vec<Piece>,
}

/// A part of the raw text that was kept.
struct Piece {
    raw: Range<usize>,
    visible_start: usize,
}

impl VisibleText {
    /// Returns `None` if all of `raw` is visible.
    pub fn of(raw: &str) -> Option<Self> {
        if !has_hidden(raw) {
            return None;
        }
        let mut visible = Self {
            text: String::with_capacity(raw.len()),
            pieces: Vec::new(),
        };
        // Escapes are stripped line by line, exactly as `printable` does it.
        for line in raw.split_inclusive(LINE_BREAKS) {
            let content = line.strip_suffix(LINE_BREAKS).unwrap_or(line);
            let line_break = &line[content.len()..];
            let unescaped = anstream::adapter::strip_str(content);
            for piece in unescaped.flat_map(|piece| piece.split(is_hidden)) {
                visible.keep(raw, piece);
            }
            visible.keep(raw, line_break);
        }
        Some(visible)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Maps a range of the raw text to the range of what is left of it in the visible text.
    pub fn locate(&self, raw: Range<usize>) -> Range<usize> {
        self.visible_offset(raw.start)..self.visible_offset(raw.end)
    }

    fn visible_offset(&self, raw_offset: usize) -> usize {
        let next = self
            .pieces
            .partition_point(|piece| piece.raw.end <= raw_offset);
        match self.pieces.get(next) {
            Some(piece) => piece.visible_start + raw_offset.saturating_sub(piece.raw.start),
            None => self.text.len(),
        }
    }

    fn keep(&mut self, raw: &str, piece: &str) {
        if piece.is_empty() {
            return;
        }
        let start = offset_in(raw, piece);
        self.pieces.push(Piece {
            raw: start..start + piece.len(),
            visible_start: self.text.len(),
        });
        self.text.push_str(piece);
    }
}

fn has_hidden(text: &str) -> bool {
    // The compiler vectorises a fold that has no early exit, so plain ASCII is skipped quickly.
    let is_unusual = |byte: &u8| !matches!(byte, b' '..=b'~' | b'\t' | b'\n' | b'\r');
    let has_unusual = |chunk: &[u8]| chunk.iter().fold(false, |any, byte| any | is_unusual(byte));
    text.as_bytes()
        .chunks(CHUNK_BYTES)
        .enumerate()
        .filter(|(_, chunk)| has_unusual(chunk))
        .any(|(index, _)| {
            let start = text.floor_char_boundary(index * CHUNK_BYTES);
            let end = text.ceil_char_boundary((index + 1) * CHUNK_BYTES);
            text[start..end].contains(is_hidden)
        })
}

/// Zero-width characters count as hidden. `printable` keeps them, because some scripts need them,
/// but a secret with one in its middle is still readable.
fn is_hidden(c: char) -> bool {
    let is_zero_width = matches!(
        c,
        '\u{ad}' | '\u{34f}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2064}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}'
    );
    is_zero_width || (is_unprintable(c) && !LINE_BREAKS.contains(&c))
}
