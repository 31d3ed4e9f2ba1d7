//! Searches output of any size in bounded memory.

use goalpost_sdk::{Blob, Pattern};

const WINDOW_BYTES: usize = 8 << 20;
/// How much of one window is kept for the next. A match that is no longer than this is found
/// wherever it lies.
const OVERLAP_BYTES: usize = 1 << 20;

pub fn is_match(pattern: &Pattern, output: &Blob) -> bool {
    let mut window = String::new();
    let mut start = 0;
    for (index, line) in output.lines().enumerate() {
        // No newline follows the last line, or `^$` would match every output.
        if index > 0 {
            window.push('\n');
        }
        window.push_str(&line);
        if window.len() > WINDOW_BYTES {
            // The edges of a window are not those of the output, so `\A` and `\z` must not see
            // them.
            let end = window.len();
            window.push('\n');
            if pattern
                .shortest_match_at(&window, start)
                .is_some_and(|found| found <= end)
            {
                return true;
            }
            window.pop();
            window.drain(..window.floor_char_boundary(end - OVERLAP_BYTES));
            start = window.ceil_char_boundary(1);
        }
    }
    // Patterns such as `done\n` are common, so a match may include the final newline, but may not
    // start after it.
    let end = window.len();
    pattern.is_match_at(&window, start)
        || pattern
            .find_at(&(window + "\n"), start)
            .is_some_and(|found| found.start() <= end)
}
