//! Option types that match text and paths.

use std::{borrow::Cow, ops::Deref};

use regex::{Regex, RegexBuilder};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use crate::{Error, Result, ensure, glob::GlobList};

/// A regex, compiled when the options are read. As in grep, `^` and `$` match at every line.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(source: String) -> Result<Self, Self::Error> {
        RegexBuilder::new(&source)
            .multi_line(true)
            .build()
            .map(Self)
    }
}

impl Deref for Pattern {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        &self.0
    }
}

impl JsonSchema for Pattern {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Pattern".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string" })
    }
}

/// Globs of workspace paths, which mean what they mean in a check's `files`. An empty list matches
/// nothing.
///
/// Such an option usually exempts what it matches from a rule. A list of only `!` globs is
/// therefore rejected, because it would silently exempt everything else.
#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct PathGlobs(GlobList);

impl PathGlobs {
    pub fn is_empty(&self) -> bool {
        self.0.included.is_empty()
    }

    pub fn matches(&self, path: &str) -> bool {
        self.0.included.iter().any(|glob| glob.matches(path)) && !self.0.excludes(path)
    }
}

impl TryFrom<Vec<String>> for PathGlobs {
    type Error = Error;

    fn try_from(patterns: Vec<String>) -> Result<Self> {
        let list = GlobList::new(&patterns)?;
        ensure!(
            !list.has_only_exclusions(),
            "a `!` glob only narrows the others, and there are none; add the paths to match, or \
             `**` for all"
        );
        Ok(Self(list))
    }
}

impl JsonSchema for PathGlobs {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "PathGlobs".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "array", "items": { "type": "string" } })
    }
}
