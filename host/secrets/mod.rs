//! Finds secrets in text that is about to leave goalpost, and masks them.
//!
//! A secret is found in two ways. `known` searches for the values that `catalog` has collected from
//! the environment and the workspace's env files. `patterns` finds text that merely looks like a
//! secret, such as a GitHub token or the value after `password =`.
//!
//! Nothing here may log, because the log's subscriber calls this module to mask each line.

mod catalog;
mod dotenv;
mod encodings;
mod env_files;
mod file_names;
mod history;
mod known;
mod legacy;
mod mask;
mod names;
mod patterns;
#[cfg(test)]
mod tests;
mod values;
mod variables;
mod visible;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde_json::Value;

use catalog::Catalog;
pub use file_names::{hints_at_env_file, is_env_file};
use history::History;
use patterns::Syntax;
pub use patterns::is_private_key_file;
use visible::VisibleText;

use crate::store::Blob;
use crate::text::encoding::decode;
use crate::text::prompt::one_line;
use crate::text::truncate::{cut, cut_mark};

const MASK_OPENING: &str = "[masked:";
/// Before text is truncated, this much more of it is masked, so that a secret that spans the cut is
/// still recognised.
pub const CUT_MARGIN_BYTES: usize = 16 << 10;

pub struct Secrets {
    catalog: Catalog,
    history: Option<History>,
}

/// A secret that was found in a text.
struct Match<'a> {
    range: Range<usize>,
    /// The mask shows this, which is the name of a variable or the label of a pattern.
    label: &'a str,
}

impl Secrets {
    /// `model_keys` lists the variables that are secret whatever their names suggest.
    pub fn new(root: &Path, variables: &BTreeMap<String, String>, model_keys: &[String]) -> Self {
        Self {
            catalog: Catalog::new(root, variables, model_keys),
            history: None,
        }
    }

    /// Also masks the values whose hashes [`Self::save_history`] has saved in `file`.
    pub fn with_history(self, file: PathBuf) -> Self {
        Self {
            history: Some(History::new(file)),
            ..self
        }
    }

    /// Saves a hash of each value, so that a later command still masks it after it is rotated.
    pub fn save_history(&self) -> anyhow::Result<()> {
        let known = self.catalog.known();
        match &self.history {
            Some(history) => history.save(&known),
            None => Ok(()),
        }
    }

    /// Reads the workspace's env files that are new or have changed. No value is ever forgotten.
    pub fn refresh(&self) {
        self.catalog.refresh();
    }

    /// Looks for env files among `paths`, and beside any manifest among them. The paths are
    /// relative to the workspace's root.
    pub fn scan_paths<'a>(&self, paths: impl Iterator<Item = &'a str>) {
        self.catalog.scan_paths(paths);
    }

    /// Returns the number of known values, which never goes down.
    pub fn count(&self) -> usize {
        self.catalog.known().count()
    }

    /// Masks free text. If it holds a secret, it also loses its terminal escapes. If it holds none,
    /// it is returned unchanged.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.mask_as(Syntax::Unknown, text)
    }

    /// Masks the text of a file, and keeps its number of lines. `path` says if it is config or
    /// code.
    pub fn mask_file<'a>(&self, path: &str, text: &'a str) -> Cow<'a, str> {
        self.mask_as(Syntax::of_file(path), text)
    }

    pub fn mask_in_place(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.mask(text) {
            *text = masked;
        }
    }

    /// Restores the values that the first release masked when it stored a plan or command output.
    pub fn unmask_json(&self, value: &mut Value) -> anyhow::Result<()> {
        legacy::unmask(value, &self.catalog.root, &self.catalog.environment)
    }

    /// Returns the start and the end of `blob` as masked text of about `bytes`.
    pub fn excerpt(&self, blob: &Blob, bytes: usize) -> io::Result<String> {
        if blob.size() == 0 {
            return Ok(String::new());
        }
        // The command that printed this may also have written an env file.
        self.refresh();
        let half = bytes / 2;
        let window = half + CUT_MARGIN_BYTES;
        if blob.size() <= 2 * window as u64 {
            let whole = self.read_masked(blob, 0, 2 * window)?;
            return Ok(cut(whole.trim(), bytes).into_owned());
        }
        let head = self.read_masked(blob, 0, window)?;
        let head = &head[..head.floor_char_boundary(half)];
        let tail = self.read_masked(blob, blob.size() - window as u64, window)?;
        let tail = &tail[tail.ceil_char_boundary(tail.len().saturating_sub(half))..];
        let mark = cut_mark(blob.size() - (head.len() + tail.len()) as u64);
        Ok(format!("{}{mark}{}", head.trim_start(), tail.trim_end()))
    }

    /// Masks `text`, and then shortens it to one line of about `bytes`.
    pub fn one_line(&self, text: &str, bytes: usize) -> String {
        one_line(&self.mask(text), bytes)
    }

    /// Returns the name of a variable whose secret value appears in `text`.
    pub fn variable_in(&self, text: &str) -> Option<String> {
        let visible = VisibleText::of(text);
        let text = visible.as_ref().map_or(text, VisibleText::text);
        let known = self.catalog.known();
        known.find(text).first().map(|found| found.label.to_owned())
    }

    /// Returns the masks in `text` that [`Self::mask`] could have written.
    pub fn masks_in<'a>(&self, text: &'a str) -> Vec<&'a str> {
        let ranges = mask::find_masks(&self.catalog.known(), text);
        ranges.into_iter().map(|range| &text[range]).collect()
    }

    fn read_masked(&self, blob: &Blob, offset: u64, length: usize) -> io::Result<String> {
        let bytes = blob.read(offset, length)?;
        Ok(self.mask(&decode(&bytes)).into_owned())
    }

    fn mask_as<'a>(&self, syntax: Syntax, text: &'a str) -> Cow<'a, str> {
        if let Some(history) = &self.history {
            history.recover_values(text, &self.catalog);
        }
        mask::mask(&self.catalog.known(), syntax, text)
    }
}

/// Returns the offset at which `part`, which must be a slice of `text`, starts in it.
fn offset_in(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}
