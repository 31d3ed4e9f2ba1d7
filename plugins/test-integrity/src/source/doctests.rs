//! Rust's doctests, written out as the test functions that rustdoc makes of them.

use super::Source;
use crate::rx::{Rx, rx};

pub const PREFIX: &str = "doctest_of_";

/// A Rust file with each example on the lines where it stood. One that is not run is a plain function.
pub fn extract(source: &Source) -> String {
    static RUNS: Rx = rx(r"\A([ ,]|rust|should_panic|edition\d+)*\z");
    let mut out = String::new();
    let mut lines = 1;
    let mut is_open = false;
    for (at, comment) in source.comments(0..source.raw.len()) {
        let Some(doc) = comment
            .strip_prefix("///")
            .or_else(|| comment.strip_prefix("//!"))
        else {
            continue;
        };
        let line = source.layout.line(at);
        out.extend((lines..line).map(|_| '\n'));
        lines = line;
        let doc = doc.trim();
        match doc
            .strip_prefix("```")
            .map(|info| info.trim_start_matches('`'))
        {
            Some(_) if is_open => {
                out.push('}');
                is_open = false;
            }
            Some(info) => {
                let next = source
                    .items
                    .get(source.items.partition_point(|item| item.at < at));
                let owner = next
                    .filter(|_| comment.starts_with("///"))
                    .map_or("module", |item| &item.name);
                let test = if RUNS.is_match(info) { "#[test]" } else { "" };
                let panics = if info.contains("should_panic") {
                    "#[should_panic]"
                } else {
                    ""
                };
                out.extend(["#[cfg(test)]", test, panics, " fn ", PREFIX, owner, "() {"]);
                is_open = true;
            }
            None if is_open => out.push_str(doc.strip_prefix("# ").unwrap_or(doc)),
            None => {}
        }
    }
    out
}
