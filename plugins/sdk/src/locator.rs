//! Resolves a path in a tool's output to a file in the workspace.

use std::{
    collections::{HashMap, HashSet},
    iter,
};

/// Finds files by path suffix. A plugin is not told where the workspace is or where a tool ran, so
/// it cannot resolve a path in the usual way.
pub struct Locator<'a> {
    paths: HashSet<&'a str>,
    /// Maps each proper suffix to the only path that has it, or to `None` if several do.
    suffixes: HashMap<&'a str, Option<&'a str>>,
}

impl<'a> Locator<'a> {
    pub fn new(paths: impl IntoIterator<Item = &'a str>) -> Self {
        let paths: HashSet<_> = paths.into_iter().collect();
        let mut known = HashMap::new();
        for &path in &paths {
            for suffix in suffixes(path).skip(1) {
                known
                    .entry(suffix)
                    .and_modify(|only| *only = None)
                    .or_insert(Some(path));
            }
        }
        Self {
            paths,
            suffixes: known,
        }
    }

    /// Returns the file that the path `written` refers to in the report file at `report`. A
    /// relative path is first tried from each folder above the report, and then matched by its
    /// longest suffix.
    pub fn find(&self, written: &str, report: &str) -> Option<&'a str> {
        let written = Self::tidy(written);
        for (folder_end, _) in report.rmatch_indices('/') {
            let joined = Self::tidy(&format!("{}/{written}", &report[..folder_end]));
            if let Some(path) = self.paths.get(joined.as_str()) {
                return Some(path);
            }
        }
        for suffix in suffixes(&written) {
            if let Some(path) = self.paths.get(suffix) {
                return Some(path);
            }
            // If only the file name of a longer path matches, it is too likely to be another file.
            let is_specific = suffix.contains('/') || suffix == written;
            if is_specific && let Some(Some(path)) = self.suffixes.get(suffix) {
                return Some(path);
            }
        }
        None
    }

    /// Returns whether `path` is not itself a file, and is a suffix of several.
    pub fn is_ambiguous(&self, path: &str) -> bool {
        !self.paths.contains(path) && self.suffixes.get(path) == Some(&None)
    }

    /// Normalises a path: it uses forward slashes, and drops `.` and any `..` that can be resolved.
    pub fn tidy(path: &str) -> String {
        let mut parts = Vec::new();
        for part in path.split(['/', '\\']) {
            match part {
                "" | "." => {}
                ".." if parts.last().is_some_and(|last| *last != "..") => {
                    parts.pop();
                }
                _ => parts.push(part),
            }
        }
        let root = if path.starts_with('/') { "/" } else { "" };
        format!("{root}{}", parts.join("/"))
    }

    /// Returns whether `path` is absolute on Unix or on Windows.
    pub fn is_absolute(path: &str) -> bool {
        path.starts_with(['/', '\\']) || path.get(1..2) == Some(":")
    }
}

/// Yields the suffixes of `path` that start at a component, from the whole path down to the file
/// name.
fn suffixes(path: &str) -> impl Iterator<Item = &str> {
    iter::successors(Some(path), |rest| Some(rest.split_once('/')?.1))
}
