//! Draws the changes of one turn, or of a whole goal.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Server, templates};
use crate::app::DiffRequest;
use crate::text::encoding::decode;
use crate::text::terminal::{printable, spelled_out};
use crate::workspace::FilePatch;

/// A phone's browser stays quick up to about this many lines.
const MAX_LINES: usize = 5000;
/// One large file, such as a lock file, must not crowd out the others.
const MAX_FILE_LINES: usize = 1000;
const MAX_FILES: usize = 1000;
const MAX_LINE_CHARACTERS: usize = 2000;

pub(super) fn render(server: &Server, id: &str, turn: Option<u32>) -> Result<String> {
    let (app, _) = server.app().nearby_goal(id)?;
    let request = DiffRequest {
        id: Some(id.to_owned()),
        turn,
        masks_secrets: true,
        paths: Vec::new(),
    };

    let mut files = Vec::new();
    let mut lines_left = MAX_LINES;
    let mut has_more = false;
    let omitted = app.diff(&request, |patch| {
        has_more = files.len() == MAX_FILES;
        if !has_more {
            files.push(file_values(&patch, &mut lines_left));
        }
        !has_more
    })?;
    let values = json!({
        "workspace": server.workspace_name(),
        "id": id,
        "turn": turn,
        "files": files,
        "has_more": has_more,
        "omitted": omitted.iter().map(|text| printable(text)).collect::<Vec<_>>(),
    });
    templates::render("diff", &values)
}

fn file_values(patch: &FilePatch, lines_left: &mut usize) -> Value {
    let text = decode(&patch.text);
    let hunks: Vec<&str> = text
        .lines()
        .skip_while(|line| !line.starts_with("@@"))
        .collect();
    let shown = hunks.len().min(MAX_FILE_LINES).min(*lines_left);
    *lines_left -= shown;
    let lines =
        hunks[..shown]
            .iter()
            .map(|line| match line.char_indices().nth(MAX_LINE_CHARACTERS) {
                Some((end, _)) => format!("{}…", &line[..end]),
                None => (*line).to_owned(),
            });
    json!({
        "path": printable(&patch.path),
        "added": patch.added_lines,
        "removed": patch.removed_lines,
        "notes": notes(patch, &text),
        "lines": line_values(lines),
        "more_lines": hunks.len() - shown,
    })
}

/// Says what the lines of a patch do not show.
fn notes(patch: &FilePatch, text: &str) -> Vec<&'static str> {
    let header = || {
        text.lines()
            .take_while(|line| !line.starts_with("/// Each line of a patch,"))
    };
    let has = |start| header().any(|line| line.starts_with(start));
    let has_no_lines = patch.added_lines + patch.removed_lines == 0;
    [
        (has("new file"), "added"),
        (has("deleted file"), "removed"),
        (has("new mode"), "its mode changed"),
        (patch.is_binary, "binary"),
        (text.is_empty(), "its permissions changed"),
        (
            has_no_lines
                && !patch.is_binary
                && has("index")
                && !has("new file")
                && !has("deleted file"),
            "only a masked secret differs",
        ),
    ]
    .into_iter()
    .filter_map(|(applies, note)| applies.then_some(note))
    .collect()
}

/// Each line of a patch, with the class that colours it.
pub(super) fn line_values(lines: impl Iterator<Item = impl AsRef<str>>) -> Vec<Value> {
    let values = |line: &str| {
        let kind = match line.chars().next() {
            Some('+') => "added",
            Some('-') => "removed",
            Some('@') => "hunk",
            _ => "same",
        };
        json!({"kind": kind, "text": spelled_out(line)})
    };
    lines.map(|line| values(line.as_ref())).collect()
}
