//! Option types that match text and paths.

use std::{borrow::Cow, ops::Deref};

use regex::{Regex, RegexBuilder};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

/// A regex, compiled when the options are read. As in grep, `^` and `$` match at every line.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(source: String) -> Result<Self, Self::Error> {
        RegexBuilder::new(&source).multi_line(true).build().map(Self)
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

/// Globs of workspace paths. A folder stands for all that is in it.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct PathGlobs(Vec<String>);

impl PathGlobs {
    pub fn matches(&self, path: &str) -> bool {
        self.0.iter().any(|glob| {
            let glob = glob.trim_start_matches("./").trim_end_matches('/');
            fast_glob::glob_match(glob, path) || fast_glob::glob_match(format!("{glob}/**"), path)
        })
    }
}
