//! The builtin worker's tools. Each runs as a child, so that one confinement holds for all of them.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use crate::agents::{Turn, WorkerConfig};
use crate::model::{Tool, ToolCall};
use crate::process::{Captured, Group, Launcher, Stragglers};
use crate::secrets::{is_env_file, is_private_key_file};
use crate::text::encoding::decode;
use crate::text::truncate::cut;
use crate::workspace::is_secret;

const OUTPUT_BYTES: usize = 16_000;
const MAX_FILE_BYTES: u64 = 16 << 20;
const COMMAND_TIMEOUT: Duration = Duration::from_mins(30);

#[derive(Debug, thiserror::Error)]
#[error("The user has not allowed this.")]
pub struct Denied;

pub struct Tools {
    pub offered: Vec<Tool>,
    pub launcher: Launcher,
    auto: bool,
    running: Option<Group>,
}

fn offered() -> Vec<Tool> {
    let tool = |name, description, required: &[&str]| {
        let properties: Value = required
            .iter()
            .map(|name| (*name, json!({"type": "string"})))
            .collect();
        Tool {
            name,
            description,
            schema: json!({"type": "object", "properties": properties, "required": required}),
        }
    };
    let mut read = tool(
        "read_file",
        "Reads a text file. A long one comes in parts: `line` is where to start, from 1.",
        &["path"],
    );
    read.schema["properties"]["line"] = json!({"type": "integer"});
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
            offered: offered(),
            launcher: if auto { launcher.confined()? } else { launcher },
            auto,
            running: None,
        })
    }

    /// An error is for the model to read.
    pub async fn run(&mut self, call: &ToolCall, turn: &Turn<'_>) -> Result<String> {
        let text = |name: &str| {
            call.input[name]
                .as_str()
                .with_context(|| format!("`{name}` must be given, as a string."))
        };
        let auto = self.auto;
        let permit = async || {
            let allowed = auto
                || turn
                    .permit(
                        &format!("{} {}", call.name, call.input),
                        "Allow it with `goalpost resume --auto`.",
                    )
                    .await;
            if allowed { Ok(()) } else { Err(Denied) }
        };
        match call.name.as_str() {
            "shell" => {
                let command = text("command")?;
                self.ensure_no_new_mask(command, "")?;
                permit().await?;
                self.shell(command).await
            }
            "read_file" => {
                if !self
                    .resolve(text("path")?)?
                    .starts_with(&self.launcher.folder)
                {
                    permit().await?;
                }
                let bytes = self.read(text("path")?)?;
                // Decoding would drop a byte order mark, which a file that is written back must keep.
                let content = str::from_utf8(&bytes).map_or_else(|_| decode(&bytes), Into::into);
                let first_line = call.input["line"]
                    .as_u64()
                    .and_then(|line| line.try_into().ok());
                Ok(part(&content, first_line.unwrap_or(1)))
            }
            "write_file" => {
                let (path, content) = (text("path")?, text("content")?);
                self.ensure_no_new_mask(content, &decode(&self.read(path).unwrap_or_default()))?;
                permit().await?;
                self.write(path, content).await
            }
            "edit_file" => {
                let (path, old, new) = (text("path")?, text("old")?, text("new")?);
                permit().await?;
                let content =
                    String::from_utf8(self.read(path)?).context("The file is not UTF-8")?;
                self.ensure_no_new_mask(old, &content)?;
                let edited = edited(&content, old, new)?;
                self.ensure_no_new_mask(&edited, &content)?;
                self.write(path, &edited).await
            }
            other => bail!("There is no tool `{other}`."),
        }
    }

    /// The model gets a file's true bytes. The journal gets them masked here, where the file's name is still known.
    pub fn for_journal(&self, call: &ToolCall, output: &str) -> String {
        match call.input["path"].as_str() {
            Some(path) => self.launcher.secrets.mask_file(path, output).into_owned(),
            None => output.to_owned(),
        }
    }

    /// A model that copies masked output into a file would replace the user's secret with the mask.
    fn ensure_no_new_mask(&self, text: &str, original: &str) -> Result<()> {
        let masks = self.launcher.secrets.masks_in(text);
        let distinct: BTreeSet<&str> = masks.into_iter().collect();
        match distinct
            .into_iter()
            .find(|mask| text.matches(mask).count() > original.matches(mask).count())
        {
            Some(mask) => bail!(
                "Nothing was done: {mask} is not real text. It stands for a secret that is hidden in command output. \
                 Get a file's true text with read_file, or use edit_file on a part that leaves the secret as it is. \
                 In a command, refer to the secret by its variable."
            ),
            None => Ok(()),
        }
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
        let captured =
            tokio::time::timeout(COMMAND_TIMEOUT, group.capture(input, Stragglers::Keep)).await;
        match captured {
            Ok(captured) => captured,
            Err(_) => bail!(
                "{}\n[stopped after 30 minutes]",
                group.interrupt(&self.launcher.secrets).await
            ),
        }
    }

    async fn shell(&mut self, command: &str) -> Result<String> {
        // On one line with the command, so that the line numbers in the shell's messages stay true.
        let captured = self
            .execute(&format!("exec 2>&1; {command}"), None, "")
            .await?;
        let secrets = &self.launcher.secrets;
        let output = secrets.excerpt(&captured.stdout, OUTPUT_BYTES)?
            + &secrets.excerpt(&captured.stderr, 1000)?;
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

/// As many whole lines as fit, from line `first`.
fn part(text: &str, first: usize) -> String {
    let mut shown = String::new();
    for (index, line) in text
        .split_inclusive('\n')
        .enumerate()
        .skip(first.saturating_sub(1))
    {
        if !shown.is_empty() && shown.len() + line.len() > OUTPUT_BYTES {
            return format!("{shown}[the file goes on at line {}]", index + 1);
        }
        shown.push_str(&cut(line, OUTPUT_BYTES));
    }
    if shown.is_empty() {
        "[nothing]".to_owned()
    } else {
        shown
    }
}

fn edited(content: &str, old: &str, new: &str) -> Result<String> {
    // A model tends to write LF, whatever the file has.
    let as_in_file = |text: &str| {
        if content.contains("\r\n") {
            text.replace("\r\n", "\n").replace('\n', "\r\n")
        } else {
            text.to_owned()
        }
    };
    let (old, new) = if content.contains(old) && old.contains('\n') {
        (old.to_owned(), new.to_owned())
    } else {
        (as_in_file(old), as_in_file(new))
    };
    match content.matches(&old).count() {
        1 => Ok(content.replacen(&old, &new, 1)),
        count => bail!("`old` stands {count} times in the file, and must stand exactly once."),
    }
}
