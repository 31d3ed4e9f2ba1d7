//! The secret values that are known, and the search for them and for fragments of them.
//!
//! White space is left out of both the values and the text, so a value that was wrapped or indented is still found.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use foldhash::fast::RandomState;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::Found;
use super::values::{is_random, is_random_part};

/// The index holds pieces of this length, so no shorter value can be found.
pub const MIN_VALUE_BYTES: usize = 6;
const MIN_FRAGMENT_BYTES: usize = 10;
const FILTER_BITS: u32 = 16;
const URL_RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

type Piece = [u8; MIN_VALUE_BYTES];

#[derive(Default)]
pub struct KnownValues {
    /// Each with the name of its variable.
    values: HashMap<String, String, RandomState>,
    names: HashSet<String, RandomState>,
    forms: Vec<Form>,
    /// For each piece, the forms that have it and its offset in each.
    index: HashMap<Piece, Vec<(usize, usize)>, RandomState>,
    /// Says by a piece's hash whether the index may have it, which spares most look-ups.
    filter: Vec<bool>,
}

/// One way in which a value may be written.
struct Form {
    name: String,
    /// Without white space.
    bytes: Vec<u8>,
    /// A random value counts wherever it stands, and so does a fragment of it. Any other must be a whole word.
    is_random: bool,
    /// For each byte, whether it lies in a random part and not in a wordy one, such as a vendor's prefix.
    random_bytes: Vec<bool>,
    has_spaces: bool,
}

impl KnownValues {
    pub fn count(&self) -> usize {
        self.values.len()
    }

    /// Names, each with its value.
    pub fn all(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values
            .iter()
            .map(|(value, name)| (name.as_str(), value.as_str()))
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    pub fn add(&mut self, name: &str, value: &str) {
        if self.values.contains_key(value) {
            return;
        }
        self.values.insert(value.to_owned(), name.to_owned());
        self.names.insert(name.to_owned());
        self.filter.resize(1 << FILTER_BITS, false);
        let is_random = is_random(value);
        for text in encodings(value) {
            let bytes = without_white_space(&text);
            let offsets = if is_random { bytes.len() } else { 1 };
            for (offset, piece) in bytes
                .array_windows::<MIN_VALUE_BYTES>()
                .enumerate()
                .take(offsets)
            {
                self.filter[hash(*piece)] = true;
                match self.index.entry(*piece) {
                    // Only a piece's first offset is kept, so that a repetitive value cannot slow the search.
                    Entry::Occupied(places)
                        if places
                            .get()
                            .last()
                            .is_some_and(|(form, _)| *form == self.forms.len()) => {}
                    places => places.or_default().push((self.forms.len(), offset)),
                }
            }
            let parts =
                bytes.chunk_by(|a, b| a.is_ascii_alphanumeric() == b.is_ascii_alphanumeric());
            let random_bytes = parts
                .flat_map(|part| std::iter::repeat_n(is_random_part(part), part.len()))
                .collect();
            let has_spaces = bytes.len() < text.len();
            self.forms.push(Form {
                name: name.to_owned(),
                bytes,
                is_random,
                random_bytes,
                has_spaces,
            });
        }
    }

    pub fn find(&self, text: &str) -> Vec<Found<'_>> {
        if self.forms.is_empty() {
            return Vec::new();
        }
        let dense = without_white_space(text);
        let mut matches = Vec::new();
        for (start, piece) in dense.array_windows::<MIN_VALUE_BYTES>().enumerate() {
            if self.filter[hash(*piece)] {
                for (form, offset) in self.index.get(piece).into_iter().flatten() {
                    let form = &self.forms[*form];
                    matches.extend(
                        form.match_at(&dense, start, *offset)
                            .map(|range| (form, range)),
                    );
                }
            }
        }
        if matches.is_empty() {
            return Vec::new();
        }
        let positions: Vec<usize> = text
            .bytes()
            .enumerate()
            .filter(|(_, byte)| !byte.is_ascii_whitespace())
            .map(|(at, _)| at)
            .collect();
        // Whole values go first, so that a mask names the right one of two variables whose values are alike.
        matches.sort_by_key(|(form, range)| (range.len() < form.bytes.len(), range.start));
        let place = |(form, range): (_, Range<usize>)| {
            let start = text.floor_char_boundary(positions[range.start]);
            let end = text.ceil_char_boundary(positions[range.end - 1] + 1);
            Form::accepts(form, text, start..end).then(|| Found {
                range: start..end,
                label: &form.name,
            })
        };
        matches.into_iter().filter_map(place).collect()
    }
}

impl Form {
    /// The match that starts at `start` in `dense` and at `offset` in this form, if it is the whole or a fragment.
    fn match_at(&self, dense: &[u8], start: usize, offset: usize) -> Option<Range<usize>> {
        let continues_a_match =
            start > 0 && offset > 0 && dense[start - 1] == self.bytes[offset - 1];
        if continues_a_match {
            return None;
        }
        let length = dense[start..]
            .iter()
            .zip(&self.bytes[offset..])
            .take_while(|(a, b)| a == b)
            .count();
        let range = start..start + length;
        let is_secret_part = || {
            let random_bytes = self.random_bytes[offset..offset + length]
                .iter()
                .filter(|is_random| **is_random);
            random_bytes.count() >= MIN_FRAGMENT_BYTES
                || is_random(&String::from_utf8_lossy(&dense[range.clone()]))
        };
        let is_fragment = self.is_random && length >= MIN_FRAGMENT_BYTES && is_secret_part();
        (length == self.bytes.len() || is_fragment).then_some(range)
    }

    /// Keeps a password such as `sunflower` from masking a part of `sunflowers`, or the two words `sun flower`.
    fn accepts(&self, text: &str, range: Range<usize>) -> bool {
        if self.is_random {
            return true;
        }
        let matched = &text[range.clone()];
        let is_spaced_out =
            !self.has_spaces && matched.contains([' ', '\t']) && !matched.contains('\n');
        let is_one_word = self.bytes.len() < 12 && self.bytes.iter().all(u8::is_ascii_lowercase);
        let is_lower = |c: char| c.is_ascii_lowercase();
        // The letter of an escape such as `\n`, or of the flag `-p`, is not part of the word.
        let before = text[..range.start]
            .strip_suffix(is_lower)
            .is_some_and(|rest| !rest.ends_with(['\\', '-']));
        let is_inside_word = before || text[range.end..].starts_with(is_lower);
        !(is_spaced_out || (is_one_word && is_inside_word))
    }
}

pub(super) fn hash(piece: Piece) -> usize {
    let mut word = [0; 8];
    word[..MIN_VALUE_BYTES].copy_from_slice(&piece);
    let mixed = u64::from_le_bytes(word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    usize::try_from(mixed >> (64 - FILTER_BITS)).unwrap_or_default()
}

fn without_white_space(text: &str) -> Vec<u8> {
    // Writing every byte and advancing past only some avoids a branch that no processor could predict.
    let mut dense = vec![0; text.len()];
    let mut length = 0;
    for byte in text.bytes() {
        dense[length] = byte;
        length += usize::from(!byte.is_ascii_whitespace());
    }
    dense.truncate(length);
    dense
}

/// `value` as it stands, and as URLs, JSON, XML and shells write it.
fn encodings(value: &str) -> Vec<String> {
    if value
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    {
        return vec![value.to_owned()];
    }
    let decoded = percent_decode_str(value).decode_utf8_lossy();
    let in_url = utf8_percent_encode(value, URL_RESERVED);
    let lower_case = |piece: &str| {
        if piece.starts_with('%') {
            piece.to_lowercase()
        } else {
            piece.to_owned()
        }
    };
    let in_url_lower_case: String = in_url.clone().map(lower_case).collect();
    let in_url = in_url.to_string();
    let by_javascript = [
        ("%21", "!"),
        ("%27", "'"),
        ("%28", "("),
        ("%29", ")"),
        ("%2A", "*"),
    ]
    .iter()
    .fold(in_url.clone(), |text, (code, plain)| {
        text.replace(code, plain)
    });
    let in_json = json_escaped(value);
    let in_xml = value
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    let mut forms = vec![
        value.to_owned(),
        decoded.into_owned(),
        in_url.replace("%20", "+"),
        in_url.replace("%2F", "/"),
        in_url,
        in_url_lower_case,
        by_javascript,
        json_escaped(&in_json),
        in_json.replace('/', "\\/"),
        unicode_escaped(&in_json, |c| !c.is_ascii()),
        unicode_escaped(&in_json, |c| "<>&".contains(c)),
        in_json,
        in_xml.replace('"', "&quot;").replace('\'', "&apos;"),
        in_xml,
        value.replace('\'', r"'\''"),
        value.replace('\'', r"\'"),
    ];
    forms.sort();
    forms.dedup();
    forms
}

fn json_escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn unicode_escaped(text: &str, is_escaped: fn(char) -> bool) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if is_escaped(c) {
            escaped.extend(
                c.encode_utf16(&mut [0; 2])
                    .iter()
                    .map(|unit| format!("\\u{unit:04x}")),
            );
        } else {
            escaped.push(c);
        }
    }
    escaped
}
