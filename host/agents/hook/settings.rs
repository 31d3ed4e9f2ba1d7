//! Edits an agent's settings file in place, so that its comments, order, spacing and line ends all stay.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use crate::hint::hinted;
use crate::store::{if_present, write_through};

const BYTE_ORDER_MARK: &str = "\u{feff}";
const EMPTY: &str = "{}\n";

pub struct Settings {
    path: PathBuf,
    /// `None` when there is no file.
    original: Option<String>,
    root: CstRootNode,
}

impl Settings {
    pub fn read(path: &Path) -> Result<Self> {
        let original = if_present(fs_err::read(path))?
            .map(String::from_utf8)
            .transpose();
        let original = original.map_err(|_| unusable(path, "it is not UTF-8"))?;
        let text = original
            .as_deref()
            .unwrap_or_default()
            .trim_start_matches(BYTE_ORDER_MARK);
        // No agent reads these, so a file that has them is broken, and the user should hear of it.
        let options = ParseOptions {
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..ParseOptions::default()
        };
        let root = CstRootNode::parse(if text.trim().is_empty() { EMPTY } else { text }, &options)
            .map_err(|error| unusable(path, &error.to_string()))?;
        let keys = root
            .object_value()
            .map(|top| top.properties())
            .unwrap_or_default();
        if keys
            .iter()
            .filter(|key| {
                key.name()
                    .is_some_and(|name| name.decoded_value().is_ok_and(|name| name == "hooks"))
            })
            .count()
            > 1
        {
            return Err(unusable(path, "it has `hooks` twice"));
        }
        Ok(Self {
            path: path.to_owned(),
            original,
            root,
        })
    }

    pub fn value(&self) -> Value {
        self.root.to_serde_value().unwrap_or_default()
    }

    /// The hooks whose command `chosen` picks, each with its event.
    pub fn hooks(&self, chosen: impl Fn(&str) -> bool) -> Vec<(String, Value)> {
        let value = self.value();
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        let mut found = Vec::new();
        for (event, groups) in value["hooks"].as_object().into_iter().flatten() {
            let hooks = list(groups)
                .into_iter()
                .flat_map(|group| list(&group["hooks"]));
            found.extend(
                hooks
                    .filter(|hook| hook["command"].as_str().is_some_and(&chosen))
                    .map(|hook| (event.clone(), hook)),
            );
        }
        found
    }

    pub fn add_hook(&self, event: &str, hook: &Value) -> Result<()> {
        let wrong = |what: &str| unusable(&self.path, what);
        let top = self
            .root
            .object_value_or_create()
            .ok_or_else(|| wrong("it is not a JSON object"))?;
        let events = match top
            .get("hooks")
            .and_then(|hooks| hooks.value()?.as_null_keyword())
        {
            Some(_) => top.object_value_or_set("hooks"),
            None => top
                .object_value_or_create("hooks")
                .ok_or_else(|| wrong("`hooks` is not an object"))?,
        };
        let groups = events
            .array_value_or_create(event)
            .ok_or_else(|| wrong(&format!("`hooks.{event}` is not a list")))?;
        groups.append(to_input(&serde_json::json!({"hooks": [hook]})));
        Ok(())
    }

    /// Also removes each list and object that this leaves empty.
    pub fn remove_hooks(&self, chosen: impl Fn(&str) -> bool) {
        let Some(top) = self.root.object_value().and_then(|top| top.get("hooks")) else {
            return;
        };
        let Some(events) = top.object_value() else {
            return;
        };
        let is_chosen = |hook: &CstNode| {
            hook.to_serde_value()
                .is_some_and(|hook| hook["command"].as_str().is_some_and(&chosen))
        };
        let is_emptied = |group: &CstNode| {
            let hooks = group
                .as_object()
                .and_then(|group: CstObject| group.array_value("hooks"));
            hooks.is_some_and(|hooks| empties(&hooks, is_chosen))
        };
        let mut removed = false;
        for event in events.properties() {
            if event
                .array_value()
                .is_some_and(|groups| empties(&groups, is_emptied))
            {
                event.remove();
                removed = true;
            }
        }
        if removed
            && events.properties().is_empty()
            && !events.children().iter().any(CstNode::is_comment)
        {
            top.remove();
        }
    }

    /// A file with nothing left in it is removed, unless it is a link to one that lives elsewhere.
    pub fn save(&self) -> Result<()> {
        let text = self.root.to_string();
        if text.split_whitespace().collect::<String>() == "{}" && !self.path.is_symlink() {
            if_present(fs_err::remove_file(&self.path))?;
            return Ok(());
        }
        let marked = self
            .original
            .as_ref()
            .is_some_and(|original| original.starts_with(BYTE_ORDER_MARK));
        write_through(
            &self.path,
            format!("{}{text}", if marked { BYTE_ORDER_MARK } else { "" }).as_bytes(),
        )
    }
}

/// Removes the `unwanted` elements. True if that left nothing, not even a comment.
fn empties(list: &CstArray, unwanted: impl Fn(&CstNode) -> bool) -> bool {
    let removed = list
        .elements()
        .into_iter()
        .filter(unwanted)
        .map(CstNode::remove)
        .count();
    removed > 0 && list.elements().is_empty() && !list.children().iter().any(CstNode::is_comment)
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
