//! Codex as the evaluator. It has no one switch for "no tools", so each source of them is turned off by name.

use std::path::Path;

use serde_json::{Value, json};

use crate::agents::evaluator::{AgentEvaluator, Printed, broken};
use crate::goal::Usage;
use crate::model::{Cause, ModelError, Reply, Request};

const FEATURES_OFF: [&str; 11] = [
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

pub async fn ask(
    judge: &AgentEvaluator,
    request: &Request<'_>,
    empty_folder: &Path,
) -> Result<Reply, ModelError> {
    let codex = |arguments: &[&str]| {
        let mut codex = judge.command(empty_folder);
        codex.args(arguments).args(
            FEATURES_OFF
                .iter()
                .flat_map(|feature| ["--disable", feature]),
        );
        codex
    };
    let look_up = async |arguments: &[&str]| {
        let printed = judge.run(codex(arguments), "").await?;
        let asked = arguments.join(" ");
        serde_json::from_str::<Value>(&printed.stdout).map_err(|_| {
            ModelError::new(
                Cause::Rejected,
                format!("`codex {asked}` {}", judge.describe_exit(&printed)),
            )
        })
    };
    let (catalog, servers) = tokio::try_join!(
        look_up(&["debug", "models"]),
        look_up(&["mcp", "list", "--json"])
    )?;

    let files = tempfile::tempdir().map_err(broken)?;
    let file = |name: &str, content: &str| {
        let path = files.path().join(name);
        fs_err::write(&path, content)
            .map_err(broken)
            .map(|()| path.to_string_lossy().into_owned())
    };
    let mut exec = codex(&[
        "exec",
        "--json",
        "--ephemeral",
        "--skip-git-repo-check",
        "--sandbox",
        "read-only",
    ]);
    exec.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    for (key, value) in [
        (
            "model_instructions_file",
            file("system.md", request.system)?.into(),
        ),
        (
            "model_catalog_json",
            file("models.json", &without_tools(catalog).to_string())?.into(),
        ),
        ("mcp_servers", turned_off(&servers)),
    ] {
        exec.arg("-c").arg(format!("{key}={value}"));
    }
    exec.arg("--output-schema")
        .arg(file("schema.json", &request.schema.to_string())?);
    exec.args(judge.model.iter().flat_map(|model| ["--model", model]))
        .arg("-");
    read(judge, &judge.run(exec, request.prompt).await?)
}

/// A model's entry in the catalog grants tools that no setting takes away.
fn without_tools(mut catalog: Value) -> Value {
    let none = json!({
        "apply_patch_tool_type": null, "experimental_supported_tools": [], "multi_agent_version": null,
        "shell_type": "disabled", "supports_search_tool": false, "tool_mode": null,
    });
    let models = catalog
        .get_mut("models")
        .and_then(Value::as_array_mut)
        .into_iter()
        .flatten();
    for model in models.filter_map(Value::as_object_mut) {
        model.extend(
            none.as_object()
                .into_iter()
                .flatten()
                .map(|(key, value)| (key.clone(), value.clone())),
        );
    }
    catalog
}

/// Codex merges this table into the user's, so an empty one would leave every server on.
fn turned_off(servers: &Value) -> toml::Value {
    let names = servers
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|server| server["name"].as_str());
    toml::Value::Table(
        names
            .map(|name| (name.to_owned(), toml::toml!(enabled = false).into()))
            .collect(),
    )
}

fn read(judge: &AgentEvaluator, printed: &Printed) -> Result<Reply, ModelError> {
    let mut text = String::new();
    for event in printed
        .stdout
        .lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
    {
        match (event["type"].as_str(), event["item"]["type"].as_str()) {
            (Some("item.completed"), Some("agent_message")) => {
                event["item"]["text"]
                    .as_str()
                    .unwrap_or_default()
                    .clone_into(&mut text);
            }
            (
                _,
                Some(tool @ ("command_execution" | "file_change" | "mcp_tool_call" | "web_search")),
            ) => {
                return Err(ModelError::new(
                    Cause::Unreadable,
                    format!("it used a tool ({tool})"),
                ));
            }
            (Some("turn.failed"), _) => {
                let said = event["error"]["message"].as_str().unwrap_or_default();
                return Err(ModelError::new(Cause::of_words(said), judge.excerpt(said)));
            }
            (Some("turn.completed"), _) => {
                let counts = ["input_tokens", "output_tokens"]
                    .into_iter()
                    .filter_map(|kind| event["usage"][kind].as_u64());
                return Ok(Reply {
                    text,
                    usage: Usage::tokens(counts.fold(0, u64::saturating_add)),
                    ..Reply::default()
                });
            }
            _ => {}
        }
    }
    Err(ModelError::new(
        Cause::Unreadable,
        format!("it {}", judge.describe_exit(printed)),
    ))
}
