//! What `eslint --format json` prints. Suppressed messages are in a list of their own, which is not read.

use serde::Deserialize;

use crate::problem::{Hides, Problem, Severity};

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

/// `None` for another tool's array.
pub fn problems(files: Vec<File>) -> Option<Vec<Problem>> {
    let mut problems = Vec::new();
    for file in files {
        let path = file.file_path?;
        problems.extend(
            file.messages?
                .into_iter()
                .filter(|message| message.severity > 0)
                .map(|message| Problem {
                    severity: if message.severity == 1 {
                        Severity::Warning
                    } else {
                        Severity::Error
                    },
                    hides: if message.fatal {
                        Hides::ItsFile
                    } else {
                        Hides::Nothing
                    },
                    rule: message.rule_id.unwrap_or_default(),
                    message: message.text,
                    path: path.clone(),
                    line: message.line.unwrap_or(0),
                }),
        );
    }
    Some(problems)
}
