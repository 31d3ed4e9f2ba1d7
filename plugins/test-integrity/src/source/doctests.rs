//! Rewrites Rust's doctests as the test functions that rustdoc makes of them, so that the same
//! rules apply to both.

use super::Source;
use crate::lazy_regex::{LazyRegex, regex, slice};

/// The name of each generated function starts with this.
pub const PREFIX: &str = "doctest_of_";

/// Returns a Rust file with one function for each example in `source`, on the same lines as the
/// example. An example that rustdoc does not run gets no `#[test]`.
pub fn extract(source: &Source) -> String {
    let mut code = String::new();
    let mut current_line = 1;
    let mut is_in_example = false;
    for (at, comment) in source.comments(0..source.raw.len()) {
        let Some(doc) = comment.strip_prefix("///").or(comment.strip_prefix("//!")) else {
            continue;
        };
        let doc = doc.trim();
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
                let owner = comment
                    .starts_with("///")
                    .then(|| documented_name(source, at))
                    .flatten();
                open_function(&mut code, owner.unwrap_or("module"), attributes);
                is_in_example = true;
            }
            None if is_in_example => code.push_str(doc.strip_prefix("# ").unwrap_or(doc)),
            None => {}
        }
    }
    code
}

/// The name of the function, type or other item that the doc comment at `at` belongs to.
fn documented_name<'a>(source: &'a Source, at: usize) -> Option<&'a str> {
    static ITEM: LazyRegex = regex(
        r"\b(?:(?:const\s+)?(?:unsafe\s+)?fn|struct|enum|union|trait|type|mod|const|static|macro_rules!)\s+[A-Za-z0-9_]+",
    );
    // The limit keeps a file of many examples linear.
    let lines = source.raw[at..].lines().take(500).map(str::trim);
    let mut code = lines.filter(|line| !line.starts_with("//") && !line.starts_with('#'));
    let item = code.find_map(|line| Some(slice(line, ITEM.find(line)?)))?;
    item.split_whitespace().next_back()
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
