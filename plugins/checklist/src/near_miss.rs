//! Lines that a person would take for a task list item, whatever Markdown makes of them.

/// Bullets, and the markup of quotes, headings and emphasis, any of which may stand before a box.
const MARKUP: &str = "-*+>#_~\\•‣◦·▪●○‐‑–—−－＊＋・";
const BRACKETS: [(char, char); 5] = [
    ('[', ']'),
    ('［', '］'),
    ('【', '】'),
    ('(', ')'),
    ('（', '）'),
];
const DRAWN_BOXES: [char; 8] = ['☐', '☑', '☒', '□', '▢', '◻', '⬜', '🔲'];
/// With the full-width and Cyrillic letters that look the same.
const TICKS: [char; 6] = ['x', 'X', 'ｘ', 'Ｘ', 'х', 'Х'];
/// Any other letter or digit in brackets is a label or a citation.
const LETTER_MARKS: [char; 4] = ['v', 'V', 'o', 'O'];

/// How surely a line was meant as an item.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// A box in a table, which may as well compare features, or one that may be code.
    Faint,
    /// An item in a file that has others. Elsewhere, `- [+] a new flag` is a line of a changelog.
    InAList,
    Clear,
}

pub struct NearMiss<'a> {
    /// Where in the line the box starts.
    pub offset: usize,
    pub text: &'a str,
    pub likeness: Likeness,
}

pub fn find(line: &str) -> Option<NearMiss<'_>> {
    let rest = skip_markup(line);
    let offset = line.len() - rest.len();
    if rest.starts_with('|') {
        let has_open_box = rest
            .split('|')
            .map(skip_markup)
            .any(|cell| cell.starts_with("[ ]") || cell.starts_with('☐'));
        return has_open_box.then_some(NearMiss {
            offset,
            text: rest,
            likeness: Likeness::Faint,
        });
    }
    let has_bullet = !line[..offset].chars().all(is_space);
    let (likeness, text) = match rest.strip_prefix(DRAWN_BOXES) {
        Some(text) => (Likeness::InAList, text),
        None => read_box(rest, has_bullet)?,
    };
    Some(NearMiss {
        offset,
        text: text.trim_start_matches(is_space),
        likeness,
    })
}

/// Word processors and right-to-left editors leave invisible marks that `is_whitespace` does not know.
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

/// How like a box the start of `rest` is, and the text after it.
fn read_box(rest: &str, has_bullet: bool) -> Option<(Likeness, &str)> {
    let &(open, close) = BRACKETS.iter().find(|(open, _)| rest.starts_with(*open))?;
    let (inside, text) = rest[open.len_utf8()..].split_once(close)?;
    let marks: Vec<_> = inside
        .chars()
        .filter(|&letter| !is_space(letter) && letter != '\\')
        .collect();
    let is_blank = marks.is_empty() && !inside.is_empty();

    let is_link =
        !is_blank && (text.starts_with(['(', '[']) || (text.starts_with(':') && !has_bullet));
    let likeness = match marks[..] {
        _ if is_link => return None,
        _ if matches!(open, '(' | '（') => is_blank.then_some(Likeness::InAList)?,
        _ if is_blank => Likeness::Clear,
        // With no bullet, `[]` is most likely code. With no space after it, it may be a type such as `[]byte`.
        [] if !has_bullet => return None,
        [] if text.starts_with(is_space) => Likeness::Clear,
        [] => Likeness::Faint,
        _ if marks.iter().all(|mark| TICKS.contains(mark)) => Likeness::Clear,
        [mark] if has_bullet && (!mark.is_alphanumeric() || LETTER_MARKS.contains(&mark)) => {
            Likeness::InAList
        }
        _ => return None,
    };
    Some((
        if has_bullet {
            likeness
        } else {
            likeness.min(Likeness::InAList)
        },
        text,
    ))
}
