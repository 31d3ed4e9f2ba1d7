//! Reads the output of `eslint --format json`. It lists suppressed messages separately, and those
//! are not read.

use serde::Deserialize;

use crate::problem::{Blocks, Problem, Severity};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct File {
    file_path: Option<String>,
    messages: Option<Vec<Message>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    rule_id: Option<String>,
    severity: u8,
    #[serde(rename = "message")]
    text: String,
    line: Option<usize>,
    #[serde(default)]
    fatal: bool,
}

/// Returns `None` if the array is another tool's.
pub fn problems(files: Vec<File>) -> Option<Vec<Problem>> {
    let mut problems = Vec::new();
    for file in files {
        let path = file.file_path?;
        for message in file.messages? {
            let severity = match message.severity {
                0 => continue,
                1 => Severity::Warning,
                _ => Severity::Error,
            };
            let blocks = if message.fatal {
                Blocks::OwnFile
            } else {
                Blocks::Nothing
            };
            problems.push(Problem {
                severity,
                blocks,
                rule: message.rule_id.unwrap_or_default(),
                message: message.text,
                path: path.clone(),
                line: message.line.unwrap_or(0),
            });
        }
    }
    Some(problems)
}
