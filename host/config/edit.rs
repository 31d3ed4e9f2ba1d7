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
    /// `source` is the config at `path`, or what stands in for it.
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

    pub fn save(&self) -> Result<()> {
        let text = self
            .document
            .to_string()
            .replace('\n', if self.has_crlf { "\r\n" } else { "\n" });
        store::write_through(
            &self.path,
            format!("{}{text}", if self.has_bom { "\u{feff}" } else { "" }).as_bytes(),
        )
    }

    pub fn add_pack(&mut self, source: &str) -> Result<()> {
        if let Some(list) = self.extends() {
            // In a list of one a line, the new one gets a line too.
            let indent = list
                .iter()
                .last()
                .and_then(|last| last.decor().prefix()?.as_str()?.rsplit_once('\n'));
            match indent
                .map(|(_, indent)| format!("{}\n{indent}", raw(Some(list.trailing())).trim_end()))
            {
                Some(prefix) => {
                    list.push_formatted(Value::from(source).decorated(prefix, ""));
                    list.set_trailing("\n");
                    list.set_trailing_comma(true);
                }
                None => list.push(source),
            }
            return Ok(());
        }
        // It must come before every table, but a comment that heads the file stays on top.
        let text = self.document.to_string();
        let is_comment = |paragraph: &&str| paragraph.lines().all(|line| line.starts_with('#'));
        let at = text
            .split_once("\n\n")
            .map(|(first, _)| first)
            .filter(is_comment)
            .map_or(0, |first| first.len() + 2);
        self.document = format!(
            "{}extends = [{}]\n\n{}",
            &text[..at],
            Value::from(source),
            &text[at..]
        )
        .parse()?;
        Ok(())
    }

    pub fn add_plugin(&mut self, name: &str, source: &str) -> Result<()> {
        match self
            .document
            .get_mut("plugins")
            .and_then(Item::as_table_like_mut)
        {
            Some(plugins) => drop(plugins.insert(name, value(source))),
            None => self.append(&format!(
                "[plugins]\n{} = {}\n",
                Key::new(name),
                Value::from(source)
            ))?,
        }
        Ok(())
    }

    /// `keys` are `plugin` and any others, in order.
    pub fn add_check(&mut self, name: &str, keys: InlineTable) -> Result<()> {
        match self
            .document
            .get_mut("checks")
            .and_then(Item::as_inline_table_mut)
        {
            Some(checks) => drop(checks.insert(name, keys.into())),
            None => self.append(&format!(
                "[checks.{}]\n{}",
                Key::new(name),
                keys.into_table()
            ))?,
        }
        Ok(())
    }

    /// As text, so that comments at the end of the file stay with what they follow.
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
        let Some(place) = list.iter().position(|item| item.as_str() == Some(source)) else {
            return;
        };
        // A comment at the end of a line is stored with whatever comes next.
        let before = raw(list.remove(place).decor().prefix());
        let joined = |after: String| {
            Some(format!(
                "{}\n{}",
                before.split_once('\n')?.0,
                after.split_once('\n')?.1
            ))
        };
        if let Some(next) = list.get_mut(place) {
            let prefix = joined(raw(next.decor().prefix())).unwrap_or_else(|| before.clone());
            next.decor_mut().set_prefix(prefix);
        } else if let Some(trailing) = joined(raw(Some(list.trailing()))) {
            list.set_trailing(trailing);
        }
    }

    /// The comment right above it goes too. One that a blank line sets apart stays.
    pub fn remove(&mut self, keys: &[&str]) {
        let Some((last, way)) = keys.split_last() else {
            return;
        };
        let (trailing, parent) = (self.document.trailing().clone(), self.item(way));
        let Some(Item::Table(removed)) =
            parent.and_then(|parent| parent.as_table_like_mut()?.remove(last))
        else {
            return;
        };
        let above = raw(removed.decor().prefix());
        let kept = above
            .rsplit_once("\n\n")
            .map(|(kept, _)| format!("{kept}\n"))
            .unwrap_or_default();
        let mut later = Vec::new();
        headed_tables(self.document.as_table(), &mut Vec::new(), &mut later);
        let next = later
            .into_iter()
            .filter(|(position, _)| Some(*position) > removed.position())
            .min();
        match next.and_then(|(_, way)| self.item(&way)?.as_table_mut()) {
            Some(next) => {
                let prefix = format!("{kept}{}", raw(next.decor().prefix()));
                next.decor_mut().set_prefix(prefix);
            }
            None => self
                .document
                .set_trailing(format!("{kept}{}", raw(Some(&trailing)))),
        }
    }

    fn item(&mut self, keys: &[impl AsRef<str>]) -> Option<&mut Item> {
        keys.iter()
            .try_fold(self.document.as_item_mut(), |item, key| {
                item.as_table_like_mut()?.get_mut(key.as_ref())
            })
    }

    /// A single string becomes a list of one.
    fn extends(&mut self) -> Option<&mut Array> {
        let item = self
            .document
            .as_table_mut()
            .get_mut("extends")?
            .as_value_mut()?;
        if let Some(only) = item.as_str() {
            let decor = item.decor().clone();
            *item = Array::from_iter([only]).into();
            *item.decor_mut() = decor;
        }
        item.as_array_mut()
    }
}

fn raw(text: Option<&RawString>) -> String {
    text.and_then(RawString::as_str)
        .unwrap_or_default()
        .to_owned()
}

/// Each table that has a header: its place in the file, and the keys that lead to it.
fn headed_tables(table: &Table, way: &mut Vec<String>, found: &mut Vec<(isize, Vec<String>)>) {
    found.extend(
        table
            .position()
            .filter(|_| !table.is_implicit() && !table.is_dotted())
            .map(|position| (position, way.clone())),
    );
    for (key, inner) in table
        .iter()
        .filter_map(|(key, item)| Some((key, item.as_table()?)))
    {
        way.push(key.to_owned());
        headed_tables(inner, way, found);
        way.pop();
    }
}
