//! Reads one report file or stream, in which documents, problem lines and chatter may take turns.

use std::{collections::HashSet, io::BufRead, path::Path};

use goalpost_sdk::{Blob, LineScanner, ReportFile, Result, text::excerpt, xml};
use serde::Deserialize;
use serde_json::{Deserializer, Value};

use super::{checkstyle, eslint, rustc, sarif, signs, text};
use crate::problem::{Problem, Severity};

/// Keys that show damaged JSON to be a linter's.
const KNOWN_KEYS: [&str; 4] = [
    "\"filePath\"",
    "\"runs\"",
    "\"reason\"",
    "\"$message_type\"",
];

#[derive(Default)]
pub struct Source {
    pub label: String,
    pub problems: Vec<Problem>,
    /// Why the problems may not be all of them.
    pub faults: Vec<String>,
    /// The first line that tells of a crash or of bad config.
    pub crash: Option<String>,
    /// Whether something in it may be problems in a format that is not known.
    pub has_unread: bool,
    /// Whether it holds a report in a format other than text.
    pub has_document: bool,
    /// Whether Cargo has started a build and not yet said how it ended.
    is_building: bool,
    /// Compilers repeat a problem for each target, or for each file that includes a header.
    seen: HashSet<String>,
}

/// The fields that tell the formats with an object at the top apart.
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

impl Source {
    pub fn stream(label: &str, content: &Blob) -> Self {
        let mut source = Self {
            label: label.to_owned(),
            ..Self::default()
        };
        source.read(content);
        source
    }

    pub fn report(file: &ReportFile) -> Self {
        let first_line = file
            .content
            .lines()
            .find(|line| !line.trim().is_empty())
            .unwrap_or_default();
        let mut source = Self::stream(&file.path, &file.content);
        if source.has_document {
            source.faults.extend(source.crash.take());
            return source;
        }
        let extension = Path::new(&file.path)
            .extension()
            .and_then(|extension| extension.to_str());
        let is_markup = first_line.trim_start().starts_with('<');
        if signs::is_for_another_check(file) {
            // A test report quotes tracebacks, whose lines look like problems.
            return Self::default();
        }
        let is_structured = is_markup || matches!(extension, Some("sarif" | "json" | "xml"));
        if source.problems.is_empty() && source.faults.is_empty() && extension == Some("sarif") {
            source.fault("it is empty, or is not SARIF");
        }
        source.has_unread =
            (source.has_unread || is_structured) && !signs::names_another_check(&file.path);
        source.faults.extend(source.crash.take());
        source
    }

    pub fn is_report(&self) -> bool {
        self.has_document || !self.problems.is_empty()
    }

    fn fault(&mut self, why: &str) {
        self.faults
            .push(format!("{} is not a whole report: {why}", self.label));
    }

    fn read(&mut self, content: &Blob) {
        let mut input = LineScanner::new(content);
        while let Some(line) = input.peek() {
            if let Some(start) = xml::find_root(&line, "checkstyle") {
                input.consume(start);
                self.has_document = true;
                if let Err(error) = checkstyle::read(&mut input, &mut self.problems) {
                    self.fault(&error.to_string());
                }
            } else if opens_json(&line) {
                if let Err(error) = self.read_json(line.starts_with('['), &mut input) {
                    self.has_unread = true;
                    if error.is_eof() {
                        self.fault("it is cut off");
                    } else if KNOWN_KEYS.iter().any(|key| line.contains(key)) {
                        self.fault(&error.to_string());
                    }
                }
            } else {
                self.read_line(line.trim_end());
            }
            input.skip_line();
        }
        if self.is_building {
            self.fault("it ends before Cargo's `build-finished`");
        }
    }

    fn read_line(&mut self, line: &str) {
        if let Some((problem, may_repeat)) = text::parse(line) {
            if !may_repeat || self.seen.insert(line.to_owned()) {
                self.problems.push(problem);
            }
        } else if signs::is_crash(line) {
            self.crash.get_or_insert_with(|| {
                format!(
                    "the linter did not check everything: {}",
                    excerpt(line, 300)
                )
            });
        } else {
            self.has_unread |= signs::tells_of_problems(line);
        }
    }

    fn read_json(
        &mut self,
        is_array: bool,
        input: &mut LineScanner,
    ) -> Result<(), serde_json::Error> {
        let mut json = Deserializer::from_reader(input);
        if is_array {
            match eslint::problems(Vec::deserialize(&mut json)?) {
                Some(problems) => self.add_document(problems),
                None => self.has_unread = true,
            }
            return Ok(());
        }
        let Object {
            runs,
            reason,
            success,
            message,
            code,
            level,
            spans,
        } = Object::deserialize(&mut json)?;
        match (runs, reason.as_str()) {
            (Some(runs), _) => {
                let (problems, failures) = sarif::read(&runs);
                self.add_document(problems);
                for failure in failures {
                    self.fault(&failure);
                }
            }
            (_, Some("compiler-artifact" | "build-script-executed")) => self.is_building = true,
            (_, Some("compiler-message")) => {
                self.is_building = true;
                self.add_diagnostic(
                    &message["message"],
                    &message["code"],
                    &message["level"],
                    &message["spans"],
                );
            }
            (_, Some("build-finished")) => {
                (self.is_building, self.has_document) = (false, true);
                if success != true
                    && !self
                        .problems
                        .iter()
                        .any(|problem| problem.severity == Severity::Error)
                {
                    self.fault("the build failed, and no diagnostic says why");
                }
            }
            _ if spans.is_array() => self.add_diagnostic(&message, &code, &level, &spans),
            _ => self.has_unread = true,
        }
        Ok(())
    }

    fn add_document(&mut self, problems: Vec<Problem>) {
        self.has_document = true;
        self.problems.extend(problems);
    }

    fn add_diagnostic(&mut self, message: &Value, code: &Value, level: &Value, spans: &Value) {
        self.has_document = true;
        if let Some((problem, identity)) = rustc::problem(message, code, level, spans)
            && self.seen.insert(identity)
        {
            self.problems.push(problem);
        }
    }
}

/// Chatter often starts with a bracket too, as `[INFO]` does.
fn opens_json(line: &str) -> bool {
    let next = line
        .get(1..)
        .and_then(|rest| rest.trim_start().chars().next());
    match line.chars().next() {
        Some('{') => matches!(next, None | Some('"' | '}')),
        Some('[') => {
            matches!(next, None | Some('{'))
                || serde_json::from_str::<serde::de::IgnoredAny>(line).is_ok()
        }
        _ => false,
    }
}
