//! Changes a `goalpost.toml`, and leaves its comments and layout as they are.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Key, RawString, Table, Value, value};

use super::Source;
use crate::store::{self, if_present};
use crate::text::encoding::decode;

pub struct Editor {
    path: PathBuf,
    document: DocumentMut,
    has_bom: bool,
    has_crlf: bool,
}

impl Editor {
    /// Starts from `source`, which is the config at `path`, or the default config if there is none.
    pub fn new(path: &Path, source: &Source) -> Result<Self> {
        let bytes = if_present(fs_err::read(path))?.unwrap_or_default();
        Ok(Self {
            path: path.to_owned(),
            document: source.text().parse()?,
            has_bom: encoding_rs::Encoding::for_bom(&bytes).is_some(),
            has_crlf: decode(&bytes).contains("\r\n"),
        })
    }

    pub fn source(&self) -> Source {
        Source::of_bytes(&self.path, self.document.to_string().as_bytes())
    }

    /// Writes the config back with the line endings and the byte order mark that it had.
    pub fn save(&self) -> Result<()> {
        let bom = if self.has_bom { "\u{feff}" } else { "" };
        let line_ending = if self.has_crlf { "\r\n" } else { "\n" };
        let text = self.document.to_string();
        let lines: Vec<&str> = text.split('\n').collect();
        let content = format!("{bom}{}", lines.join(line_ending));
        store::replace_user_file(&self.path, content.as_bytes())
    }

    pub fn add_pack(&mut self, source: &str) -> Result<()> {
        if let Some(list) = self.extends() {
            push_in_same_layout(list, source);
            return Ok(());
        }
        // TOML needs a top-level key to come before every table.
        let text = self.document.to_string();
        let (heading, rest) = split_heading_comment(&text);
        let source = Value::from(source);
        self.document = format!("{heading}extends = [{source}]\n\n{rest}").parse()?;
        Ok(())
    }

    pub fn add_plugin(&mut self, name: &str, source: &str) -> Result<()> {
        let plugins = self.document.get_mut("plugins");
        if let Some(plugins) = plugins.and_then(Item::as_table_like_mut) {
            plugins.insert(name, value(source));
            return Ok(());
        }
        let table = format!("[plugins]\n{} = {}\n", Key::new(name), Value::from(source));
        self.append(&table)
    }

    /// Adds a check whose table has `keys`, which start with `plugin` and keep their order.
    pub fn add_check(&mut self, name: &str, keys: InlineTable) -> Result<()> {
        let checks = self.document.get_mut("checks");
        if let Some(checks) = checks.and_then(Item::as_inline_table_mut) {
            checks.insert(name, keys.into());
            return Ok(());
        }
        let table = format!("[checks.{}]\n{}", Key::new(name), keys.into_table());
        self.append(&table)
    }

    /// Appends `table` as text and parses the result, because `toml_edit` would put the table above
    /// any comments at the end of the file, and so part them from what they describe.
    fn append(&mut self, table: &str) -> Result<()> {
        let text = format!("{}\n\n{table}", self.document.to_string().trim_end());
        self.document = text
            .trim_start_matches('\n')
            .parse()
            .context("the config cannot take the new entry")?;
        Ok(())
    }

    pub fn remove_pack(&mut self, source: &str) {
        let Some(list) = self.extends() else { return };
        let Some(index) = list.iter().position(|item| item.as_str() == Some(source)) else {
            return;
        };
        // `toml_edit` stores a comment at the end of a line in the prefix of whatever comes next.
        // So the removed item's prefix has a comment to keep, and the next prefix has one to drop.
        let removed_prefix = decor_text(list.remove(index).decor().prefix());
        if let Some(next) = list.get_mut(index) {
            let next_prefix = decor_text(next.decor().prefix());
            let prefix = with_first_line_of(&removed_prefix, &next_prefix);
            next.decor_mut()
                .set_prefix(prefix.unwrap_or(removed_prefix));
        } else {
            let trailing = decor_text(Some(list.trailing()));
            if let Some(trailing) = with_first_line_of(&removed_prefix, &trailing) {
                list.set_trailing(trailing);
            }
        }
    }

    /// Removes the entry at the path `keys`, with the comment directly above it. A comment that a
    /// blank line separates from the entry stays.
    pub fn remove(&mut self, keys: &[&str]) {
        let Some(Item::Table(removed)) = self.take(keys) else {
            return;
        };
        // The comments above a table are stored with it, so those that stay need a new owner.
        let kept = match decor_text(removed.decor().prefix()).rsplit_once("\n\n") {
            Some((separate, _)) => format!("{separate}\n"),
            None => String::new(),
        };
        if let Some(next) = self.table_after(removed.position()) {
            let prefix = decor_text(next.decor().prefix());
            next.decor_mut().set_prefix(kept + &prefix);
        } else {
            let trailing = decor_text(Some(self.document.trailing()));
            self.document.set_trailing(kept + &trailing);
        }
    }

    fn take(&mut self, keys: &[&str]) -> Option<Item> {
        let (last, parents) = keys.split_last()?;
        self.item(parents)?.as_table_like_mut()?.remove(last)
    }

    /// Returns the table whose `[header]` is the first to follow `position` in the file.
    fn table_after(&mut self, position: Option<isize>) -> Option<&mut Table> {
        let (_, keys) = table_headers(self.document.as_table(), &[])
            .into_iter()
            .filter(|(other, _)| Some(*other) > position)
            .min()?;
        self.item(&keys)?.as_table_mut()
    }

    fn item(&mut self, keys: &[impl AsRef<str>]) -> Option<&mut Item> {
        let mut item = self.document.as_item_mut();
        for key in keys {
            item = item.as_table_like_mut()?.get_mut(key.as_ref())?;
        }
        Some(item)
    }

    /// Returns the `extends` list. If it is a single string, it is first made a list of one.
    fn extends(&mut self) -> Option<&mut Array> {
        let item = self.document.as_table_mut().get_mut("extends")?;
        let extends = item.as_value_mut()?;
        if let Some(only) = extends.as_str() {
            let decor = extends.decor().clone();
            *extends = Array::from_iter([only]).into();
            *extends.decor_mut() = decor;
        }
        extends.as_array_mut()
    }
}

/// Appends `text` to `list`, on a line of its own if the last item is on one.
fn push_in_same_layout(list: &mut Array, text: &str) {
    let last_prefix = decor_text(list.iter().last().and_then(|last| last.decor().prefix()));
    let Some((_, indent)) = last_prefix.rsplit_once('\n') else {
        list.push(text);
        return;
    };
    // A comment after the last item is stored as the list's trailing text, and must stay with it.
    let comment = decor_text(Some(list.trailing()));
    let prefix = format!("{}\n{indent}", comment.trim_end());
    list.push_formatted(Value::from(text).decorated(prefix, ""));
    list.set_trailing("\n");
    list.set_trailing_comma(true);
}

/// Splits off the first paragraph, with its blank line, if it consists of comments.
fn split_heading_comment(text: &str) -> (&str, &str) {
    match text.split_once("\n\n") {
        Some((first, _)) if first.lines().all(|line| line.starts_with('#')) => {
            text.split_at(first.len() + 2)
        }
        _ => ("", text),
    }
}

/// Replaces the first line of `text` with that of `other`, if both have more than one line.
fn with_first_line_of(other: &str, text: &str) -> Option<String> {
    let (first_line, _) = other.split_once('\n')?;
    let (_, rest) = text.split_once('\n')?;
    Some(format!("{first_line}\n{rest}"))
}

/// Returns the white space and comments that `toml_edit` keeps around an item.
fn decor_text(text: Option<&RawString>) -> String {
    text.and_then(RawString::as_str)
        .unwrap_or_default()
        .to_owned()
}

/// Lists each table at or under `keys` that has a `[header]`, with its position and its keys.
fn table_headers(table: &Table, keys: &[String]) -> Vec<(isize, Vec<String>)> {
    let mut headers = Vec::new();
    let has_header = !table.is_implicit() && !table.is_dotted();
    if has_header && let Some(position) = table.position() {
        headers.push((position, keys.to_vec()));
    }
    for (key, item) in table {
        if let Some(inner) = item.as_table() {
            let inner_keys = [keys, &[key.to_owned()]].concat();
            headers.extend(table_headers(inner, &inner_keys));
        }
    }
    headers
}
