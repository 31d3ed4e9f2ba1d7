//! From a path as a tool wrote it to the file that it means.

use std::{
    collections::{HashMap, HashSet},
    iter,
};

/// A plugin is not told where the workspace is, nor where a tool ran, so paths are matched by their ends.
pub struct Locator<'a> {
    paths: HashSet<&'a str>,
    /// `None` for an ending that several paths share.
    endings: HashMap<&'a str, Option<&'a str>>,
}

impl<'a> Locator<'a> {
    pub fn new(paths: impl IntoIterator<Item = &'a str>) -> Self {
        let paths: HashSet<_> = paths.into_iter().collect();
        let mut known = HashMap::new();
        for &path in &paths {
            for ending in endings(path).skip(1) {
                known
                    .entry(ending)
                    .and_modify(|only| *only = None)
                    .or_insert(Some(path));
            }
        }
        Self {
            paths,
            endings: known,
        }
    }

    /// The file that `written` means in the report at `report`. A relative path may start at any folder above that.
    pub fn find(&self, written: &str, report: &str) -> Option<&'a str> {
        let written = Self::tidy(written);
        let beside = |(end, _)| {
            self.paths
                .get(Self::tidy(&format!("{}/{written}", &report[..end])).as_str())
                .copied()
        };
        let by_ending = |ending: &str| {
            // A bare name that is left of a longer path says too little.
            let is_telling = ending.contains('/') || ending == written;
            self.paths
                .get(ending)
                .copied()
                .or_else(|| *self.endings.get(ending).filter(|_| is_telling)?)
        };
        report
            .rmatch_indices('/')
            .find_map(beside)
            .or_else(|| endings(&written).find_map(by_ending))
    }

    /// Whether `path` is no file, and several end with it.
    pub fn is_ambiguous(&self, path: &str) -> bool {
        !self.paths.contains(path) && self.endings.get(path) == Some(&None)
    }

    /// With forward slashes, and no `.` or inner `..`.
    pub fn tidy(path: &str) -> String {
        let mut parts = Vec::new();
        for part in path.split(['/', '\\']) {
            match part {
                "" | "." => {}
                ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
                _ => parts.push(part),
            }
        }
        let root = if path.starts_with('/') { "/" } else { "" };
        format!("{root}{}", parts.join("/"))
    }

    /// On Unix or on Windows.
    pub fn is_absolute(path: &str) -> bool {
        path.starts_with(['/', '\\']) || path.get(1..2) == Some(":")
    }
}

/// Longest first, from the whole path to its last name.
fn endings(path: &str) -> impl Iterator<Item = &str> {
    iter::successors(Some(path), |rest| Some(rest.split_once('/')?.1))
}
