//! Claude Code as the evaluator, with its tools and hooks turned off.

use std::path::Path;

use serde_json::Value;

use super::protocol::{ResultEvent, StreamEvent};
use super::{Claude, DISABLE_FILE_MENTIONS, PROGRAM, failure};
use crate::agents::evaluator::{AgentEvaluator, EvaluatorCli};
use crate::agents::json;
use crate::goal::Usage;
use crate::model::{Cause, Finish, ModelError, Reply, Request, lenient};

const DEFAULT_MODEL: &str = "haiku";

#[async_trait::async_trait(?Send)]
impl EvaluatorCli for Claude {
    fn program(&self) -> &'static str {
        PROGRAM
    }

    fn provider(&self) -> &'static str {
        "anthropic"
    }

    fn main_model(&self) -> Option<&'static str> {
        Some("sonnet")
    }

    async fn ask(
        &self,
        evaluator: &AgentEvaluator,
        request: &Request<'_>,
        empty_folder: &Path,
    ) -> Result<Reply, ModelError> {
        let model = evaluator.model.as_deref().unwrap_or(DEFAULT_MODEL);
        let mut claude = evaluator.command(empty_folder);
        claude.args(["-p", "--tools", ""]);
        // `--bare` would turn hooks off too, but it loses the login of a subscription.
        claude.arg("--safe-mode");
        claude.args(["--strict-mcp-config", "--no-session-persistence"]);
        claude.args(["--model", model]);
        claude.args(["--system-prompt", request.system]);
        claude.args(["--output-format", "json"]);
        claude.args(["--json-schema", &request.schema.to_string()]);
        // Claude Code's default of ten retries would outlast the timeout, which would hide the
        // cause.
        claude.env("CLAUDE_CODE_MAX_RETRIES", "1");
        claude.env(DISABLE_FILE_MENTIONS, "1");

        let output = evaluator.run(claude, request.prompt).await?;
        let result = find_result(&output.stdout).ok_or_else(|| evaluator.no_reply(&output))?;
        reply(evaluator, result)
    }
}

/// Reads the result from the last line of JSON. With `verbose` in the user's settings, that line is
/// an array of all events.
fn find_result(stdout: &str) -> Option<ResultEvent> {
    let last_json = stdout
        .lines()
        .rev()
        .find_map(|line| json::parse(line).ok())?;
    let events = match last_json {
        Value::Array(events) => events,
        event => vec![event],
    };
    events
        .iter()
        .rev()
        .find_map(|event| match lenient::parse(event)? {
            StreamEvent::Result(result) => Some(result),
            _ => None,
        })
}

fn reply(evaluator: &AgentEvaluator, result: ResultEvent) -> Result<Reply, ModelError> {
    let text = result.result.unwrap_or_default();
    let request_failed = result.is_error && result.subtype == "success";
    if request_failed {
        let cause = match result.api_error_status {
            Some(status) => Cause::from_status(status, &text, None),
            None => failure::cause(&result.terminal_reason, &text),
        };
        return Err(ModelError::new(cause, evaluator.excerpt(&text)));
    }
    Ok(Reply {
        text: match result.structured_output {
            Some(output) => Value::Object(output).to_string(),
            None => text,
        },
        finish: if result.is_error {
            Finish::Truncated
        } else {
            Finish::Complete
        },
        usage: Usage {
            tokens: result.usage.total(),
            cost: result.total_cost_usd,
        },
        ..Reply::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_with_a_lone_surrogate_is_found() {
        let result = find_result(r#"{"type":"result","result":"cut \ud83d"}"#).unwrap();
        assert_eq!(result.result.as_deref(), Some("cut \u{fffd}"));
    }
}
