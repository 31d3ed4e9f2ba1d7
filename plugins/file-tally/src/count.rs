//! Counts in one file.

use std::ops::Range;

use goalpost_sdk::{
    Pattern,
    text::{self, LineCounter},
};
use serde::{Deserialize, Serialize};
use unicode_segmentation::UnicodeSegmentation;

use crate::options::{Options, Unit};

/// Facts are cached and summed for every file, so they stay small.
const SAMPLES_A_FILE: usize = 20;
const SAMPLE_CHARS: usize = 120;
/// How much of its line a sample shows before the match.
const LEAD_BYTES: usize = 40;

type Span = Range<usize>;

/// What is known of a file. Text in which nothing counts has no fact.
#[derive(Serialize, Deserialize)]
pub enum Content {
    Binary,
    Counted(Tally),
}

#[derive(Serialize, Deserialize)]
pub struct Tally {
    pub count: usize,
    /// The line and the text of the first matches.
    pub samples: Vec<(usize, String)>,
}

pub fn scan(options: &Options, bytes: &[u8]) -> Option<Content> {
    // As in ripgrep, the test for NUL comes after decoding, so that UTF-16 is text.
    let is_wide = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    let wide = is_wide.then(|| text::decode(bytes));
    let narrow = wide.as_deref().map_or(bytes, str::as_bytes);
    if memchr::memchr(0, narrow).is_some() {
        return Some(Content::Binary);
    } else if options
        .sieve()
        .is_some_and(|sieve| !sieve.may_match(narrow))
    {
        return None;
    }
    let text = wide.unwrap_or_else(|| text::decode(bytes));
    let mut spans = Vec::new();
    for region in regions(options.within.as_ref(), &text) {
        let found = units(options, &text[region.clone()]).into_iter();
        spans.extend(found.map(|span| region.start + span.start..region.start + span.end));
    }
    if options.unit() == Unit::Lines {
        let mut lines = LineCounter::new(&text);
        let mut last = 0;
        spans.retain(|span| {
            let line = lines.line_at(span.start);
            std::mem::replace(&mut last, line) != line
        });
    }
    if options.unit() == Unit::Files {
        spans.truncate(1);
    }
    if spans.is_empty() {
        return None;
    }
    let shown = options.pattern.is_some() && options.unit() != Unit::Words;
    let samples = if shown {
        samples(&text, &spans)
    } else {
        Vec::new()
    };
    Some(Content::Counted(Tally {
        count: spans.len(),
        samples,
    }))
}

fn regions(within: Option<&Pattern>, text: &str) -> Vec<Span> {
    let Some(within) = within else {
        return std::iter::once(0..text.len()).collect();
    };
    // In `a(x)|b(y)` the first group is whichever took part.
    let skipped = usize::from(within.captures_len() > 1);
    within
        .captures_iter(text)
        .filter_map(|groups| Some(groups.iter().skip(skipped).flatten().next()?.range()))
        .collect()
}

/// The places in one region that count, in order.
fn units(options: &Options, text: &str) -> Vec<Span> {
    let pattern = options.pattern.as_ref();
    let mut spans: Vec<Span> = match (options.unit(), pattern) {
        (Unit::Words, _) => text
            .unicode_word_indices()
            .filter(|(_, word)| pattern.is_none_or(|pattern| pattern.is_match(word)))
            .map(|(start, word)| start..start + word.len())
            .collect(),
        (_, Some(pattern)) => matches(pattern, text).collect(),
        (Unit::Lines, None) => lines(text).collect(),
        (_, None) => std::iter::once(0..text.len()).collect(),
    };
    if let Some(except) = options.except.as_ref().filter(|_| !spans.is_empty()) {
        let mut surroundings: Vec<Span> = matches(except, text).collect();
        if pattern.is_some() {
            // A greedy `alt=".+"` that starts in one image must not excuse the next.
            surroundings.retain(|around| {
                let before = spans.partition_point(|span| span.start < around.start);
                spans[..before]
                    .last()
                    .is_none_or(|span| span.end <= around.start)
            });
        }
        spans.retain(|span| !lies_in(span, &surroundings) && !except.is_match(&text[span.clone()]));
    }
    spans
}

fn matches(pattern: &Pattern, text: &str) -> impl Iterator<Item = Span> {
    // The nothing after a final newline is not a line, so `^` does not match there.
    let ends_between_lines = text.is_empty() || text.ends_with('\n');
    pattern
        .find_iter(text)
        .map(|found| found.range())
        .filter(move |span| !(ends_between_lines && span.start == text.len()))
}

fn lines(text: &str) -> impl Iterator<Item = Span> {
    text.split_terminator('\n').scan(0, |next, line| {
        let start = std::mem::replace(next, *next + line.len() + 1);
        Some(start..start + line.len())
    })
}

fn lies_in(span: &Span, sorted: &[Span]) -> bool {
    let candidates = sorted.partition_point(|around| around.start <= span.start);
    sorted[..candidates]
        .last()
        .is_some_and(|around| span.end <= around.end && span.start < around.end)
}

fn samples(text: &str, spans: &[Span]) -> Vec<(usize, String)> {
    let mut lines = LineCounter::new(text);
    let sample = |span: &Span| {
        let lead = text.ceil_char_boundary(span.start.saturating_sub(LEAD_BYTES));
        let start = text[lead..span.start]
            .rfind('\n')
            .map_or(lead, |at| lead + at + 1);
        let rest = &text.as_bytes()[span.end..];
        let end = span.end + memchr::memchr(b'\n', rest).unwrap_or(rest.len());
        let shown = text::excerpt(&text[start..end], SAMPLE_CHARS).replace('\n', " ");
        (lines.line_at(span.start), shown)
    };
    spans.iter().take(SAMPLES_A_FILE).map(sample).collect()
}
