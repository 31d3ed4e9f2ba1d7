//! How a use case reaches the person who started it, before it has a result to return.

use anyhow::Result;

pub trait Console: Sync {
    /// Whether somebody is there to answer [`Self::confirm`].
    fn has_person(&self) -> bool;

    /// The answer is no when nobody is there.
    fn confirm(&self, question: &str) -> Result<bool>;

    /// Returns the line that is typed, or `None` when nobody is there.
    fn ask(&self, _question: &str) -> Result<Option<String>> {
        Ok(None)
    }

    /// Lets the person change some TOML in their editor.
    fn edit(&self, text: &str) -> Result<String> {
        Ok(text.to_owned())
    }

    /// `text` must be safe to print as it is.
    fn tell(&self, text: &str);

    /// Says what is taking time.
    fn progress(&self, text: &str);

    /// Reports an error that does not stop the use case.
    fn warn(&self, error: &anyhow::Error);

    /// Rings the terminal's bell, when a goal has ended or needs an answer.
    fn ring_bell(&self);
}

/// The console of a hook, of the page, and of a goal that the page has started.
pub struct Unattended;

impl Console for Unattended {
    fn has_person(&self) -> bool {
        false
    }

    fn confirm(&self, _: &str) -> Result<bool> {
        Ok(false)
    }

    fn tell(&self, _: &str) {}

    fn progress(&self, _: &str) {}

    fn warn(&self, error: &anyhow::Error) {
        tracing::warn!("{error:#}");
    }

    fn ring_bell(&self) {}
}
