//! Tells the JSON formats apart, and passes each document to the module for its format.

use goalpost_sdk::LineScanner;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Deserializer, Value};

use super::{
    eslint,
    rustc::{self, Diagnostic},
    sarif,
    source::Source,
};
use crate::problem::Severity;

/// If JSON that does not parse has one of these keys, it is a linter's damaged report and not other
/// output.
const KNOWN_KEYS: [&str; 4] = [
    "\"filePath\"",
    "\"runs\"",
    "\"reason\"",
    "\"$message_type\"",
];

/// The fields of every format that has an object at the top, since a stream can be parsed only
/// once.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Object {
    runs: Option<Vec<sarif::Run>>,
    reason: Value,
    success: Value,
    message: Value,
    code: Value,
    level: Value,
    spans: Value,
}

pub fn try_read(line: &str, input: &mut LineScanner, source: &mut Source) -> bool {
    if !is_start(line) {
        return false;
    }
    read(line, input, source);
    true
}

/// Returns whether a JSON document starts on `line`. The first character is not enough, because log
/// lines such as `[INFO] ...` start with a bracket too.
fn is_start(line: &str) -> bool {
    let next = line
        .get(1..)
        .and_then(|rest| rest.trim_start().chars().next());
    match line.chars().next() {
        Some('{') => matches!(next, None | Some('"' | '}')),
        Some('[') => {
            matches!(next, None | Some('{')) || serde_json::from_str::<IgnoredAny>(line).is_ok()
        }
        _ => false,
    }
}

/// Reads the document that starts on `first_line`, which `input` has not consumed yet.
fn read(first_line: &str, input: &mut LineScanner, source: &mut Source) {
    let mut json = Deserializer::from_reader(input);
    let error = if first_line.starts_with('[') {
        match Vec::deserialize(&mut json) {
            Ok(files) => return read_array(files, source),
            Err(error) => error,
        }
    } else {
        match Object::deserialize(&mut json) {
            Ok(object) => return read_object(&object, source),
            Err(error) => error,
        }
    };
    source.has_unparsed = true;
    if error.is_eof() {
        source.add_error("it is cut off");
    } else if KNOWN_KEYS.iter().any(|key| first_line.contains(key)) {
        source.add_error(&error.to_string());
    }
}

fn read_array(files: Vec<eslint::File>, source: &mut Source) {
    match eslint::problems(files) {
        Some(problems) => source.add_document(problems),
        None => source.has_unparsed = true,
    }
}

fn read_object(object: &Object, source: &mut Source) {
    if let Some(runs) = &object.runs {
        let (problems, failures) = sarif::read(runs);
        source.add_document(problems);
        for failure in failures {
            source.add_error(&failure);
        }
        return;
    }
    // Cargo's messages have a `reason`. Without Cargo, rustc prints the bare diagnostics.
    match object.reason.as_str() {
        Some("compiler-artifact" | "build-script-executed") => source.is_building = true,
        Some("compiler-message") => {
            source.is_building = true;
            let inner = &object.message;
            let diagnostic = Diagnostic {
                message: &inner["message"],
                code: &inner["code"],
                level: &inner["level"],
                spans: &inner["spans"],
            };
            add_diagnostic(&diagnostic, source);
        }
        Some("build-finished") => {
            source.is_building = false;
            source.has_document = true;
            let has_error = source
                .problems
                .iter()
                .any(|problem| problem.severity == Severity::Error);
            if object.success != true && !has_error {
                source.add_error("the build failed, and no diagnostic says why");
            }
        }
        _ if object.spans.is_array() => {
            let diagnostic = Diagnostic {
                message: &object.message,
                code: &object.code,
                level: &object.level,
                spans: &object.spans,
            };
            add_diagnostic(&diagnostic, source);
        }
        _ => source.has_unparsed = true,
    }
}

fn add_diagnostic(diagnostic: &Diagnostic, source: &mut Source) {
    source.has_document = true;
    if let Some((problem, key)) = rustc::problem(diagnostic) {
        source.add_once(problem, key);
    }
}
