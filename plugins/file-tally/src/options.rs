//! The plugin's options, which say what to count and set the limits.

use std::cell::OnceCell;

use goalpost_sdk::{PathGlobs, Pattern, Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::prefilter::Prefilter;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub enum Unit {
    Files,
    Lines,
    Words,
    Matches,
}

impl Unit {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Files => "file",
            Self::Lines => "line",
            Self::Words => "word",
            Self::Matches => "match",
        }
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Options {
    /// What to count. The default is matches when there is a pattern, and files otherwise.
    count: Option<Unit>,
    /// A regex. Only files, lines or words that match it count.
    pub(crate) pattern: Option<Pattern>,
    /// A regex. What it matches inside of, or all around, does not count.
    pub(crate) except: Option<Pattern>,
    /// A regex. Only its matches are looked at, or their first group if it has one.
    pub(crate) within: Option<Pattern>,
    /// The least that the total may be.
    pub(crate) min: Option<usize>,
    /// The most that the total may be.
    pub(crate) max: Option<usize>,
    /// The least that each file may have.
    pub(crate) each_min: Option<usize>,
    /// The most that each file may have.
    pub(crate) each_max: Option<usize>,
    /// Whether the total must stay at or below the baseline's.
    pub(crate) no_increase: bool,
    /// Globs of the files that may be removed despite each-min.
    pub(crate) allow_removed: PathGlobs,
    #[serde(skip)]
    prefilter: OnceCell<Option<Prefilter>>,
}

impl Options {
    pub(crate) fn unit(&self) -> Unit {
        self.count.unwrap_or(match self.pattern {
            Some(_) => Unit::Matches,
            None => Unit::Files,
        })
    }

    pub(crate) fn prefilter(&self) -> Option<&Prefilter> {
        self.prefilter
            .get_or_init(|| Prefilter::new(self.pattern.as_ref()?))
            .as_ref()
    }

    /// Returns false if only files are counted, whatever is in them, so that none has to be read.
    pub(crate) fn reads_content(&self) -> bool {
        self.unit() != Unit::Files
            || self.pattern.is_some()
            || self.within.is_some()
            || self.except.is_some()
    }

    pub(crate) fn validate(&self) -> Result<()> {
        ensure!(
            self.unit() != Unit::Matches || self.pattern.is_some(),
            "`count` is \"matches\", which needs a `pattern`"
        );
        for (key, limit) in [("each-min", self.each_min), ("each-max", self.each_max)] {
            ensure!(
                limit.is_none() || self.count.is_some() || self.pattern.is_some(),
                "`{key}` needs something to count in each file: set `count` or `pattern`"
            );
        }
        for (prefix, min, max) in [
            ("", self.min, self.max),
            ("each-", self.each_min, self.each_max),
        ] {
            if min.zip(max).is_some_and(|(min, max)| min > max) {
                bail!("`{prefix}min` is above `{prefix}max`");
            }
        }
        Ok(())
    }
}
