//! The builtin worker's tools. Commands and writes run in child processes, so that one sandbox
//! confines them all.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::agents::worker::{Turn, WorkerConfig};
use crate::model::lenient::{self, lenient_structs};
use crate::model::{Tool, ToolCall};
use crate::process::{BackgroundProcesses, Captured, Group, Launcher};
use crate::secrets::{is_env_file, is_private_key_file};
use crate::text::encoding::decode;
use crate::text::truncate::cut;
use crate::workspace::is_secret;

const MAX_OUTPUT_BYTES: usize = 16_000;
const MAX_FILE_BYTES: u64 = 16 << 20;
const COMMAND_TIMEOUT: Duration = Duration::from_mins(30);

#[derive(Debug, thiserror::Error)]
#[error("The user has not allowed this.")]
pub struct Denied;

pub struct Tools {
    pub definitions: Vec<Tool>,
    launcher: Launcher,
    auto: bool,
    running: Option<Group>,
}

lenient_structs! {
    /// The arguments of any tool. Each tool uses only some of them.
    struct Arguments {
        command: Option<String>,
        path: Option<String>,
        line: Option<usize>,
        content: Option<String>,
        old: Option<String>,
        new: Option<String>,
    }
}

fn required(name: &str, argument: Option<String>) -> Result<String> {
    argument.with_context(|| format!("`{name}` must be given, as a string."))
}

/// Defines a tool whose parameters are all required strings.
fn tool(name: &'static str, description: &'static str, parameters: &[&str]) -> Tool {
    let properties: Value = parameters
        .iter()
        .map(|name| (*name, json!({"type": "string"})))
        .collect();
    Tool {
        name,
        description,
        schema: json!({"type": "object", "properties": properties, "required": parameters}),
    }
}

fn definitions() -> Vec<Tool> {
    let read = Tool {
        name: "read_file",
        description: "Reads a text file. A long one comes in parts: `line` is where to start, from 1.",
        schema: json!({
            "type": "object",
            "properties": {"path": {"type": "string"}, "line": {"type": "integer"}},
            "required": ["path"],
        }),
    };
    vec![
        tool(
            "shell",
            "Runs a command with sh in the project folder. Long output loses its middle.",
            &["command"],
        ),
        read,
        tool(
            "write_file",
            "Creates or replaces a file, and any folders on the way to it.",
            &["path", "content"],
        ),
        tool(
            "edit_file",
            "Replaces `old`, which must stand exactly once in the file, with `new`.",
            &["path", "old", "new"],
        ),
    ]
}

impl Tools {
    pub fn new(WorkerConfig { launcher, auto, .. }: WorkerConfig) -> Result<Self> {
        Ok(Self {
            definitions: definitions(),
            launcher: if auto { launcher.confined()? } else { launcher },
            auto,
            running: None,
        })
    }

    /// Runs one tool call. The text of an error goes to the model as the call's result.
    pub async fn run(&mut self, call: &ToolCall, turn: &Turn<'_>) -> Result<String> {
        let arguments: Arguments = lenient::parse_or_default(&call.input);
        match call.name.as_str() {
            "shell" => {
                let command = required("command", arguments.command)?;
                self.ensure_no_new_mask(&command, "")?;
                self.ensure_permitted(call, turn).await?;
                self.shell(&command).await
            }
            "read_file" => {
                let path = required("path", arguments.path)?;
                let is_in_workspace = self.resolve(&path)?.starts_with(&self.launcher.folder);
                if !is_in_workspace {
                    self.ensure_permitted(call, turn).await?;
                }
                let bytes = self.read(&path)?;
                // `decode` drops a byte order mark, which a file that is written back must keep.
                let content = str::from_utf8(&bytes).map_or_else(|_| decode(&bytes), Into::into);
                Ok(page(&content, arguments.line.unwrap_or(1)))
            }
            "write_file" => {
                let path = required("path", arguments.path)?;
                let content = required("content", arguments.content)?;
                let original = self.read(&path).unwrap_or_default();
                self.ensure_no_new_mask(&content, &decode(&original))?;
                self.ensure_permitted(call, turn).await?;
                self.write(&path, &content).await
            }
            "edit_file" => {
                let path = required("path", arguments.path)?;
                let old = required("old", arguments.old)?;
                let new = required("new", arguments.new)?;
                self.ensure_permitted(call, turn).await?;
                let content =
                    String::from_utf8(self.read(&path)?).context("The file is not UTF-8")?;
                self.ensure_no_new_mask(&old, &content)?;
                let edited = replace_once(&content, &old, &new)?;
                self.ensure_no_new_mask(&edited, &content)?;
                self.write(&path, &edited).await
            }
            other => bail!("There is no tool `{other}`."),
        }
    }

    async fn ensure_permitted(&self, call: &ToolCall, turn: &Turn<'_>) -> Result<(), Denied> {
        if self.auto {
            return Ok(());
        }
        let request = format!("{} {}", call.name, call.input);
        let remedy = "Allow it with `goalpost resume --auto`.";
        if turn.ask_permission(&request, remedy).await {
            Ok(())
        } else {
            Err(Denied)
        }
    }

    /// Masks a tool's output for the journal. The model gets a file's true content, and the masking
    /// happens here because it depends on the file's name, which the journal does not know.
    pub fn mask_output(&self, call: &ToolCall, output: &str) -> String {
        let arguments: Arguments = lenient::parse_or_default(&call.input);
        match arguments.path {
            Some(path) => self.launcher.secrets.mask_file(&path, output).into_owned(),
            None => output.to_owned(),
        }
    }

    /// Fails if `text` has a mask more often than `original` does. A model that copied masked
    /// output into a file would replace the user's secret with the mask.
    fn ensure_no_new_mask(&self, text: &str, original: &str) -> Result<()> {
        let masks: BTreeSet<&str> = self.launcher.secrets.masks_in(text).into_iter().collect();
        for mask in masks {
            ensure!(
                text.matches(mask).count() <= original.matches(mask).count(),
                "Nothing was done: {mask} is not real text. It stands for a secret that is hidden in command output. \
                 Get a file's true text with read_file, or use edit_file on a part that leaves the secret as it is. \
                 In a command, refer to the secret by its variable."
            );
        }
        Ok(())
    }

    fn resolve(&self, path: &str) -> Result<std::path::PathBuf> {
        Ok(fs_err::canonicalize(self.launcher.folder.join(path))?)
    }

    fn read(&self, path: &str) -> Result<Vec<u8>> {
        let file = self.resolve(path)?;
        let name = file
            .strip_prefix(&self.launcher.folder)
            .unwrap_or(&file)
            .to_string_lossy();
        ensure!(
            !is_secret(&name) && !is_env_file(&name),
            "{path} holds secrets, and is not shown."
        );
        let metadata = fs_err::metadata(&file)?;
        ensure!(
            metadata.is_file() && metadata.len() <= MAX_FILE_BYTES,
            "{path} is not a plain file of at most 16 MiB."
        );
        let bytes = fs_err::read(&file)?;
        ensure!(
            !is_private_key_file(&bytes),
            "{path} holds secrets, and is not shown."
        );
        Ok(bytes)
    }

    async fn execute(
        &mut self,
        script: &str,
        argument: Option<&str>,
        input: &str,
    ) -> Result<Captured> {
        let mut shell = self.launcher.shell_without_keys(script)?;
        shell.arg("sh").args(argument).stdin(Stdio::piped());
        let group = self.running.insert(self.launcher.spawn(shell)?);
        let captured = tokio::time::timeout(
            COMMAND_TIMEOUT,
            group.capture(input, BackgroundProcesses::Keep),
        )
        .await;
        match captured {
            Ok(captured) => captured,
            Err(_) => bail!(
                "{}\n[stopped after 30 minutes]",
                group.interrupt(&self.launcher.secrets).await
            ),
        }
    }

    async fn shell(&mut self, command: &str) -> Result<String> {
        // The redirection shares the command's line, so that the shell reports true line numbers.
        let captured = self
            .execute(&format!("exec 2>&1; {command}"), None, "")
            .await?;
        let secrets = &self.launcher.secrets;
        let stdout = secrets.excerpt(&captured.stdout, MAX_OUTPUT_BYTES)?;
        let stderr = secrets.excerpt(&captured.stderr, 1000)?;
        let output = stdout + &stderr;
        ensure!(
            captured.exit_code == 0,
            "{output}\n[exit code {}]",
            captured.exit_code
        );
        Ok(if output.is_empty() {
            "[no output]".to_owned()
        } else {
            output
        })
    }

    async fn write(&mut self, path: &str, content: &str) -> Result<String> {
        let captured = self
            .execute(
                r#"mkdir -p -- "$(dirname -- "$1")" && cat > "$1""#,
                Some(path),
                content,
            )
            .await?;
        ensure!(
            captured.exit_code == 0,
            "{}",
            self.launcher.secrets.excerpt(&captured.stderr, 1000)?
        );
        Ok(format!("Wrote {path}."))
    }

    pub async fn stop(&mut self) {
        if let Some(mut group) = self.running.take() {
            group.stop().await;
        }
    }
}

/// Returns as many whole lines as fit in one result, starting at line `first`.
fn page(text: &str, first: usize) -> String {
    let mut shown = String::new();
    for (index, line) in text
        .split_inclusive('\n')
        .enumerate()
        .skip(first.saturating_sub(1))
    {
        if !shown.is_empty() && shown.len() + line.len() > MAX_OUTPUT_BYTES {
            return format!("{shown}[the file goes on at line {}]", index + 1);
        }
        shown.push_str(&cut(line, MAX_OUTPUT_BYTES));
    }
    if shown.is_empty() {
        "[nothing]".to_owned()
    } else {
        shown
    }
}

fn replace_once(content: &str, old: &str, new: &str) -> Result<String> {
    // A model tends to write LF even if the file has CRLF, so its line ends are converted.
    let as_in_file = |text: &str| {
        if content.contains("\r\n") {
            text.replace("\r\n", "\n").replace('\n', "\r\n")
        } else {
            text.to_owned()
        }
    };
    let line_ends_match = content.contains(old) && old.contains('\n');
    let adapt = |text: &str| {
        if line_ends_match {
            text.to_owned()
        } else {
            as_in_file(text)
        }
    };
    let old = adapt(old);
    let new = adapt(new);
    match content.matches(&old).count() {
        1 => Ok(content.replacen(&old, &new, 1)),
        count => bail!("`old` stands {count} times in the file, and must stand exactly once."),
    }
}
