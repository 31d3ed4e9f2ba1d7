//! Globs of test names, as people type them.

use goalpost_sdk::{Error, Result, bail, ensure};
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
                    "a `!` has no glob after it; write the tests to leave out, like `!test_slow*`"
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

    /// Whether the globs name `module` as a whole, though a `!` glob may take some of its tests out.
    pub fn matches_module(&self, module: &Test) -> bool {
        let names_it = |glob: &NameGlob| glob.matches_module(module);
        self.included.iter().any(names_it) && !self.excluded.iter().any(names_it)
    }

    /// Whether the globs surely match every test of a `module` that did not load. Its tests are unknown, so each
    /// `!` glob must be seen to mean others, among the `known` ones.
    pub fn matches_all_of(&self, module: &Test, known: &[Test]) -> bool {
        let means_others = |glob: &NameGlob| {
            !glob.may_reach_into(module) && known.iter().any(|test| glob.matches(test))
        };
        self.matches_module(module) && self.excluded.iter().all(means_others)
    }

    /// For an option that excuses what it matches, where `!` globs alone would silently excuse all other tests.
    pub fn refuse_only_exclusions(&self, key: &str) -> Result<()> {
        ensure!(
            !self.has_only_exclusions,
            "`{key}`: a `!` glob only narrows the others, and there are none; add the tests to match, or `*` for all"
        );
        Ok(())
    }
}

/// Only `*` and `?` are special, because test names are full of brackets and braces.
pub struct NameGlob {
    pub source: String,
    whole: WildMatch,
    tail: WildMatch,
}

impl NameGlob {
    fn new(source: &str) -> Self {
        let glob = dotted(source);
        Self {
            whole: WildMatch::new(&glob),
            tail: WildMatch::new(&format!("*.{glob}")),
            source: source.to_owned(),
        }
    }

    /// A glob may leave out the modules and classes that a name starts with.
    pub fn matches(&self, test: &Test) -> bool {
        let in_folder = || {
            self.source.contains('/') && self.matches_name(&[&*test.folder, &test.name].concat())
        };
        // JavaScript runners print the titles of a test and its groups with spaces between them.
        let spoken = || {
            let titles = test
                .name
                .split_once("::")
                .filter(|_| !test.folder.is_empty());
            self.matches_name(
                &titles
                    .map_or(&*test.name, |(_, titles)| titles)
                    .replace("::", " "),
            )
        };
        self.matches_name(&test.name)
            || (!test.folder.is_empty() && in_folder())
            || (self.source.contains(' ') && spoken())
    }

    fn matches_module(&self, module: &Test) -> bool {
        let any_test = Test {
            folder: module.folder.clone(),
            ..Test::new(&module.name, "*", Outcome::Passed)
        };
        self.matches(module) || self.matches(&any_test)
    }

    /// Whether the glob names no module, or starts with the name of this one.
    fn may_reach_into(&self, module: &Test) -> bool {
        let glob = dotted(&self.source);
        let path = [&*module.folder, &module.name].concat();
        let mut scopes = glob
            .match_indices('.')
            .map(|(end, _)| Self::new(&glob[..end]));
        !glob.contains('.') || scopes.any(|scope| scope.matches_name(&path))
    }

    fn matches_name(&self, name: &str) -> bool {
        let name = dotted(name);
        self.whole.matches(&name) || self.tail.matches(&name)
    }
}

/// pytest prints `tests/test_a.py::test_b` for what its report calls `tests.test_a`, `test_b`.
fn dotted(name: &str) -> String {
    name.replace(".py::", ".")
        .replace("::", ".")
        .replace(" > ", ".")
        .replace(" › ", ".")
        .replace('/', ".")
}
