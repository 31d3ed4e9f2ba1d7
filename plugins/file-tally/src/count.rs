//! Counts the lines, words or matches in one file.

use std::ops::Range;

use goalpost_sdk::{
    Pattern,
    text::{self, LineCounter},
};
use serde::{Deserialize, Serialize};
use unicode_segmentation::UnicodeSegmentation;

use crate::options::{Options, Unit};

/// A fact is cached and loaded for every file, so it keeps only a few short samples.
const MAX_SAMPLES_PER_FILE: usize = 20;
const SAMPLE_CHARS: usize = 120;
/// How much of its line a sample shows before the match.
const CONTEXT_BYTES: usize = 40;

type Span = Range<usize>;

/// The fact for one file. A text file whose count is zero has no fact.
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
    let is_utf16 = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    let decoded_utf16 = is_utf16.then(|| text::decode(bytes));
    let utf8 = decoded_utf16.as_deref().map_or(bytes, str::as_bytes);
    if memchr::memchr(0, utf8).is_some() {
        return Some(Content::Binary);
    } else if options
        .prefilter()
        .is_some_and(|prefilter| !prefilter.may_match(utf8))
    {
        return None;
    }
    let text = decoded_utf16.unwrap_or_else(|| text::decode(bytes));
    let mut spans = Vec::new();
    for region in regions(options.within.as_ref(), &text) {
        let found = counted_spans(options, &text[region.clone()]).into_iter();
        spans.extend(found.map(|span| region.start + span.start..region.start + span.end));
    }
    if options.unit() == Unit::Lines {
        spans = first_on_each_line(&text, spans);
    }
    if options.unit() == Unit::Files {
        spans.truncate(1);
    }
    if spans.is_empty() {
        return None;
    }
    let has_samples = options.pattern.is_some() && options.unit() != Unit::Words;
    let samples = if has_samples {
        samples(&text, &spans)
    } else {
        Vec::new()
    };
    Some(Content::Counted(Tally {
        count: spans.len(),
        samples,
    }))
}

/// Keeps only the first span on each line, so that a line with several matches counts once.
fn first_on_each_line(text: &str, spans: Vec<Span>) -> Vec<Span> {
    let mut lines = LineCounter::new(text);
    let mut previous_line = 0;
    let mut kept = Vec::new();
    for span in spans {
        let line = lines.line_at(span.start);
        if line != previous_line {
            kept.push(span);
        }
        previous_line = line;
    }
    kept
}

/// Returns the parts of `text` that the `within` option selects, or all of it if that is not set.
fn regions(within: Option<&Pattern>, text: &str) -> Vec<Span> {
    let Some(within) = within else {
        return std::iter::once(0..text.len()).collect();
    };
    // Group 0, the whole match, is skipped if there are others. In `a(x)|b(y)`, the region is
    // whichever group took part in the match.
    let skipped = usize::from(within.captures_len() > 1);
    within
        .captures_iter(text)
        .filter_map(|groups| Some(groups.iter().skip(skipped).flatten().next()?.range()))
        .collect()
}

/// Returns the spans in one region that count, in order.
fn counted_spans(options: &Options, text: &str) -> Vec<Span> {
    let pattern = options.pattern.as_ref();
    let mut spans: Vec<Span> = match (options.unit(), pattern) {
        (Unit::Words, _) => text
            .unicode_word_indices()
            .filter(|(_, word)| pattern.is_none_or(|pattern| pattern.is_match(word)))
            .map(|(start, word)| start..start + word.len())
            .collect(),
        (_, Some(pattern)) => match options.prefilter().filter(|prefilter| prefilter.is_by_line) {
            Some(prefilter) => matches_on_lines(pattern, text, prefilter.lines(text)),
            None => matches(pattern, text).collect(),
        },
        (Unit::Lines, None) => lines(text).collect(),
        (_, None) => std::iter::once(0..text.len()).collect(),
    };
    if let Some(except) = options.except.as_ref().filter(|_| !spans.is_empty()) {
        let mut exceptions: Vec<Span> = matches(except, text).collect();
        if pattern.is_some() {
            // An `except` match that starts inside a counted span is dropped. Otherwise a greedy
            // `alt=".+"` that starts in one image would exempt the next image too.
            exceptions.retain(|exception| {
                let before = spans.partition_point(|span| span.start < exception.start);
                spans[..before]
                    .last()
                    .is_none_or(|span| span.end <= exception.start)
            });
        }
        spans.retain(|span| !lies_in(span, &exceptions) && !except.is_match(&text[span.clone()]));
    }
    spans
}

fn matches(pattern: &Pattern, text: &str) -> impl Iterator<Item = Span> {
    // No line follows a final newline, so an empty match there, such as `^`, is not counted.
    let ends_between_lines = text.is_empty() || text.ends_with('\n');
    pattern
        .find_iter(text)
        .map(|found| found.range())
        .filter(move |span| !(ends_between_lines && span.start == text.len()))
}

fn matches_on_lines(pattern: &Pattern, text: &str, lines: Vec<Span>) -> Vec<Span> {
    let mut spans = Vec::new();
    for line in lines {
        let found = pattern.find_iter(&text[line.clone()]);
        spans.extend(found.map(|found| line.start + found.start()..line.start + found.end()));
    }
    spans
}

fn lines(text: &str) -> impl Iterator<Item = Span> {
    text.split_terminator('\n').scan(0, |next, line| {
        let start = *next;
        *next += line.len() + 1;
        Some(start..start + line.len())
    })
}

fn lies_in(span: &Span, sorted: &[Span]) -> bool {
    let candidates = sorted.partition_point(|exception| exception.start <= span.start);
    sorted[..candidates]
        .last()
        .is_some_and(|exception| span.end <= exception.end && span.start < exception.end)
}

fn samples(text: &str, spans: &[Span]) -> Vec<(usize, String)> {
    let mut lines = LineCounter::new(text);
    let sample = |span: &Span| {
        let context_start = text.ceil_char_boundary(span.start.saturating_sub(CONTEXT_BYTES));
        let start = text[context_start..span.start]
            .rfind('\n')
            .map_or(context_start, |at| context_start + at + 1);
        let rest = &text.as_bytes()[span.end..];
        let end = span.end + memchr::memchr(b'\n', rest).unwrap_or(rest.len());
        let excerpt = text::excerpt(&text[start..end], SAMPLE_CHARS).replace('\n', " ");
        (lines.line_at(span.start), excerpt)
    };
    spans
        .iter()
        .take(MAX_SAMPLES_PER_FILE)
        .map(sample)
        .collect()
}
