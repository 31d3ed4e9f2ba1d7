//! Rewrites Rust's doctests as the test functions that rustdoc makes of them, so that the same
//! rules apply to both.

use super::Source;
use crate::lazy_regex::{LazyRegex, regex};

/// The name of each generated function starts with this.
pub const PREFIX: &str = "doctest_of_";

/// Returns a Rust file with one function for each example in `source`, on the same lines as the
/// example. An example that rustdoc does not run gets no `#[test]`.
pub fn extract(source: &Source) -> String {
    let mut code = String::new();
    let mut current_line = 1;
    let mut is_in_example = false;
    for (at, comment) in source.comments(0..source.raw.len()) {
        let (doc, owner) = if let Some(doc) = comment.strip_prefix("///") {
            (doc.trim(), next_item_name(source, at))
        } else if let Some(doc) = comment.strip_prefix("//!") {
            (doc.trim(), None)
        } else {
            continue;
        };
        let line = source.layout.line(at);
        code.extend((current_line..line).map(|_| '\n'));
        current_line = line;
        match doc.strip_prefix("```") {
            Some(_) if is_in_example => {
                code.push('}');
                is_in_example = false;
            }
            Some(fence) => {
                let attributes = fence.trim_start_matches('`');
                open_function(&mut code, owner.unwrap_or("module"), attributes);
                is_in_example = true;
            }
            None if is_in_example => code.push_str(doc.strip_prefix("# ").unwrap_or(doc)),
            None => {}
        }
    }
    code
}

fn next_item_name<'a>(source: &'a Source, at: usize) -> Option<&'a str> {
    let next = source.items.partition_point(|item| item.at < at);
    Some(&source.items.get(next)?.name)
}

/// Writes the signature of a function. `attributes` is the text after the example's opening fence.
fn open_function(code: &mut String, owner: &str, attributes: &str) {
    static IS_RUN: LazyRegex = regex(r"\A([ ,]|rust|should_panic|edition\d+)*\z");
    code.push_str("#[cfg(test)]");
    if IS_RUN.is_match(attributes) {
        code.push_str("#[test]");
    }
    if attributes.contains("should_panic") {
        code.push_str("#[should_panic]");
    }
    code.extend([" fn ", PREFIX, owner, "() {"]);
}
