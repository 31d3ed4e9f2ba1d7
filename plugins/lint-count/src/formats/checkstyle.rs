//! Reads Checkstyle XML, which many other linters write too.

use std::io::BufRead;

use goalpost_sdk::{
    LineScanner, Result,
    xml::{self, Element, Node},
};

use super::source::Source;
use crate::problem::{Blocks, Problem, Severity};

pub fn try_read(line: &str, input: &mut LineScanner, source: &mut Source) -> bool {
    let Some(start) = xml::find_root(line, "checkstyle") else {
        return false;
    };
    input.consume(start);
    source.has_document = true;
    let outcome = read(input, &mut source.problems);
    if let Err(error) = outcome {
        source.add_error(&error.to_string());
    }
    true
}

fn read(input: impl BufRead, problems: &mut Vec<Problem>) -> Result<()> {
    let mut path = String::new();
    xml::walk(input, |node| {
        match node {
            Node::Start(element) if element.name() == "file" => {
                path = element.attribute("name").unwrap_or_default();
            }
            Node::Start(element) if element.name() == "error" => {
                problems.extend(problem(&element, &path));
            }
            Node::End("exception", stack_trace) => problems.push(Problem {
                blocks: Blocks::OwnFile,
                message: stack_trace.lines().next().unwrap_or_default().to_owned(),
                path: path.clone(),
                ..Problem::default()
            }),
            _ => {}
        }
        Ok(())
    })
}

/// Reads an `<error>` element. Returns `None` if its severity is `ignore`.
fn problem(element: &Element, path: &str) -> Option<Problem> {
    let attribute = |name| element.attribute(name).unwrap_or_default();
    let severity = match attribute("severity").to_lowercase().as_str() {
        "ignore" => return None,
        "warning" | "info" => Severity::Warning,
        _ => Severity::Error,
    };
    let source = attribute("source");
    let message = attribute("message");
    let is_parse_error =
        message.starts_with("Parsing error:") || message.starts_with("Got an exception");
    let blocks = if is_parse_error {
        Blocks::OwnFile
    } else {
        Blocks::by_rule(&source)
    };
    Some(Problem {
        severity,
        blocks,
        rule: source.rsplit('.').next().unwrap_or_default().to_owned(),
        message,
        path: path.to_owned(),
        line: attribute("line").parse().unwrap_or(0),
    })
}
