//! Globs of test names, as people type them.

use schemars::JsonSchema;
use serde::Deserialize;
use wildmatch::WildMatch;

use crate::results::Test;

#[derive(Default, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct NameGlobs(#[schemars(with = "Vec<String>")] pub Vec<NameGlob>);

impl NameGlobs {
    pub fn matches(&self, test: &Test) -> bool {
        self.0.iter().any(|glob| glob.matches(test))
    }
}

/// Only `*` and `?` are special, because test names are full of brackets and braces.
#[derive(Deserialize)]
#[serde(from = "String")]
pub struct NameGlob {
    pub source: String,
    whole: WildMatch,
    tail: WildMatch,
}

impl From<String> for NameGlob {
    fn from(source: String) -> Self {
        let glob = dotted(&source);
        Self { whole: WildMatch::new(&glob), tail: WildMatch::new(&format!("*.{glob}")), source }
    }
}

impl NameGlob {
    /// A glob may leave out the modules and classes that a name starts with.
    pub fn matches(&self, test: &Test) -> bool {
        let in_folder = || self.source.contains('/') && self.matches_name(&[&*test.folder, &test.name].concat());
        // JavaScript runners print the titles of a test and its groups with spaces between them.
        let spoken = || {
            let titles = test.name.split_once("::").filter(|_| !test.folder.is_empty());
            self.matches_name(&titles.map_or(&*test.name, |(_, titles)| titles).replace("::", " "))
        };
        self.matches_name(&test.name)
            || (!test.folder.is_empty() && in_folder())
            || (self.source.contains(' ') && spoken())
    }

    fn matches_name(&self, name: &str) -> bool {
        let name = dotted(name);
        self.whole.matches(&name) || self.tail.matches(&name)
    }
}

/// pytest prints `tests/test_a.py::test_b` for what its report calls `tests.test_a`, `test_b`.
fn dotted(name: &str) -> String {
    name.replace(".py::", ".").replace("::", ".").replace(" > ", ".").replace(" › ", ".").replace('/', ".")
}
