//! Replaces comments and strings with spaces, so that patterns match only code. Every byte keeps
//! its offset.

use std::ops::Range;

use crate::lazy_regex::{LazyRegex, regex, slice};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// This also serves for TOML, INI, YAML, Make and the shell.
    Python,
    Ruby,
    JavaScript,
    Rust,
    Go,
    /// This also serves for Kotlin and Groovy.
    Java,
    CSharp,
    Xml,
}

pub struct Lexed {
    /// The source as ASCII. A comment becomes spaces, and any kind of string becomes spaces between
    /// two `"`, without line breaks.
    pub code: String,
    /// The source with only its comments replaced.
    pub text: String,
    pub comments: Vec<Range<usize>>,
}

/// How far to look for the end of something that may turn out not to be a literal.
const LOOKAHEAD: usize = 300;

pub fn lex(source: &str, syntax: Syntax) -> Lexed {
    let bytes = source.as_bytes();
    let mut code: Vec<u8> = bytes
        .iter()
        .map(|&byte| if byte.is_ascii() { byte } else { b'_' })
        .collect();
    let mut text = bytes.to_vec();
    let mut comments = Vec::new();
    let mut heredoc = None;
    let mut last_token_end = 0;
    let mut at = 0;
    while at < bytes.len() {
        let byte = bytes[at];
        if byte == b'\n'
            && let Some(tag) = heredoc
        {
            heredoc = None;
            let end = heredoc_end(source, at, tag);
            code[at..end].fill(b' ');
            at = end;
        } else if !byte.is_ascii_punctuation() {
            at += 1;
            if !byte.is_ascii_whitespace() {
                last_token_end = at;
            }
        } else if let Some(end) = comment_end(bytes, at, syntax) {
            for index in (at..end).filter(|&index| bytes[index] != b'\n') {
                code[index] = b' ';
                text[index] = b' ';
            }
            comments.push(at..end);
            at = end;
        } else if let Some(end) = string_end(source, at, &code[..last_token_end], syntax)
            && end > at + 1
        {
            code[at..end].fill(b' ');
            code[at] = b'"';
            code[end - 1] = b'"';
            at = end;
            last_token_end = end;
        } else {
            if byte == b'"' {
                code[at] = b' ';
            } else if syntax == Syntax::Ruby && byte == b'<' {
                heredoc = heredoc.or_else(|| heredoc_tag(slice(source, at..at + LOOKAHEAD)));
            }
            at += 1;
            last_token_end = at;
        }
    }
    let string = |bytes| String::from_utf8(bytes).expect("only whole characters were replaced");
    Lexed {
        code: string(code),
        text: string(text),
        comments,
    }
}

/// Returns the offset of the next `wanted`, or the end of the input.
fn position(bytes: &[u8], from: usize, wanted: &[u8]) -> usize {
    (from..bytes.len())
        .find(|&at| bytes[at..].starts_with(wanted))
        .unwrap_or(bytes.len())
}

/// Returns the offset after the next `wanted`, or the end of the input.
fn past(bytes: &[u8], from: usize, wanted: &[u8]) -> usize {
    (position(bytes, from, wanted) + wanted.len()).min(bytes.len())
}

fn comment_end(bytes: &[u8], at: usize, syntax: Syntax) -> Option<usize> {
    let rest = &bytes[at..];
    match syntax {
        Syntax::Xml => rest.starts_with(b"<!--").then(|| past(bytes, at, b"-->")),
        Syntax::Ruby if rest.starts_with(b"=begin") => Some(past(bytes, at, b"\n=end")),
        Syntax::Python | Syntax::Ruby => (rest[0] == b'#').then(|| position(bytes, at, b"\n")),
        _ if rest.starts_with(b"//") => Some(position(bytes, at, b"\n")),
        Syntax::Rust if rest.starts_with(b"/*") => Some(nested_comment_end(bytes, at)),
        _ => rest.starts_with(b"/*").then(|| past(bytes, at + 2, b"*/")),
    }
}

fn nested_comment_end(bytes: &[u8], mut at: usize) -> usize {
    let mut depth = 0;
    while at < bytes.len() {
        match bytes[at..] {
            [b'*', b'/', ..] if depth == 1 => return at + 2,
            [b'*', b'/', ..] => {
                depth -= 1;
                at += 2;
            }
            [b'/', b'*', ..] => {
                depth += 1;
                at += 2;
            }
            _ => at += 1,
        }
    }
    bytes.len()
}

/// Returns the end of the string or regex literal that starts at `at`, if one does. `before` is the
/// code up to the previous token, which tells a regex from a division.
fn string_end(source: &str, at: usize, before: &[u8], syntax: Syntax) -> Option<usize> {
    use Syntax::{CSharp, Go, Java, JavaScript, Python, Ruby, Rust, Xml};
    let bytes = source.as_bytes();
    let quote = bytes[at];
    let tripled = bytes[at..].starts_with(&[quote; 3]);
    match (quote, syntax) {
        (_, Xml) => None,
        (b'"' | b'\'', Python) if tripled => Some(quoted_end(bytes, at + 3, &[quote; 3], true)),
        (b'"', CSharp) if before.ends_with(b"@") || before.ends_with(b"@$") => {
            Some(past(bytes, at + 1, b"\""))
        }
        (b'"', Java | CSharp) if tripled => Some(past(bytes, at + 3, b"\"\"\"")),
        (b'"', Rust) => Some(rust_string_end(bytes, at)),
        (b'\'', Rust) => {
            let mut chars = slice(source, at + 1..at + 8).chars();
            let first = chars.next();
            let second = chars.next();
            // Any other apostrophe starts a lifetime.
            let is_character = first == Some('\\') || second == Some('\'');
            is_character.then(|| quoted_end(bytes, at + 1, b"'", false))
        }
        (b'"' | b'\'', _) => Some(quoted_end(bytes, at + 1, &[quote], syntax == Ruby)),
        (b'`', Go | Java) => Some(past(bytes, at + 1, b"`")),
        (b'`', JavaScript) => Some(template_end(bytes, at)),
        (b'/', JavaScript | Ruby) if expects_value(before) => regex_end(bytes, at),
        (b'%', Ruby) => percent_literal_end(bytes, at),
        _ => None,
    }
}

fn rust_string_end(bytes: &[u8], quote: usize) -> usize {
    let before = bytes[..quote].iter().rev();
    let hashes = before.take_while(|&&byte| byte == b'#').count();
    let is_raw = bytes[..quote - hashes].ends_with(b"r");
    if is_raw {
        let closer = format!("\"{}", "#".repeat(hashes));
        past(bytes, quote + 1, closer.as_bytes())
    } else {
        quoted_end(bytes, quote + 1, b"\"", true)
    }
}

/// Returns the offset after the first `closer` that is not escaped. Unless the string may span
/// lines, it also ends at a line break, so that an apostrophe in JSX does not hide the rest of the
/// file.
fn quoted_end(bytes: &[u8], mut at: usize, closer: &[u8], spans_lines: bool) -> usize {
    while at < bytes.len() {
        match bytes[at] {
            b'\\' => at += 2,
            b'\n' if !spans_lines => return at,
            byte if byte == closer[0] && bytes[at..].starts_with(closer) => {
                return at + closer.len();
            }
            _ => at += 1,
        }
    }
    bytes.len()
}

fn template_end(bytes: &[u8], start: usize) -> usize {
    let mut open = vec![b'`'];
    let mut at = start + 1;
    while let (Some(&inside), Some(&byte)) = (open.last(), bytes.get(at)) {
        match (inside, byte) {
            (_, b'\\') => at += 1,
            (b'`', b'`') | (b'{', b'}') => drop(open.pop()),
            (b'`', b'$') if bytes.get(at + 1) == Some(&b'{') => {
                open.push(b'{');
                at += 1;
            }
            (b'{', b'{' | b'`') => open.push(byte),
            _ => {}
        }
        at += 1;
    }
    at.min(bytes.len())
}

/// Returns whether an operand may come after `before`, in which case `/` starts a regex.
fn expects_value(before: &[u8]) -> bool {
    before
        .last()
        .is_none_or(|last| b"(,=:[!&|?{;~>".contains(last))
        || [&b"return"[..], b"match", b"when"]
            .iter()
            .any(|word| before.ends_with(word))
}

fn regex_end(bytes: &[u8], start: usize) -> Option<usize> {
    let mut in_class = false;
    let mut at = start + 1;
    while at < start + LOOKAHEAD {
        match bytes.get(at)? {
            b'\\' => at += 1,
            b'\n' => return None,
            b'[' => in_class = true,
            b']' => in_class = false,
            b'/' if !in_class => return Some(at + 1),
            _ => {}
        }
        at += 1;
    }
    None
}

/// Finds the end of a Ruby literal such as `%w[a b]`, whose brackets may nest.
fn percent_literal_end(bytes: &[u8], start: usize) -> Option<usize> {
    let has_letter = b"qQwWiIr".contains(bytes.get(start + 1)?);
    let open = start + 1 + usize::from(has_letter);
    let opener = *bytes.get(open)?;
    let closer = match opener {
        b'(' => b')',
        b'[' => b']',
        b'{' => b'}',
        _ => return None,
    };
    let mut depth = 0;
    for (at, &byte) in bytes.iter().enumerate().skip(open) {
        if byte == opener {
            depth += 1;
        } else if byte == closer {
            depth -= 1;
        }
        if depth == 0 {
            return Some(at + 1);
        }
    }
    Some(bytes.len())
}

fn heredoc_tag(rest: &str) -> Option<&str> {
    static OPENER: LazyRegex = regex(r#"\A<<[~-]?['"]?[A-Z][A-Z_0-9]+"#);
    OPENER
        .find(rest)
        .map(|found| rest[found].trim_start_matches(['<', '~', '-', '\'', '"']))
}

fn heredoc_end(source: &str, mut at: usize, tag: &str) -> usize {
    for line in source[at..].split_inclusive('\n') {
        if line.trim() == tag {
            return at + line.trim_end().len();
        }
        at += line.len();
    }
    at
}
