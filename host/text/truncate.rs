//! Fits text into a number of bytes, and marks whatever is cut.

use std::borrow::Cow;

/// This much of the limit is reserved for the [`cut_mark`].
const MARK_BYTES: usize = 28;

/// Truncates `text` to about `bytes` by cutting out its middle, since a command is usually at the
/// start and its result at the end.
pub fn cut(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes.max(MARK_BYTES) {
        return Cow::Borrowed(text);
    }
    let half = bytes.saturating_sub(MARK_BYTES) / 2;
    let head = &text[..text.floor_char_boundary(half)];
    let tail = &text[text.ceil_char_boundary(text.len() - half)..];
    let mark = cut_mark((text.len() - head.len() - tail.len()) as u64);
    Cow::Owned(format!("{head}{mark}{tail}"))
}

/// Returns the note that stands in place of `bytes` that were left out.
pub fn cut_mark(bytes: u64) -> String {
    format!(" [… {bytes} bytes cut …] ")
}

/// Divides a budget of `bytes` evenly among `needs`. What a small need leaves unused goes to the
/// larger ones.
pub fn share(mut bytes: usize, needs: &[usize]) -> Vec<usize> {
    let mut smallest_first: Vec<usize> = (0..needs.len()).collect();
    smallest_first.sort_by_key(|index| needs[*index]);
    let mut shares = vec![0; needs.len()];
    for (served, index) in smallest_first.into_iter().enumerate() {
        let even_share = bytes / (needs.len() - served);
        shares[index] = needs[index].min(even_share);
        bytes -= shares[index];
    }
    shares
}

/// Formats `items` in order until `bytes` are used up, and then adds a line that counts the rest.
/// `format_item` is told how many bytes it may use.
pub fn fit_lines<T>(
    items: &[T],
    mut bytes: usize,
    noun: &str,
    format_item: impl Fn(&T, usize) -> String,
) -> Vec<String> {
    /// An item that is truncated to less than this tells a reader nothing.
    const MIN_ITEM_BYTES: usize = 100;
    let mut lines = Vec::new();
    for item in items {
        let line = format_item(item, bytes.max(MIN_ITEM_BYTES));
        if bytes < MIN_ITEM_BYTES && line.len() > bytes {
            lines.push(format!("[cut: {} more {noun}]", items.len() - lines.len()));
            break;
        }
        bytes = bytes.saturating_sub(line.len() + 1);
        lines.push(line);
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_between_characters_and_says_so() {
        let text = "ש".repeat(500);
        let short = cut(&text, 101);
        assert!(
            short.len() <= 101 && short.contains("928 bytes cut"),
            "{short}"
        );
    }

    #[test]
    fn a_large_need_does_not_crowd_out_a_small_one() {
        assert_eq!(share(100, &[1000, 10, 500]), [45, 10, 45]);
        assert_eq!(share(100, &[20, 30]), [20, 30]);
    }

    #[test]
    fn counts_the_lines_that_do_not_fit() {
        let lines = fit_lines(
            &["x".repeat(99), "y".repeat(99), "z".to_owned()],
            150,
            "rows",
            |text, _| text.clone(),
        );
        assert_eq!(lines[1], "[cut: 2 more rows]");
    }
}
