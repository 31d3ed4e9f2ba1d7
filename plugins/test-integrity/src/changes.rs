//! Reads and parses the changed files that the rules understand.

use goalpost_sdk::{Change, Inputs, Revision};

use crate::{
    languages, runner,
    source::{Source, doctests},
};

/// Returns whether `path` is source code in a supported language, or the config of a test runner.
pub fn is_supported(path: &str) -> bool {
    languages::of(path).is_some() || runner::is_config(path)
}

/// The text of a file at both revisions. It is `None` where the file does not exist.
pub struct ChangedFile {
    pub path: String,
    pub before: Option<String>,
    pub now: Option<String>,
}

impl ChangedFile {
    pub fn read_supported(inputs: &dyn Inputs, changes: &[Change]) -> Vec<Self> {
        changes
            .iter()
            .filter(|change| is_supported(&change.path))
            .map(|change| Self {
                path: change.path.clone(),
                before: inputs.text(Revision::Baseline, &change.path),
                now: inputs.text(Revision::Current, &change.path),
            })
            .collect()
    }

    fn text(&self, revision: Revision) -> Option<&str> {
        match revision {
            Revision::Baseline => self.before.as_deref(),
            Revision::Current => self.now.as_deref(),
        }
    }
}

/// The changed source files at one revision.
pub struct ParsedFiles<'a> {
    pub sources: Vec<Source<'a>>,
    /// For each Rust file, a generated file with the same path that holds its doctests.
    doctests: Vec<Source<'a>>,
}

impl<'a> ParsedFiles<'a> {
    pub fn new(files: &'a [ChangedFile], revision: Revision) -> Self {
        let sources: Vec<_> = files
            .iter()
            .filter_map(|file| {
                let mut source = Source::parse(&file.path, file.text(revision)?)?;
                source.is_unchanged = file.before == file.now;
                Some(source)
            })
            .collect();
        let doctests = sources
            .iter()
            .filter(|source| source.is_rust())
            .filter_map(|source| Source::parse(source.path, doctests::extract(source)))
            .collect();
        Self { sources, doctests }
    }

    pub fn with_doctests(&self) -> impl Iterator<Item = &Source<'a>> {
        self.sources.iter().chain(&self.doctests)
    }
}
