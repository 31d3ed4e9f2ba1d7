//! Fits text into a number of bytes, and marks whatever is cut.

use std::borrow::Cow;

/// Room for the mark that stands for what was cut.
const MARK_BYTES: usize = 28;

/// Keeps the start and the end, where a command and its result usually are.
pub fn cut(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes.max(MARK_BYTES) {
        return Cow::Borrowed(text);
    }
    let half = bytes.saturating_sub(MARK_BYTES) / 2;
    let (head, tail) = (
        text.floor_char_boundary(half),
        text.ceil_char_boundary(text.len() - half),
    );
    Cow::Owned(format!(
        "{}{}{}",
        &text[..head],
        cut_mark((tail - head) as u64),
        &text[tail..]
    ))
}

/// What stands in place of `bytes` that were left out.
pub fn cut_mark(bytes: u64) -> String {
    format!(" [… {bytes} bytes cut …] ")
}

/// Divides `bytes` evenly, and passes on what one does not need to the others.
pub fn share(mut bytes: usize, needs: &[usize]) -> Vec<usize> {
    let mut smallest_first: Vec<usize> = (0..needs.len()).collect();
    smallest_first.sort_by_key(|index| needs[*index]);
    let mut shares = vec![0; needs.len()];
    for (served, index) in smallest_first.into_iter().enumerate() {
        shares[index] = needs[index].min(bytes / (needs.len() - served));
        bytes -= shares[index];
    }
    shares
}

/// Takes items in order while they fit, and says how many did not. `lay_out` gets the room left.
pub fn fit_lines<T>(
    items: &[T],
    mut bytes: usize,
    noun: &str,
    lay_out: impl Fn(&T, usize) -> String,
) -> Vec<String> {
    /// A stump shorter than this tells a reader nothing.
    const USEFUL_BYTES: usize = 100;
    let mut lines = Vec::new();
    for item in items {
        let line = lay_out(item, bytes.max(USEFUL_BYTES));
        if bytes < USEFUL_BYTES && line.len() > bytes {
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
