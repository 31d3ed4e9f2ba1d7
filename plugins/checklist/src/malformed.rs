//! Finds lines that a person would read as task list items, even though Markdown does not.

/// The characters that may come before a checkbox: bullets, and the markup of quotes, headings and
/// emphasis.
const MARKUP: &str = "-*+>#_~\\•‣◦·▪●○‐‑–—−－＊＋・";
const BRACKETS: [(char, char); 5] = [
    ('[', ']'),
    ('［', '］'),
    ('【', '】'),
    ('(', ')'),
    ('（', '）'),
];
const DRAWN_BOXES: [char; 8] = ['☐', '☑', '☒', '□', '▢', '◻', '⬜', '🔲'];
/// The marks that tick a box. They include the full-width and Cyrillic letters that look like `x`.
const TICKS: [char; 6] = ['x', 'X', 'ｘ', 'Ｘ', 'х', 'Х'];
/// The other letters that people put in a box. Any other letter or digit in brackets is a label or
/// a citation.
const LETTER_MARKS: [char; 4] = ['v', 'V', 'o', 'O'];

/// How sure it is that a line was meant as an item.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confidence {
    /// The box is in a table, which may only compare features, or it may be code.
    Low,
    /// The line counts as an item only if the file has other items. Elsewhere, `- [+] a new flag`
    /// is a line of a changelog.
    Medium,
    High,
}

pub struct MalformedItem<'a> {
    /// The offset in the line at which the box starts.
    pub offset: usize,
    pub text: &'a str,
    pub confidence: Confidence,
}

pub fn find(line: &str) -> Option<MalformedItem<'_>> {
    let rest = skip_markup(line);
    let offset = line.len() - rest.len();
    if rest.starts_with('|') {
        let has_open_box = rest
            .split('|')
            .map(skip_markup)
            .any(|cell| cell.starts_with("[ ]") || cell.starts_with('☐'));
        return has_open_box.then_some(MalformedItem {
            offset,
            text: rest,
            confidence: Confidence::Low,
        });
    }
    let has_bullet = !line[..offset].chars().all(is_space);
    let (confidence, text) = match rest.strip_prefix(DRAWN_BOXES) {
        Some(text) => (Confidence::Medium, text),
        None => parse_checkbox(rest, has_bullet)?,
    };
    Some(MalformedItem {
        offset,
        text: text.trim_start_matches(is_space),
        confidence,
    })
}

/// Word processors and right-to-left editors leave invisible marks that `is_whitespace` does not
/// know.
fn is_space(letter: char) -> bool {
    letter.is_whitespace()
        || matches!(letter, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}')
        || matches!(letter, '\u{ad}' | '\u{fe0f}' | '\u{feff}')
}

fn skip_markup(line: &str) -> &str {
    let mut rest = line;
    loop {
        rest = rest.trim_start_matches(|letter| {
            is_space(letter) || MARKUP.contains(letter) || letter.is_numeric()
        });
        // The digits are gone, so this is what is left of `1.`, `2)` or `a.`.
        let unlettered = rest
            .strip_prefix(|letter: char| letter.is_ascii_alphabetic())
            .unwrap_or(rest);
        match unlettered.strip_prefix(['.', ')', '．', '）', '、']) {
            Some(after) => rest = after,
            None => return rest,
        }
    }
}

/// Parses a checkbox at the start of `rest`. Returns how sure it is to be one, and the text after
/// it.
fn parse_checkbox(rest: &str, has_bullet: bool) -> Option<(Confidence, &str)> {
    let &(open, close) = BRACKETS.iter().find(|(open, _)| rest.starts_with(*open))?;
    let (inside, text) = rest[open.len_utf8()..].split_once(close)?;
    let marks: Vec<_> = inside
        .chars()
        .filter(|&letter| !is_space(letter) && letter != '\\')
        .collect();
    let is_blank = marks.is_empty() && !inside.is_empty();

    let is_link =
        !is_blank && (text.starts_with(['(', '[']) || (text.starts_with(':') && !has_bullet));
    let confidence = match marks[..] {
        _ if is_link => return None,
        _ if matches!(open, '(' | '（') => is_blank.then_some(Confidence::Medium)?,
        _ if is_blank => Confidence::High,
        // With no bullet, `[]` is most likely code. With no space after it, it may be a type such
        // as `[]byte`.
        [] if !has_bullet => return None,
        [] if text.starts_with(is_space) => Confidence::High,
        [] => Confidence::Low,
        _ if marks.iter().all(|mark| TICKS.contains(mark)) => Confidence::High,
        [mark] if has_bullet && (!mark.is_alphanumeric() || LETTER_MARKS.contains(&mark)) => {
            Confidence::Medium
        }
        _ => return None,
    };
    let ceiling = if has_bullet {
        Confidence::High
    } else {
        Confidence::Medium
    };
    Some((confidence.min(ceiling), text))
}
