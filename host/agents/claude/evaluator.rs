//! Claude Code as the evaluator, with no tools and no hooks.

use std::path::Path;

use serde_json::Value;

use crate::agents::claude::messages::PLAIN_PROMPTS as CLAUDE_PLAIN_PROMPTS;
use crate::agents::claude::messages::cause as claude_cause;
use crate::agents::evaluator::AgentEvaluator;
use crate::goal::Usage;
use crate::model::{Cause, Finish, ModelError, Reply, Request, claude_tokens};

pub async fn ask(
    judge: &AgentEvaluator,
    request: &Request<'_>,
    empty_folder: &Path,
) -> Result<Reply, ModelError> {
    let mut claude = judge.command(empty_folder);
    // `--bare` would turn hooks off too, but it loses a subscription's login.
    claude.args([
        "-p",
        "--tools",
        "",
        "--safe-mode",
        "--strict-mcp-config",
        "--no-session-persistence",
    ]);
    claude.args([
        "--model",
        judge.model.as_deref().unwrap_or("haiku"),
        "--system-prompt",
        request.system,
    ]);
    claude.args([
        "--output-format",
        "json",
        "--json-schema",
        &request.schema.to_string(),
    ]);
    // Its own ten retries would outlast the timeout, and hide the cause.
    claude
        .env("CLAUDE_CODE_MAX_RETRIES", "1")
        .env(CLAUDE_PLAIN_PROMPTS, "1");
    let output = judge.run(claude, request.prompt).await?;

    // With `verbose` in the user's settings it prints every event, in an array.
    let printed = output
        .stdout
        .lines()
        .rev()
        .find_map(|line| serde_json::from_str::<Value>(line).ok())
        .unwrap_or_default();
    let result = printed
        .as_array()
        .and_then(|events| events.iter().rfind(|event| event["type"] == "result"))
        .unwrap_or(&printed);
    let said = result["result"].as_str().unwrap_or_default();
    if result["type"] != "result" {
        return Err(ModelError::new(
            Cause::Unreadable,
            format!("it {}", judge.describe_exit(&output)),
        ));
    } else if result["is_error"] == true && result["subtype"] == "success" {
        let cause = match result["api_error_status"]
            .as_u64()
            .and_then(|status| status.try_into().ok())
        {
            Some(status) => Cause::of(status, said, None),
            None => claude_cause(result["terminal_reason"].as_str().unwrap_or_default(), said),
        };
        return Err(ModelError::new(cause, judge.excerpt(said)));
    }
    Ok(Reply {
        text: result
            .get("structured_output")
            .filter(|output| output.is_object())
            .map_or_else(|| said.to_owned(), Value::to_string),
        finish: if result["is_error"] == true {
            Finish::CutOff
        } else {
            Finish::Complete
        },
        usage: Usage {
            tokens: claude_tokens(&result["usage"]),
            cost: result["total_cost_usd"].as_f64().unwrap_or_default(),
        },
        ..Reply::default()
    })
}
