//! Lists the test files of the whole workspace by their paths, whether they changed or not.

use std::cell::OnceCell;

use goalpost_sdk::{Inputs, PathGlobs, Revision};

use crate::{
    allowed_tests::AllowedTests,
    languages,
    paths::{self, Discovery},
};

/// The files that may hold tests, without the allowed ones. Each revision is listed only when a
/// rule first asks for it.
pub struct TestFiles<'a> {
    inputs: &'a dyn Inputs,
    allow: &'a PathGlobs,
    allowed_tests: &'a AllowedTests,
    before: OnceCell<Vec<&'a str>>,
    now: OnceCell<Vec<&'a str>>,
}

impl<'a> TestFiles<'a> {
    pub fn new(
        inputs: &'a dyn Inputs,
        allow: &'a PathGlobs,
        allowed_tests: &'a AllowedTests,
    ) -> Self {
        Self {
            inputs,
            allow,
            allowed_tests,
            before: OnceCell::new(),
            now: OnceCell::new(),
        }
    }

    /// Returns whether the baseline had any test that the config file at `path` could affect.
    pub fn had_tests_near(&self, path: &str) -> bool {
        let folder = paths::folder(path);
        // A file in a hidden folder, such as `.cargo`, configures the folder above that one.
        let configured = folder
            .match_indices('.')
            .map(|(dot, _)| &folder[..dot])
            .find(|parent| parent.is_empty() || parent.ends_with('/'))
            .unwrap_or(folder);
        !self.under(Revision::Baseline, configured).is_empty()
    }

    /// Lists the test files beside and below `path`, relative to its folder. These are the files
    /// that a runner collects by default or, if there are none, all those in test folders.
    ///
    /// An empty list of `extensions` stands for any.
    pub fn near(&self, path: &str, extensions: &[&str]) -> Vec<&'a str> {
        let folder = paths::folder(path);
        let has_extension = |path: &str| {
            let extension = path.rsplit_once('.').map(|(_, extension)| extension);
            extensions.is_empty() || extension.is_some_and(|own| extensions.contains(&own))
        };
        let with_discovery = |discovery| -> Vec<_> {
            self.under(Revision::Current, folder)
                .iter()
                .filter(|path| has_extension(path) && paths::discovery(path) == discovery)
                .map(|&path| &path[folder.len()..])
                .collect()
        };
        let collected = with_discovery(Discovery::Collected);
        if collected.is_empty() {
            with_discovery(Discovery::Possible)
        } else {
            collected
        }
    }

    fn under(&self, revision: Revision, folder: &str) -> &[&'a str] {
        let cache = match revision {
            Revision::Baseline => &self.before,
            Revision::Current => &self.now,
        };
        let sorted = cache.get_or_init(|| self.list(revision));
        let start = sorted.partition_point(|path| *path < folder);
        let rest = &sorted[start..];
        let length = rest.partition_point(|path| path.starts_with(folder));
        &rest[..length]
    }

    fn list(&self, revision: Revision) -> Vec<&'a str> {
        let files = self.inputs.files(revision).iter();
        files
            .map(|file| file.path.as_str())
            .filter(|path| may_hold_tests(path) && !self.allow.matches(path))
            .filter(|path| !self.allowed_tests.matches_path(path))
            .collect()
    }
}

fn may_hold_tests(path: &str) -> bool {
    let has_inline_tests = languages::of(path).is_some_and(|language| language.inline_tests);
    has_inline_tests || paths::discovery(path) > Discovery::Never
}
