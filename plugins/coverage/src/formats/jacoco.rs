//! Reads `JaCoCo` XML. As in `JaCoCo`'s own line counter, a line is covered when any of its
//! instructions is.

use std::mem;

use goalpost_sdk::{
    Context, LineScanner, Locator, Result,
    xml::{self, Node},
};

use super::Format;
use crate::{
    measure::{File, Files},
    scope::Scope,
};

pub const FORMAT: Format = Format {
    find_start: |line| xml::find_root(line, "report"),
    read,
    is_truncated: super::is_truncated_xml,
};

/// Returns false for another tool's document that has the same root element.
fn read(input: &mut LineScanner, _: &Scope, files: &mut Files) -> Result<bool> {
    // The path includes the groups, because they are modules and several may have a file of the
    // same name.
    let mut path = Vec::new();
    let mut file = File::default();
    let mut is_jacoco = false;
    xml::walk(input, |node| {
        match node {
            Node::Start(element) => match element.name() {
                "group" | "package" | "sourcefile" => {
                    path.push(element.attribute("name").unwrap_or_default());
                }
                "sessioninfo" | "counter" => is_jacoco = true,
                "line" if !path.is_empty() => {
                    let number = |name| element.attribute(name)?.parse::<u32>().ok();
                    let line = number("nr").context("a line lacks its `nr`")?;
                    let covered_instructions = number("ci").unwrap_or(0);
                    file.add_line(line, covered_instructions > 0);
                    is_jacoco = true;
                }
                _ => {}
            },
            Node::End(name @ ("group" | "package" | "sourcefile"), _) => {
                if name == "sourcefile" {
                    let join =
                        |names: &[String]| Locator::tidy(names.join("/").trim_start_matches('/'));
                    file.qualified_name = Some(join(&path[path.len().saturating_sub(2)..]));
                    files
                        .entry(join(&path))
                        .or_default()
                        .merge(mem::take(&mut file));
                }
                path.pop();
            }
            Node::End(..) => {}
        }
        Ok(())
    })?;
    Ok(is_jacoco)
}
