//! A config file's text, kept so that any mistake can be shown in place.

use std::ops::Range;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anyhow::Result;
use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

use crate::hint::{hinted, suggest};
use crate::store::if_present;
use crate::text::encoding::decode;

const MAX_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug)]
pub struct Source {
    pub path: PathBuf,
    text: String,
}

/// A mistake in a value, found by code that does not know the file it came from.
#[derive(Debug)]
pub struct Mistake {
    /// The keys that lead to it, from the table that was being read.
    pub keys: Vec<String>,
    pub error: anyhow::Error,
}

impl Mistake {
    pub fn at(keys: &[&str], error: anyhow::Error) -> Self {
        Self {
            keys: keys.iter().map(|key| (*key).to_owned()).collect(),
            error,
        }
    }
}

impl Source {
    /// A config that is on no disk. `name` stands for its path.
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

    pub fn read(path: &Path) -> Result<Option<Self>> {
        // Reading a FIFO would never end.
        let is_readable = |metadata: std::fs::Metadata| {
            !metadata.file_type().is_fifo()
                && metadata.len() <= MAX_BYTES
                && !metadata.file_type().is_char_device()
        };
        anyhow::ensure!(
            path == Path::new("/dev/null") || path.metadata().map_or(true, is_readable),
            "{} is not a plain file of at most 16 MiB",
            path.display()
        );
        Ok(if_present(fs_err::read(path))?.map(|bytes| Self::of_bytes(path, &bytes)))
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// `advice` may know better than the general hint what an unknown key was meant for.
    pub fn parse<T: DeserializeOwned>(&self, advice: impl Fn(&str) -> Option<String>) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            let message = error.message().trim();
            let mut quoted = message.split('`').skip(1).step_by(2);
            let (message, hint) = match quoted.next() {
                Some(key) if message.starts_with("unknown field") => {
                    (format!("unknown key `{key}`"), advice(key).unwrap_or_else(|| suggest(key, quoted)))
                }
                Some(value) if message.starts_with("unknown variant") => {
                    (format!("unknown value `{value}`"), suggest(value, quoted))
                }
                Some(key) if message.starts_with("missing field") => {
                    (format!("`{key}` is missing"), format!("add `{key} = \"...\"` to this table"))
                }
                _ if error.span().is_some_and(|span| self.line_at(span.start).contains('\u{a0}')) => (
                    message.to_owned(),
                    "this line has a no-break space, as text copied from a page often does; retype its spaces"
                        .to_owned(),
                ),
                _ if message.contains("escape") => {
                    (message.to_owned(), "put text with backslashes in single quotes: '\\d+'".to_owned())
                }
                _ if message.contains("duplicate") => {
                    (message.to_owned(), "each name may be used once; rename or remove one".to_owned())
                }
                _ => (
                    message.to_owned(),
                    "values are TOML: \"text\" in straight quotes, [lists], numbers, true or false".to_owned(),
                ),
            };
            hinted(self.show(&message, error.span()), hint)
        })
    }

    /// Shows `mistake` at its line.
    pub fn locate(&self, mistake: &Mistake) -> anyhow::Error {
        let mut span = None;
        let document = DeTable::parse(&self.text).ok();
        let mut within = document.as_ref().map(toml::Spanned::get_ref);
        for key in &mistake.keys {
            let Some((name, value)) =
                within.and_then(|table| table.iter().find(|(name, _)| name.get_ref() == key))
            else {
                break;
            };
            span = Some(name.span());
            within = if let DeValue::Table(inner) = value.get_ref() {
                Some(inner)
            } else {
                None
            };
        }
        let hint = crate::hint::hint_of(&mistake.error)
            .unwrap_or("correct it, and try it with `goalpost check`");
        hinted(self.show(&format!("{:#}", mistake.error), span), hint)
    }

    fn line_at(&self, offset: usize) -> &str {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        self.text[before.rfind('\n').map_or(0, |end| end + 1)..]
            .lines()
            .next()
            .unwrap_or_default()
    }

    fn show(&self, message: &str, span: Option<Range<usize>>) -> String {
        let path = self.path.display().to_string();
        let Some(span) = span else {
            return format!("{path}: {message}");
        };
        let snippet = Snippet::source(&self.text)
            .path(&path)
            .annotation(AnnotationKind::Primary.span(span));
        Renderer::plain().render(&[Level::ERROR
            .no_name()
            .secondary_title(message)
            .element(snippet)])
    }
}
