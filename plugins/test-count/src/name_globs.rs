//! Matches test names against globs, in any of the ways that people write them.

use goalpost_sdk::{Error, Result, bail, ensure, text::dotted_test_name};
use schemars::JsonSchema;
use serde::Deserialize;
use wildmatch::WildMatch;

use crate::results::{Outcome, Test};

/// A leading `!` narrows the list, wherever it stands. Exclusions alone start from every test.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<String>")]
#[schemars(inline, with = "Vec<String>")]
pub struct NameGlobs {
    pub included: Vec<NameGlob>,
    excluded: Vec<NameGlob>,
    has_only_exclusions: bool,
}

impl TryFrom<Vec<String>> for NameGlobs {
    type Error = Error;

    fn try_from(sources: Vec<String>) -> Result<Self> {
        let mut globs = Self::default();
        for source in &sources {
            match source.trim_start().strip_prefix('!').map(str::trim_start) {
                Some("") => bail!(
                    "a `!` has no glob after it; write the tests to leave out, like \
                     `!test_slow*`"
                ),
                Some(excluded) => globs.excluded.push(NameGlob::new(excluded)),
                None => globs.included.push(NameGlob::new(source)),
            }
        }
        globs.has_only_exclusions = globs.included.is_empty() && !globs.excluded.is_empty();
        if globs.has_only_exclusions {
            globs.included.push(NameGlob::new("*"));
        }
        Ok(globs)
    }
}

impl NameGlobs {
    pub fn is_empty(&self) -> bool {
        self.included.is_empty()
    }

    pub fn matches(&self, test: &Test) -> bool {
        self.included.iter().any(|glob| glob.matches(test)) && !self.excludes(test)
    }

    pub fn excludes(&self, test: &Test) -> bool {
        self.excluded.iter().any(|glob| glob.matches(test))
    }

    /// Returns whether the globs match `module` as a whole, even if a `!` glob excludes some of its
    /// tests.
    pub fn matches_module(&self, module: &Test) -> bool {
        let matches_it = |glob: &NameGlob| glob.matches_module(module);
        self.included.iter().any(matches_it) && !self.excluded.iter().any(matches_it)
    }

    /// Returns whether the globs are certain to match every test of a `module` that did not load.
    /// Its tests are unknown, so each `!` glob must be shown to be about other tests, by matching
    /// one of the `known` ones.
    pub fn matches_all_of(&self, module: &Test, known: &[Test]) -> bool {
        let matches_other_tests = |glob: &NameGlob| {
            !glob.may_match_inside(module) && known.iter().any(|test| glob.matches(test))
        };
        self.matches_module(module) && self.excluded.iter().all(matches_other_tests)
    }

    /// Rejects a list of only `!` globs. In an option that exempts what it matches, such a list
    /// would silently exempt all other tests.
    pub fn refuse_only_exclusions(&self, key: &str) -> Result<()> {
        ensure!(
            !self.has_only_exclusions,
            "`{key}`: a `!` glob only narrows the others, and there are none; add the tests to \
             match, or `*` for all"
        );
        Ok(())
    }
}

/// Only `*` and `?` are special, because test names are full of brackets and braces.
pub struct NameGlob {
    pub source: String,
    whole: WildMatch,
    suffix: WildMatch,
}

impl NameGlob {
    fn new(source: &str) -> Self {
        let glob = dotted_test_name(source);
        Self {
            whole: WildMatch::new(&glob),
            suffix: WildMatch::new(&format!("*.{glob}")),
            source: source.to_owned(),
        }
    }

    /// A glob may leave out the modules and classes that a name starts with.
    pub fn matches(&self, test: &Test) -> bool {
        if self.matches_name(&test.name) {
            return true;
        }
        let has_file = !test.folder.is_empty();
        if has_file && self.source.contains('/') {
            let with_folder = [&*test.folder, &test.name].concat();
            if self.matches_name(&with_folder) {
                return true;
            }
        }
        if !self.source.contains(' ') {
            return false;
        }
        // JavaScript runners print the titles of a test and its groups with spaces between them.
        let titles = match test.name.split_once("::") {
            Some((_file, titles)) if has_file => titles,
            _ => &test.name,
        };
        self.matches_name(&titles.replace("::", " "))
    }

    fn matches_module(&self, module: &Test) -> bool {
        let any_test = Test {
            folder: module.folder.clone(),
            ..Test::new(&module.name, "*", Outcome::Passed)
        };
        self.matches(module) || self.matches(&any_test)
    }

    /// Returns whether the glob could match a test in `module`: either it names no module at all,
    /// or it starts with this one.
    fn may_match_inside(&self, module: &Test) -> bool {
        let glob = dotted_test_name(&self.source);
        let path = [&*module.folder, &module.name].concat();
        let mut scopes = glob
            .match_indices('.')
            .map(|(end, _)| Self::new(&glob[..end]));
        !glob.contains('.') || scopes.any(|scope| scope.matches_name(&path))
    }

    fn matches_name(&self, name: &str) -> bool {
        let name = dotted_test_name(name);
        self.whole.matches(&name) || self.suffix.matches(&name)
    }
}
