//! Checkstyle XML, which many other linters write too.

use std::io::BufRead;

use goalpost_sdk::{
    Result,
    xml::{self, Node},
};

use crate::problem::{Hides, Problem, Severity};

pub fn read(input: impl BufRead, problems: &mut Vec<Problem>) -> Result<()> {
    let mut path = String::new();
    xml::walk(input, |node| {
        match node {
            Node::Start(element) if element.name() == "file" => {
                path = element.attribute("name").unwrap_or_default()
            }
            Node::Start(element) if element.name() == "error" => {
                let severity = match element
                    .attribute("severity")
                    .unwrap_or_default()
                    .to_lowercase()
                    .as_str()
                {
                    "ignore" => return Ok(()),
                    "warning" | "info" => Severity::Warning,
                    _ => Severity::Error,
                };
                let source = element.attribute("source").unwrap_or_default();
                let message = element.attribute("message").unwrap_or_default();
                let is_unparsed = message.starts_with("Parsing error:")
                    || message.starts_with("Got an exception");
                problems.push(Problem {
                    severity,
                    hides: if is_unparsed {
                        Hides::ItsFile
                    } else {
                        Hides::by_rule(&source)
                    },
                    rule: source.rsplit('.').next().unwrap_or_default().to_owned(),
                    message,
                    path: path.clone(),
                    line: element
                        .attribute("line")
                        .and_then(|line| line.parse().ok())
                        .unwrap_or(0),
                });
            }
            Node::End("exception", trace) => problems.push(Problem {
                hides: Hides::ItsFile,
                message: trace.lines().next().unwrap_or_default().to_owned(),
                path: path.clone(),
                ..Problem::default()
            }),
            _ => {}
        }
        Ok(())
    })
}
