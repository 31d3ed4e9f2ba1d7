//! Text as a reader sees it, without terminal escapes and invisible characters.

use std::ops::Range;

use crate::text::terminal::{LINE_BREAKS, is_unprintable};

const CHUNK_BYTES: usize = 128;

pub struct Visible {
    text: String,
    /// For each piece that was kept, where it stands in the raw text and where it starts in `text`.
    pieces: Vec<(Range<usize>, usize)>,
}

impl Visible {
    /// Gives `None` when all of `raw` is visible.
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
            let pieces =
                anstream::adapter::strip_str(content).flat_map(|piece| piece.split(is_hidden));
            for piece in pieces
                .chain([&line[content.len()..]])
                .filter(|piece| !piece.is_empty())
            {
                let start = piece.as_ptr().addr() - raw.as_ptr().addr();
                visible
                    .pieces
                    .push((start..start + piece.len(), visible.text.len()));
                visible.text.push_str(piece);
            }
        }
        Some(visible)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Where the visible part of a range of the raw text stands.
    pub fn locate(&self, raw: Range<usize>) -> Range<usize> {
        let position = |offset: usize| {
            let next = self
                .pieces
                .partition_point(|(piece, _)| piece.end <= offset);
            self.pieces
                .get(next)
                .map_or(self.text.len(), |(piece, start)| {
                    start + offset.saturating_sub(piece.start)
                })
        };
        position(raw.start)..position(raw.end)
    }
}

fn has_hidden(text: &str) -> bool {
    // A fold with no early exit is vectorised, so plain ASCII is passed over quickly.
    let is_unusual = |byte: &u8| !matches!(byte, b' '..=b'~' | b'\t' | b'\n' | b'\r');
    let has_unusual = |chunk: &[u8]| chunk.iter().fold(false, |any, byte| any | is_unusual(byte));
    text.as_bytes()
        .chunks(CHUNK_BYTES)
        .enumerate()
        .filter(|(_, chunk)| has_unusual(chunk))
        .any(|(index, _)| {
            let start = index * CHUNK_BYTES;
            text[text.floor_char_boundary(start)..text.ceil_char_boundary(start + CHUNK_BYTES)]
                .contains(is_hidden)
        })
}

/// `printable` keeps the zero-width characters, which some scripts need, but a reader still sees through them.
fn is_hidden(c: char) -> bool {
    let is_zero_width = matches!(
        c,
        '\u{ad}' | '\u{34f}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2064}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}'
    );
    is_zero_width || (is_unprintable(c) && !LINE_BREAKS.contains(&c))
}
