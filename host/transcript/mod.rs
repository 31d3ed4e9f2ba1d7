//! The one place where outside text is escaped, cut and laid out for a model.

mod budget;
mod checks;
mod escape;
mod template;

pub use budget::{cut, cut_mark, fit_lines, share};
pub use checks::{Abouts, lay_out_checks};
pub use escape::{LINE_BREAKS, is_unprintable, one_line, printable, quote};
pub use template::render;

/// Bytes as text. A byte order mark chooses the encoding, and UTF-8 is the default.
pub fn decode(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}
