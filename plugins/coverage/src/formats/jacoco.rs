//! `JaCoCo` XML. As in its own line counter, a line is covered when any of its instructions is.

use std::{io::BufRead, mem};

use goalpost_sdk::{
    Context, Locator, Result,
    xml::{self, Node},
};

use crate::measure::{File, Files};

/// False for another tool's `report`.
pub fn read(input: impl BufRead, files: &mut Files) -> Result<bool> {
    // Groups are modules, which may each have a file of one name.
    let (mut path, mut file) = (Vec::new(), File::default());
    let mut is_jacoco = false;
    xml::walk(input, |node| {
        match node {
            Node::Start(element) => match element.name() {
                "group" | "package" | "sourcefile" => {
                    path.push(element.attribute("name").unwrap_or_default())
                }
                "sessioninfo" | "counter" => is_jacoco = true,
                "line" if !path.is_empty() => {
                    let number = |name| element.attribute(name)?.parse::<u32>().ok();
                    file.add_line(
                        number("nr").context("a line lacks its `nr`")?,
                        number("ci").is_some_and(|ci| ci > 0),
                    );
                    is_jacoco = true;
                }
                _ => {}
            },
            Node::End(name @ ("group" | "package" | "sourcefile"), _) => {
                if name == "sourcefile" {
                    let join =
                        |parts: &[String]| Locator::tidy(parts.join("/").trim_start_matches('/'));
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
