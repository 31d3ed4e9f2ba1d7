//! How a use case reaches the person who started it, before it has a result to return.

use anyhow::Result;

/// The defaults are for when nobody is there.
pub trait Console: Sync {
    /// Whether somebody is there to answer [`Self::confirm`].
    fn has_person(&self) -> bool {
        false
    }

    fn confirm(&self, _question: &str) -> Result<bool> {
        Ok(false)
    }

    /// Returns the line that is typed.
    fn ask(&self, _question: &str) -> Result<Option<String>> {
        Ok(None)
    }

    /// Lets the person change some TOML in their editor.
    fn edit(&self, text: &str) -> Result<String> {
        Ok(text.to_owned())
    }

    /// The text must be safe to print as it is.
    fn tell(&self, _text: &str) {}

    /// Says what is taking time.
    fn progress(&self, _text: &str) {}

    /// Reports an error that does not stop the use case.
    fn warn(&self, error: &anyhow::Error) {
        tracing::warn!("{error:#}");
    }

    /// Rings the terminal's bell, when a goal has ended or needs an answer.
    fn ring_bell(&self) {}
}

/// The console of the page, and of a goal that runs in the background.
pub struct Unattended;

impl Console for Unattended {}
