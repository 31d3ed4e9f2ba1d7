//! Keeps the text of a config file, so that an error can show the line that caused it.

use std::ops::Range;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anyhow::Result;
use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

use super::toml_errors::{Explanation, explain};
use crate::hint::{hinted, specific_hint_of, with_fallback_hint};
use crate::store::if_present;
use crate::text::encoding::decode;

const MAX_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug)]
pub struct Source {
    pub path: PathBuf,
    text: String,
}

/// An invalid value, reported by code that does not know which file it came from.
/// [`Source::locate`] adds the file and the line.
#[derive(Debug)]
pub struct InvalidValue {
    /// The path of keys to the value, starting from the table that was being read.
    pub keys: Vec<String>,
    pub error: anyhow::Error,
}

impl InvalidValue {
    pub fn at(keys: &[&str], error: anyhow::Error) -> Self {
        Self {
            keys: keys.iter().map(|key| (*key).to_owned()).collect(),
            error,
        }
    }
}

impl Source {
    /// Wraps a config that exists only in memory. Errors show `name` in place of a path.
    pub fn of_text(name: &str, text: String) -> Self {
        Self {
            path: name.into(),
            text,
        }
    }

    pub fn of_bytes(path: impl Into<PathBuf>, bytes: &[u8]) -> Self {
        // A command that spans lines must reach the shell without carriage returns.
        Self {
            path: path.into(),
            text: decode(bytes).replace("\r\n", "\n"),
        }
    }

    /// Returns `None` if there is no such file.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        // If there is no metadata, reading the file will report why.
        if let Ok(metadata) = path.metadata()
            && path != Path::new("/dev/null")
        {
            // Reading a FIFO or a device might never end.
            let is_stream = metadata.file_type().is_fifo() || metadata.file_type().is_char_device();
            anyhow::ensure!(
                !is_stream && metadata.len() <= MAX_BYTES,
                "{} is not a plain file of at most 16 MiB",
                path.display()
            );
        }
        let bytes = if_present(fs_err::read(path))?;
        Ok(bytes.map(|bytes| Self::of_bytes(path, &bytes)))
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Parses the text as TOML. For an unknown key, `hint_for_key` may supply a better hint than
    /// the nearest valid key.
    pub fn parse<T: DeserializeOwned>(
        &self,
        hint_for_key: impl Fn(&str) -> Option<String>,
    ) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            let Explanation { message, hint } = explain(&error, &self.text, hint_for_key);
            hinted(self.annotate(&message, error.span()), hint)
        })
    }

    /// Turns `invalid` into an error that shows the line of its key.
    pub fn locate(&self, invalid: &InvalidValue) -> anyhow::Error {
        let message = format!("{:#}", invalid.error);
        let annotated = self.annotate(&message, self.span_of(&invalid.keys));
        match specific_hint_of(&invalid.error) {
            Some(hint) => hinted(annotated, hint),
            None => with_fallback_hint(annotated, "correct it, and try it with `goalpost check`"),
        }
    }

    /// Follows `keys` through nested tables, and returns the span of the last one that is there.
    fn span_of(&self, keys: &[String]) -> Option<Range<usize>> {
        let document = DeTable::parse(&self.text).ok()?;
        let mut table = document.get_ref();
        let mut span = None;
        for key in keys {
            let Some((name, value)) = table.iter().find(|(name, _)| name.get_ref() == key) else {
                break;
            };
            span = Some(name.span());
            let DeValue::Table(inner) = value.get_ref() else {
                break;
            };
            table = inner;
        }
        span
    }

    /// Formats `message` as a compiler does, with the source line and a marker under `span`.
    fn annotate(&self, message: &str, span: Option<Range<usize>>) -> String {
        let path = self.path.display().to_string();
        let Some(span) = span else {
            return format!("{path}: {message}");
        };
        let snippet = Snippet::source(&self.text)
            .path(&path)
            .annotation(AnnotationKind::Primary.span(span));
        let report = Level::ERROR
            .no_name()
            .secondary_title(message)
            .element(snippet);
        Renderer::plain().render(&[report])
    }
}
