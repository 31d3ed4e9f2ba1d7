//! The test files of the whole workspace, by name. They are listed only when a rule has to know.

use std::cell::OnceCell;

use goalpost_sdk::{Inputs, PathGlobs, Revision};

use crate::languages::{self, Reach};

pub struct Tree<'a> {
    inputs: &'a dyn Inputs,
    allowed: &'a PathGlobs,
    before: OnceCell<Vec<&'a str>>,
    now: OnceCell<Vec<&'a str>>,
}

/// The folder of `path` with its last slash, or nothing at the top.
pub fn folder(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |slash| slash + 1)]
}

impl<'a> Tree<'a> {
    pub fn new(inputs: &'a dyn Inputs, allowed: &'a PathGlobs) -> Self {
        Self {
            inputs,
            allowed,
            before: OnceCell::new(),
            now: OnceCell::new(),
        }
    }

    /// The files under `folder` that may hold tests.
    fn under(&self, at: Revision, folder: &str) -> &[&'a str] {
        let kept = if at == Revision::Baseline {
            &self.before
        } else {
            &self.now
        };
        let all = kept.get_or_init(|| {
            let is_inline =
                |path: &str| languages::of(path).is_some_and(|language| language.inline_tests);
            let paths = self.inputs.files(at).iter().map(|file| file.path.as_str());
            paths
                .filter(|path| {
                    (is_inline(path) || languages::reach(path) > Reach::None)
                        && !self.allowed.matches(path)
                })
                .collect()
        });
        let rest = &all[all.partition_point(|path| *path < folder)..];
        &rest[..rest.partition_point(|path| path.starts_with(folder))]
    }

    /// Whether the config file at `path` could have had a say over any test at the baseline.
    pub fn had_tests_near(&self, path: &str) -> bool {
        let folder = folder(path);
        let governed = folder
            .find('.')
            .filter(|&dot| dot == 0 || folder[..dot].ends_with('/'));
        !self
            .under(
                Revision::Baseline,
                &folder[..governed.unwrap_or(folder.len())],
            )
            .is_empty()
    }

    /// The test files beside and below `path`, relative to its folder. Without any that is named as one, all
    /// that are in a test folder.
    pub fn tests_near(&self, path: &str, extensions: &[&str]) -> Vec<&'a str> {
        let folder = folder(path);
        let fits = |path: &&str| {
            extensions.is_empty()
                || path
                    .rsplit_once('.')
                    .is_some_and(|(_, end)| extensions.contains(&end))
        };
        let files: Vec<_> = self
            .under(Revision::Current, folder)
            .iter()
            .copied()
            .filter(fits)
            .collect();
        let best = files
            .iter()
            .map(|path| languages::reach(path))
            .max()
            .unwrap_or(Reach::None)
            .max(Reach::Nearby);
        files
            .into_iter()
            .filter(|path| languages::reach(path) == best)
            .map(|path| &path[folder.len()..])
            .collect()
    }
}
