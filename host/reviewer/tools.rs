//! The reviewer's tools. They list, search and read a snapshot or the baseline, and touch no other
//! file. What they return is masked and quoted.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use regex::Regex;
use serde_json::{Value, json};

use crate::checks::{Baseline, Checks};
use crate::goal::counted;
use crate::model::lenient::{self, lenient_structs};
use crate::model::{Tool, ToolCall};
use crate::process::blocking;
use crate::secrets::{Secrets, is_env_file, is_private_key_file};
use crate::text::encoding::decode;
use crate::text::prompt::quote;
use crate::text::truncate::{cut, fit_lines};
use crate::workspace::{BaselineFiles, Entry, Globs, Kind, Snapshot, Workspace};

const MAX_OUTPUT_BYTES: usize = 16_000;
const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_LINE_BYTES: usize = 1000;
/// A search keeps this many lines of each file, and counts the rest.
const MAX_MATCHES_IN_FILE: usize = 30;

#[derive(Clone)]
pub struct FileTools {
    workspace: Arc<Workspace>,
    baseline: Arc<BaselineFiles>,
    files: Arc<Snapshot>,
    pub(super) secrets: Arc<Secrets>,
}

lenient_structs! {
    /// The arguments of any tool. Each tool uses only some of them.
    struct Arguments {
        path: String,
        glob: String,
        pattern: String,
        line: usize,
        baseline: bool,
    }
}

/// The schema of each argument, by its name.
pub(super) fn arguments() -> Value {
    json!({
        "path": {"type": "string"},
        "glob": {"type": "string", "description": "A folder or a glob, such as src or *.py. Empty for all files."},
        "pattern": {"type": "string", "description": "A regex, matched against each line."},
        "line": {"type": "integer", "description": "Where to start, from 1."},
        "baseline": {"type": "boolean", "description": "True for the files as they were when the goal was set."},
    })
}

pub(super) fn definitions() -> Vec<Tool> {
    let all = arguments();
    let tool = |name, description, required: &[&str], optional: &[&str]| {
        let names = required.iter().chain(optional).chain(&["baseline"]);
        let properties: Value = names.map(|name| (*name, all[name].clone())).collect();
        let schema = json!({"type": "object", "properties": properties, "required": required});
        Tool {
            name,
            description,
            schema,
        }
    };
    vec![
        tool(
            "list_files",
            "Lists files, with their sizes in bytes.",
            &[],
            &["glob"],
        ),
        tool(
            "search",
            "Shows the lines that match, and counts them.",
            &["pattern"],
            &["glob"],
        ),
        tool(
            "read_file",
            "Reads a text file. A long one comes in parts.",
            &["path"],
            &["line"],
        ),
    ]
}

impl FileTools {
    pub fn new(checks: &Checks, baseline: &Baseline, files: &Arc<Snapshot>) -> Self {
        Self {
            workspace: Arc::clone(&checks.workspace),
            baseline: Arc::clone(&baseline.files),
            files: Arc::clone(files),
            secrets: Arc::clone(&checks.launcher.secrets),
        }
    }

    pub(super) async fn run(&self, call: &ToolCall) -> Result<String> {
        let (tools, name) = (self.clone(), call.name.clone());
        let arguments: Arguments = lenient::parse_or_default(&call.input);
        blocking(move || match name.as_str() {
            "list_files" => tools.list(&arguments),
            "search" => tools.search(&arguments),
            "read_file" => tools.read(&arguments),
            _ => bail!("There is no such tool."),
        })
        .await
    }

    /// The paths of the files that a model may see.
    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        let entries = self.files.entries().iter();
        entries
            .filter(|entry| is_shown(entry))
            .map(|entry| &*entry.path)
    }

    fn snapshot(&self, arguments: &Arguments) -> &Snapshot {
        if arguments.baseline {
            self.baseline.files()
        } else {
            &self.files
        }
    }

    fn select(&self, arguments: &Arguments) -> Result<Vec<&Entry>> {
        let glob = match arguments.glob.trim() {
            "" | "." => "**",
            glob => glob,
        };
        let globs = Globs::new(&[glob.to_owned()])?;
        let entries = self.snapshot(arguments).entries().iter();
        Ok(entries
            .filter(|entry| is_shown(entry) && globs.grants(entry))
            .collect())
    }

    /// Returns the file's true text, which is not yet masked.
    fn text_of(&self, entry: &Entry, arguments: &Arguments) -> Result<String> {
        ensure!(entry.size <= MAX_FILE_BYTES, "It is larger than 16 MiB.");
        let bytes = if arguments.baseline {
            self.baseline.read(&self.workspace, entry, &self.files)?
        } else {
            self.workspace.read(entry)?
        };
        ensure!(
            !is_private_key_file(&bytes),
            "It holds secrets, and is not shown."
        );
        let text = decode(&bytes);
        ensure!(!text.contains('\0'), "It is binary.");
        Ok(match entry.kind {
            Kind::Link => format!("[a symbolic link to {text}]"),
            _ => text.into_owned(),
        })
    }

    fn list(&self, arguments: &Arguments) -> Result<String> {
        let entries = self.select(arguments)?;
        let lines: Vec<_> = entries
            .iter()
            .map(|entry| format!("{} {}", entry.path, entry.size))
            .collect();
        Ok(self.with_heading(&counted(lines.len(), "file"), &lines, "files"))
    }

    fn search(&self, arguments: &Arguments) -> Result<String> {
        ensure!(
            !arguments.pattern.is_empty(),
            "`pattern` must be given, as a string."
        );
        let pattern = Regex::new(&arguments.pattern)?;
        let matches_in = |entry: &&Entry| {
            let text = self.text_of(entry, arguments).ok()?;
            if !text.lines().any(|line| pattern.is_match(line)) {
                return Some((0, Vec::new()));
            }
            // The masked text is searched, or a pattern could guess at a secret letter by letter.
            let masked = self.secrets.mask_file(&entry.path, &text);
            let found: Vec<_> = (1..)
                .zip(masked.lines())
                .filter(|(_, line)| pattern.is_match(line))
                .collect();
            let show = |(number, line): &(usize, &str)| {
                format!("{}:{number}: {}", entry.path, cut(line, MAX_LINE_BYTES / 4))
            };
            Some((
                found.len(),
                found.iter().take(MAX_MATCHES_IN_FILE).map(show).collect(),
            ))
        };
        let entries = self.select(arguments)?;
        let read: Vec<(usize, Vec<String>)> = entries.par_iter().filter_map(matches_in).collect();
        let heading = format!(
            "{} in {} of {}; {} binary or unreadable",
            counted(
                read.iter().map(|(count, _)| count).sum::<usize>(),
                "matching line"
            ),
            read.iter().filter(|(count, _)| *count > 0).count(),
            counted(read.len(), "file"),
            entries.len() - read.len(),
        );
        let lines: Vec<_> = read.into_iter().flat_map(|(_, lines)| lines).collect();
        Ok(self.with_heading(&heading, &lines, "lines"))
    }

    fn read(&self, arguments: &Arguments) -> Result<String> {
        let entry = self
            .snapshot(arguments)
            .get(arguments.path.trim_start_matches("./"));
        let entry = entry
            .filter(|entry| is_shown(entry))
            .context("There is no such file, or it is secret or ignored.")?;
        let text = self.text_of(entry, arguments)?;
        let masked = self.secrets.mask_file(&entry.path, &text);
        let numbered = (1..)
            .zip(masked.lines())
            .skip(arguments.line.saturating_sub(1));
        let lines: Vec<_> = numbered
            .map(|(number, line): (usize, _)| format!("{number}: {}", cut(line, MAX_LINE_BYTES)))
            .collect();
        Ok(self.with_heading(&counted(masked.lines().count(), "line"), &lines, "lines"))
    }

    fn with_heading(&self, heading: &str, lines: &[String], noun: &str) -> String {
        let quoted = fit_lines(lines, MAX_OUTPUT_BYTES, noun, |line, _| {
            quote(&self.secrets.mask(line), 2 * MAX_LINE_BYTES)
        });
        format!("[{heading}]\n{}", quoted.join("\n"))
    }
}

fn is_shown(entry: &Entry) -> bool {
    !entry.is_hidden() && !is_env_file(&entry.path)
}
