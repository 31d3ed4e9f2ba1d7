//! Lists the ways in which a value may be escaped in a URL, JSON, XML or a shell command.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const URL_RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
/// JavaScript's `encodeURIComponent` escapes only these.
const JAVASCRIPT_RESERVED: &AsciiSet = &URL_RESERVED
    .remove(b'!')
    .remove(b'\'')
    .remove(b'(')
    .remove(b')')
    .remove(b'*');
const PATH_RESERVED: &AsciiSet = &URL_RESERVED.remove(b'/');

/// Returns `value` itself and each distinct encoding of it.
pub fn encodings(value: &str) -> Vec<String> {
    let mut all = vec![value.to_owned()];
    let is_never_escaped = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    if value.bytes().all(is_never_escaped) {
        return all;
    }
    all.extend(in_urls(value));
    all.extend(in_json(value));
    all.extend(in_xml(value));
    all.extend(in_single_quotes(value));
    all.sort();
    all.dedup();
    all
}

fn in_urls(value: &str) -> [String; 6] {
    let encode = |text, reserved| utf8_percent_encode(text, reserved).to_string();
    let words: Vec<String> = value
        .split(' ')
        .map(|word| encode(word, URL_RESERVED))
        .collect();
    let with_lower_case_hex = utf8_percent_encode(value, URL_RESERVED).map(|piece| {
        if piece.starts_with('%') {
            piece.to_lowercase()
        } else {
            piece.to_owned()
        }
    });
    [
        encode(value, URL_RESERVED),
        encode(value, PATH_RESERVED),
        encode(value, JAVASCRIPT_RESERVED),
        // A form writes a space as a plus sign.
        words.join("+"),
        with_lower_case_hex.collect(),
        // A password that was taken from a URL is already encoded.
        percent_decode_str(value).decode_utf8_lossy().into_owned(),
    ]
}

fn in_json(value: &str) -> [String; 5] {
    let escaped = json_escaped(value);
    [
        // A JSON document is often embedded in a string of another.
        json_escaped(&escaped),
        // PHP also escapes slashes, Python all that is not ASCII, and Go what is special in HTML.
        escaped.replace('/', "\\/"),
        unicode_escaped(&escaped, |c| !c.is_ascii()),
        unicode_escaped(&escaped, |c| "<>&".contains(c)),
        escaped,
    ]
}

fn in_xml(value: &str) -> [String; 2] {
    let in_text = value
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;");
    let in_attribute = in_text.replace('"', "&quot;").replace('\'', "&apos;");
    [in_text, in_attribute]
}

fn in_single_quotes(value: &str) -> [String; 2] {
    [value.replace('\'', r"'\''"), value.replace('\'', r"\'")]
}

/// Returns `text` as it appears between the quotes of a JSON string.
pub fn json_escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn unicode_escaped(text: &str, needs_escape: fn(char) -> bool) -> String {
    let mut escaped = String::new();
    let mut buffer = [0; 2];
    for c in text.chars() {
        if needs_escape(c) {
            let units = c.encode_utf16(&mut buffer);
            escaped.extend(units.iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            escaped.push(c);
        }
    }
    escaped
}
