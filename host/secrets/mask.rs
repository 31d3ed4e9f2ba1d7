//! Replaces each secret in a text with a mask such as `[masked:DB_PASSWORD]`.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;

use super::known::KnownValues;
use super::patterns::{self, Syntax};
use super::visible::VisibleText;
use super::{MASK_OPENING, Match};

/// A mask can create a word boundary that reveals another secret, so masked text is searched again.
const MAX_PASSES: usize = 8;

pub fn mask<'a>(known: &KnownValues, syntax: Syntax, text: &'a str) -> Cow<'a, str> {
    let mut text = Cow::Borrowed(text);
    for _ in 0..MAX_PASSES {
        let Some(masked) = mask_once(known, syntax, &text) else {
            break;
        };
        text = Cow::Owned(masked);
    }
    text
}

/// Finds the masks in `text` whose label is that of a pattern or the name of a known variable.
pub fn find_masks(known: &KnownValues, text: &str) -> Vec<Range<usize>> {
    let mask_at = |start: usize| {
        let label_start = start + MASK_OPENING.len();
        let label_end = label_start + text[label_start..].find(['[', ']'])?;
        let label = &text[label_start..label_end];
        let is_closed = text[label_end..].starts_with(']');
        let is_ours = patterns::is_label(label) || known.has_name(label);
        (is_closed && is_ours).then_some(start..label_end + 1)
    };
    memchr::memmem::find_iter(text.as_bytes(), MASK_OPENING)
        .filter_map(mask_at)
        .collect()
}

/// Returns `None` if `text` holds no secret.
fn mask_once(known: &KnownValues, syntax: Syntax, text: &str) -> Option<String> {
    let raw_matches = find_secrets(known, syntax, text);
    let Some(visible) = VisibleText::of(text) else {
        return replace(text, raw_matches);
    };
    // Both texts are searched. A secret with an escape sequence in its middle appears only in the
    // visible text, and one that starts inside an escape sequence appears only in the raw text.
    let mut matches = find_secrets(known, syntax, visible.text());
    matches.extend(raw_matches.into_iter().map(|raw| Match {
        range: visible.locate(raw.range),
        label: raw.label,
    }));
    replace(visible.text(), matches)
}

/// Finds secrets by value and by pattern, except inside a mask, so that masking twice is harmless.
fn find_secrets<'a>(known: &'a KnownValues, syntax: Syntax, text: &str) -> Vec<Match<'a>> {
    let mut matches = known.find(text);
    matches.extend(patterns::find(text, syntax));
    if !matches.is_empty() {
        let masks = find_masks(known, text);
        matches.retain(|found| !is_inside_any(&found.range, &masks));
    }
    matches
}

fn is_inside_any(range: &Range<usize>, sorted: &[Range<usize>]) -> bool {
    let next = sorted.partition_point(|outer| outer.end <= range.start);
    sorted
        .get(next)
        .is_some_and(|outer| outer.start <= range.start && range.end <= outer.end)
}

/// Returns `None` if there are no matches.
fn replace(text: &str, matches: Vec<Match<'_>>) -> Option<String> {
    if matches.is_empty() {
        return None;
    }
    let mut masked = String::with_capacity(text.len());
    let mut copied = 0;
    for Match { range, label } in merge_overlapping(matches) {
        masked.extend([&text[copied..range.start], MASK_OPENING, label, "]"]);
        // Line breaks are kept, so that the line numbers of a diff stay correct.
        masked.extend(text[range.clone()].matches(['\r', '\n']));
        copied = range.end;
    }
    masked.push_str(&text[copied..]);
    Some(masked)
}

/// Sorts `matches` and joins those that overlap. A variable's name wins over a pattern's label.
fn merge_overlapping(mut matches: Vec<Match<'_>>) -> Vec<Match<'_>> {
    matches.retain(|found| !found.range.is_empty());
    matches.sort_by_key(|found| (found.range.start, Reverse(found.range.end)));
    let mut merged: Vec<Match<'_>> = Vec::new();
    for next in matches {
        match merged.last_mut() {
            Some(last) if next.range.start < last.range.end => {
                last.range.end = last.range.end.max(next.range.end);
                if patterns::is_label(last.label) && !patterns::is_label(next.label) {
                    last.label = next.label;
                }
            }
            _ => merged.push(next),
        }
    }
    merged
}
