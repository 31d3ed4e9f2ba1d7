//! Shows a worker's tool call as people read it: the command itself, and not the JSON around it.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::text::terminal::spelled_out;

/// The agents' names for what a tool acts on, with the most telling first.
const MAIN_FIELDS: [&str; 5] = ["command", "file_path", "filePath", "path", "url"];

/// A request for permission. Nothing of it is left out, and all of it is safe to print.
#[derive(Debug, PartialEq, Serialize)]
pub struct Request {
    /// The tool's name, or the whole request if it holds no JSON.
    pub heading: String,
    /// The name and the value of each argument.
    pub fields: Vec<(String, String)>,
}

impl Request {
    pub fn new(text: &str) -> Self {
        let split = |(at, _)| Some((&text[..at], arguments(&text[at + 1..])?));
        let (heading, arguments) = text
            .match_indices(" {")
            .next()
            .and_then(split)
            .unwrap_or((text, Map::new()));
        let mut fields: Vec<(String, String)> = arguments
            .into_iter()
            .map(|(name, value)| match value {
                Value::String(text) => (name, text),
                other => (name, other.to_string()),
            })
            .map(|(name, text)| (spelled_out(&name), spelled_out(&text)))
            .collect();
        fields.sort_by_key(|(name, _)| !MAIN_FIELDS.contains(&name.as_str()));
        Self {
            heading: spelled_out(heading),
            fields,
        }
    }

    pub fn text(&self) -> String {
        let fields = self
            .fields
            .iter()
            .map(|(name, text)| format!("\n{name}: {text}"));
        std::iter::once(self.heading.clone())
            .chain(fields)
            .collect()
    }
}

/// Only JSON as goalpost wrote it counts. Other text that merely parses may be part of a command.
fn arguments(json: &str) -> Option<Map<String, Value>> {
    let arguments: Map<String, Value> = serde_json::from_str(json).ok()?;
    let is_exact = serde_json::to_string(&arguments).is_ok_and(|written| written == json);
    (is_exact && !arguments.is_empty()).then_some(arguments)
}

/// The tool, and the command or the file that it was given.
pub fn headline(name: &str, input: &str) -> String {
    let arguments = arguments(input).unwrap_or_default();
    let main = MAIN_FIELDS
        .iter()
        .find_map(|field| arguments.get(*field)?.as_str());
    format!("{name} {}", main.unwrap_or(input))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_leads_with_its_command_and_drops_nothing() {
        for (request, shown) in [
            (
                r#"Bash {"background":true,"command":"ls\nrm \"a b\""}"#,
                "Bash\ncommand: ls\nrm \"a b\"\nbackground: true",
            ),
            (r#"run echo {"a":1,"a":2}"#, r#"run echo {"a":1,"a":2}"#),
            ("find -exec rm {}", "find -exec rm {}"),
            (
                r#"Bash {"command":"ls\u001b]0;rm"}"#,
                "Bash\ncommand: ls\\u{1b}]0;rm",
            ),
        ] {
            assert_eq!(Request::new(request).text(), shown);
        }
    }

    #[test]
    fn a_headline_has_the_main_argument_if_there_is_one() {
        assert_eq!(
            headline("Write", r#"{"content":"x","file_path":"a.rs"}"#),
            "Write a.rs"
        );
        assert_eq!(
            headline("Grep", r#"{"pattern":"x"}"#),
            r#"Grep {"pattern":"x"}"#
        );
    }
}
