//! Edits an agent's settings file in place, and preserves its comments, order, spacing and line
//! ends.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstRootNode};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::hint::hinted;
use crate::model::lenient::{self, List, lenient_structs};
use crate::store::{if_present, replace_user_file};

pub const BYTE_ORDER_MARK: &str = "\u{feff}";
const EMPTY: &str = "{}\n";

/// One hook that runs a command. The file lists it under `hooks.EVENT[].hooks[]`.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Hook {
    #[serde(skip)]
    pub event: String,
    #[serde(rename = "type")]
    pub kind: Option<Value>,
    pub command: String,
    /// All its other keys, such as `timeout`.
    #[serde(flatten)]
    pub options: Map<String, Value>,
}

lenient_structs! {
    struct SettingsFile {
        /// A list of [`HookGroup`] for each event.
        hooks: Map<String, Value>,
    }

    struct HookGroup {
        hooks: List<Hook>,
    }
}

pub struct Settings {
    path: PathBuf,
    has_byte_order_mark: bool,
    root: CstRootNode,
}

impl Settings {
    /// A file that is missing or blank is read as an empty object.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = if_present(fs_err::read(path))?.unwrap_or_default();
        let original = String::from_utf8(bytes).map_err(|_| unusable(path, "it is not UTF-8"))?;
        let text = original.trim_start_matches(BYTE_ORDER_MARK);
        let text = if text.trim().is_empty() { EMPTY } else { text };
        // No agent accepts these extensions, so a file that uses them is reported as broken.
        let options = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let root = CstRootNode::parse(text, &options)
            .map_err(|error| unusable(path, &error.to_string()))?;
        if count_keys(&root, "hooks") > 1 {
            return Err(unusable(path, "it has `hooks` twice"));
        }
        Ok(Self {
            path: path.to_owned(),
            has_byte_order_mark: original.starts_with(BYTE_ORDER_MARK),
            root,
        })
    }

    pub fn value(&self) -> Value {
        self.root.to_serde_value().unwrap_or_default()
    }

    /// The hooks whose command satisfies `is_selected`.
    pub fn hooks(&self, is_selected: impl Fn(&str) -> bool) -> Vec<Hook> {
        let file: SettingsFile = lenient::parse_or_default(&self.value());
        let mut selected = Vec::new();
        for (event, groups) in file.hooks {
            let groups = List::<HookGroup>::deserialize(groups).unwrap_or_default();
            for hook in groups.0.into_iter().flat_map(|group| group.hooks.0) {
                if is_selected(&hook.command) {
                    selected.push(Hook {
                        event: event.clone(),
                        ..hook
                    });
                }
            }
        }
        selected
    }

    /// Appends `hook` to its event, in a group of its own.
    pub fn add_hook(&self, hook: &Hook) -> Result<()> {
        let malformed = |why: &str| unusable(&self.path, why);
        let top = self
            .root
            .object_value_or_create()
            .ok_or_else(|| malformed("it is not a JSON object"))?;
        let null = top
            .get("hooks")
            .and_then(|hooks| hooks.value()?.as_null_keyword());
        let events = if null.is_some() {
            top.object_value_or_set("hooks")
        } else {
            top.object_value_or_create("hooks")
                .ok_or_else(|| malformed("`hooks` is not an object"))?
        };
        let event = &hook.event;
        let groups = events
            .array_value_or_create(event)
            .ok_or_else(|| malformed(&format!("`hooks.{event}` is not a list")))?;
        groups.append(to_input(&json!({"hooks": [hook]})));
        Ok(())
    }

    /// Removes the hooks whose command satisfies `is_selected`, and whatever that leaves empty.
    pub fn remove_hooks(&self, is_selected: impl Fn(&str) -> bool) {
        let Some(property) = self.root.object_value().and_then(|top| top.get("hooks")) else {
            return;
        };
        let Some(events) = property.object_value() else {
            return;
        };
        let mut removed_event = false;
        for event in events.properties() {
            let Some(groups) = event.array_value() else {
                continue;
            };
            let removed_group = remove_from_groups(&groups, &is_selected);
            if removed_group && is_blank(&groups) {
                event.remove();
                removed_event = true;
            }
        }
        let has_comment = events.children().iter().any(CstNode::is_comment);
        if removed_event && events.properties().is_empty() && !has_comment {
            property.remove();
        }
    }

    /// Writes the file. One with nothing left in it is removed instead, unless it is a symlink.
    pub fn save(&self) -> Result<()> {
        let text = self.root.to_string();
        let is_empty = text.split_whitespace().collect::<String>() == "{}";
        if is_empty && !self.path.is_symlink() {
            if_present(fs_err::remove_file(&self.path))?;
            return Ok(());
        }
        let prefix = if self.has_byte_order_mark {
            BYTE_ORDER_MARK
        } else {
            ""
        };
        replace_user_file(&self.path, format!("{prefix}{text}").as_bytes())
    }
}

/// How often `key` occurs at the top level.
fn count_keys(root: &CstRootNode, key: &str) -> usize {
    let Some(top) = root.object_value() else {
        return 0;
    };
    top.properties()
        .iter()
        .filter_map(|property| property.name()?.decoded_value().ok())
        .filter(|name| name == key)
        .count()
}

/// Removes the selected hooks, and each group that this empties. Returns whether it removed a
/// group.
fn remove_from_groups(groups: &CstArray, is_selected: &impl Fn(&str) -> bool) -> bool {
    let mut removed_group = false;
    for group in groups.elements() {
        let Some(hooks) = group
            .as_object()
            .and_then(|group| group.array_value("hooks"))
        else {
            continue;
        };
        let mut removed_hook = false;
        for hook in hooks.elements() {
            if command_of(&hook).is_some_and(|command| is_selected(&command)) {
                hook.remove();
                removed_hook = true;
            }
        }
        if removed_hook && is_blank(&hooks) {
            group.remove();
            removed_group = true;
        }
    }
    removed_group
}

fn command_of(node: &CstNode) -> Option<String> {
    let hook = Hook::deserialize(node.to_serde_value()?).ok()?;
    Some(hook.command)
}

/// Whether `list` has neither elements nor comments.
fn is_blank(list: &CstArray) -> bool {
    list.elements().is_empty() && !list.children().iter().any(CstNode::is_comment)
}

fn unusable(path: &Path, why: &str) -> anyhow::Error {
    hinted(
        format!("cannot use {}: {why}", path.display()),
        "nothing was changed; mend the file, and try again",
    )
}

fn to_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(to_input).collect()),
        Value::Object(fields) => CstInputValue::Object(
            fields
                .iter()
                .map(|(name, value)| (name.clone(), to_input(value)))
                .collect(),
        ),
    }
}
