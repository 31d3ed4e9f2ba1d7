//! Codex as the evaluator. It has no single switch that removes all tools, so each source of tools
//! is turned off by name.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::process::Command;

use super::{Codex, PROGRAM};
use crate::agents;
use crate::agents::evaluator::{AgentEvaluator, EvaluatorCli, Output, local_error};
use crate::goal::Usage;
use crate::model::lenient::{self, lenient_structs};
use crate::model::{Cause, ModelError, Reply, Request};

const DISABLED_FEATURES: [&str; 11] = [
    "apps",
    "goals",
    "hooks",
    "image_generation",
    "memories",
    "plugins",
    "shell_tool",
    "sleep_tool",
    "tool_suggest",
    "unbounded_connection_retries",
    "view_image",
];

const SETTINGS: [&str; 11] = [
    "agents.enabled=false",
    "approval_policy='never'",
    "developer_instructions=''",
    "include_environment_context=false",
    "include_permissions_instructions=false",
    "model_reasoning_effort='low'",
    "notify=[]",
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
    "web_search='disabled'",
];

/// An item of one of these types shows that the model had a tool after all.
const TOOL_ITEMS: [&str; 4] = [
    "command_execution",
    "file_change",
    "mcp_tool_call",
    "web_search",
];

#[async_trait::async_trait(?Send)]
impl EvaluatorCli for Codex {
    fn program(&self) -> &'static str {
        PROGRAM
    }

    fn provider(&self) -> &'static str {
        "openai"
    }

    async fn ask(
        &self,
        evaluator: &AgentEvaluator,
        request: &Request<'_>,
        empty_folder: &Path,
    ) -> Result<Reply, ModelError> {
        let (catalog, servers) = tokio::try_join!(
            query(evaluator, empty_folder, &["debug", "models"]),
            query(evaluator, empty_folder, &["mcp", "list", "--json"])
        )?;

        let files = tempfile::tempdir().map_err(local_error)?;
        let catalog = without_tools(catalog).to_string();
        let system_file = write_file(files.path(), "system.md", request.system)?;
        let catalog_file = write_file(files.path(), "models.json", &catalog)?;
        let schema_file = write_file(files.path(), "schema.json", &request.schema.to_string())?;

        let arguments = [
            "exec",
            "--json",
            "--ephemeral",
            "--skip-git-repo-check",
            "--sandbox",
            "read-only",
        ];
        let mut exec = command(evaluator, empty_folder, &arguments);
        for setting in SETTINGS {
            exec.args(["-c", setting]);
        }
        for (key, value) in [
            ("model_instructions_file", system_file.into()),
            ("model_catalog_json", catalog_file.into()),
            ("mcp_servers", disabled_servers(&servers)),
        ] {
            exec.arg("-c").arg(format!("{key}={value}"));
        }
        exec.args(["--output-schema", &schema_file]);
        if let Some(model) = &evaluator.model {
            exec.args(["--model", model]);
        }
        exec.arg("-");

        let output = evaluator.run(exec, request.prompt).await?;
        reply(evaluator, &output)
    }
}

fn command(evaluator: &AgentEvaluator, folder: &Path, arguments: &[&str]) -> Command {
    let mut codex = evaluator.command(folder);
    codex.args(arguments);
    for feature in DISABLED_FEATURES {
        // `--disable` would fail on a version that does not know the feature.
        codex.args(["-c", &format!("features.{feature}=false")]);
    }
    codex
}

/// Runs a subcommand that prints JSON.
async fn query(
    evaluator: &AgentEvaluator,
    folder: &Path,
    arguments: &[&str],
) -> Result<Value, ModelError> {
    let codex = command(evaluator, folder, arguments);
    let output = evaluator.run(codex, "").await?;
    agents::json::parse(&output.stdout).map_err(|_| {
        let subcommand = arguments.join(" ");
        let exit = evaluator.describe_exit(&output);
        ModelError::new(Cause::Rejected, format!("`codex {subcommand}` {exit}"))
    })
}

/// Returns the path of the new file.
fn write_file(folder: &Path, name: &str, content: &str) -> Result<String, ModelError> {
    let path = folder.join(name);
    fs_err::write(&path, content).map_err(local_error)?;
    Ok(path.to_string_lossy().into_owned())
}

/// A model's entry in the catalog grants tools that no setting removes. The catalog is edited as
/// plain JSON, because all its other fields must go back to Codex unchanged.
fn without_tools(mut catalog: Value) -> Value {
    let overrides = [
        ("apply_patch_tool_type", Value::Null),
        ("experimental_supported_tools", json!([])),
        ("multi_agent_version", Value::Null),
        ("shell_type", json!("disabled")),
        ("supports_search_tool", json!(false)),
        ("tool_mode", Value::Null),
    ];
    if let Some(Value::Array(models)) = catalog.get_mut("models") {
        for model in models.iter_mut().filter_map(Value::as_object_mut) {
            for (key, value) in &overrides {
                model.insert((*key).to_owned(), value.clone());
            }
        }
    }
    catalog
}

/// A table that disables each MCP server by name. Codex merges it into the user's table, so an
/// empty one would leave every server on.
fn disabled_servers(servers: &Value) -> toml::Value {
    let mut table = toml::Table::new();
    for server in servers.as_array().into_iter().flatten() {
        let server: McpServer = lenient::parse_or_default(server);
        if let Some(name) = server.name {
            table.insert(name, toml::toml!(enabled = false).into());
        }
    }
    table.into()
}

#[derive(Default, Deserialize)]
enum ExecEventKind {
    #[serde(rename = "item.completed")]
    ItemCompleted,
    #[serde(rename = "turn.failed")]
    TurnFailed,
    #[serde(rename = "turn.completed")]
    TurnCompleted,
    #[default]
    #[serde(rename = "thread.started", alias = "turn.started", alias = "error")]
    #[serde(alias = "item.started", alias = "item.updated")]
    Other,
}

lenient_structs! {
    struct McpServer {
        name: Option<String>,
    }

    /// One line of the output of `codex exec --json`.
    struct ExecEvent {
        #[serde(rename = "type")]
        kind: ExecEventKind,
        item: ExecItem,
        error: ExecError,
        usage: ExecUsage,
    }

    struct ExecItem {
        r#type: String,
        text: String,
    }

    struct ExecError {
        message: String,
    }

    struct ExecUsage {
        input_tokens: u64,
        output_tokens: u64,
    }
}

fn reply(evaluator: &AgentEvaluator, output: &Output) -> Result<Reply, ModelError> {
    let mut text = String::new();
    for line in output.stdout.lines() {
        let Ok(json) = agents::json::parse(line) else {
            tracing::warn!(line, "the evaluator printed a line that is not JSON");
            continue;
        };
        let ExecEvent {
            kind,
            item,
            error,
            usage,
        } = lenient::parse_or_default(&json);
        if TOOL_ITEMS.contains(&item.r#type.as_str()) {
            let message = format!("it used a tool ({})", item.r#type);
            return Err(ModelError::new(Cause::Unreadable, message));
        }
        match kind {
            ExecEventKind::ItemCompleted if item.r#type == "agent_message" => text = item.text,
            ExecEventKind::TurnFailed => {
                let cause = Cause::from_message(&error.message);
                return Err(ModelError::new(cause, evaluator.excerpt(&error.message)));
            }
            ExecEventKind::TurnCompleted => {
                let tokens = usage.input_tokens.saturating_add(usage.output_tokens);
                return Ok(Reply {
                    text,
                    usage: Usage::tokens(tokens),
                    ..Reply::default()
                });
            }
            ExecEventKind::ItemCompleted | ExecEventKind::Other => {}
        }
    }
    Err(evaluator.no_reply(output))
}
