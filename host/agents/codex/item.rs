//! The items of a Codex turn, as tool calls and their results.

use serde_json::Value;

use crate::agents::rpc::{items, text};
use crate::goal::Activity;

/// The tool's name and its input. `None` for an item that is not a tool call.
pub fn call(item: &Value) -> Option<(String, String)> {
    let field = |name: &str| text(&item[name]);
    Some(match item["type"].as_str()? {
        "commandExecution" => ("shell".to_owned(), field("command")),
        "fileChange" => ("apply_patch".to_owned(), changes(&item["changes"])),
        "mcpToolCall" => (
            format!("{}.{}", field("server"), field("tool")),
            field("arguments"),
        ),
        "dynamicToolCall" => (field("tool"), field("arguments")),
        "collabAgentToolCall" => (field("tool"), field("prompt")),
        "webSearch" => ("web_search".to_owned(), field("query")),
        "imageView" => ("view_image".to_owned(), field("path")),
        _ => return None,
    })
}

/// Every file comes before any diff, so that a request which is cut short still names them all.
fn changes(changes: &Value) -> String {
    let files = items(changes).map(|change| {
        format!(
            "{} {}",
            text(&change["kind"]["type"]),
            text(&change["path"])
        )
    });
    files
        .chain(items(changes).map(|change| text(&change["diff"])))
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn result(item: &Value) -> Activity {
    let said = [
        &item["aggregatedOutput"],
        &item["error"]["message"],
        &item["result"]["content"],
        &item["status"],
    ];
    let mut output = said
        .into_iter()
        .find(|said| !said.is_null())
        .map(text)
        .unwrap_or_default();
    let exit_code = item["exitCode"].as_i64().filter(|code| *code != 0);
    if let Some(code) = exit_code {
        output = format!("{}\n(exit code {code})", output.trim_end());
    }
    let failed =
        exit_code.is_some() || matches!(item["status"].as_str(), Some("failed" | "declined"));
    Activity::ToolResult { output, failed }
}
