//! Requires every item of Markdown task lists to be ticked, and none deleted.

mod items;
mod malformed;
mod pairing;
mod report;

use goalpost_sdk::{Check, Inputs, NoOptions, Report, Result, Revision, Scan, export, text};

use crate::{
    items::{Item, State},
    pairing::Entry,
    report::Progress,
};

pub struct Checklist;

impl Check for Checklist {
    type Options = NoOptions;
    // The boxes in issue and pull request templates are never meant to be ticked.
    const FILES: &[&str] = &["**/*.md", "!.github/**", "!.gitlab/**"];

    fn check(_: &NoOptions, inputs: &dyn Inputs) -> Result<Report> {
        let baseline_facts = Self::facts(inputs, Revision::Baseline)?;
        let current_facts = Self::facts(inputs, Revision::Current)?;
        let is_counted = |entry: &Entry| entry.item.state != State::Uncertain;
        let mut before = Entry::all(&baseline_facts);
        before.retain(is_counted);
        let (now, uncertain): (Vec<_>, Vec<_>) =
            Entry::all(&current_facts).into_iter().partition(is_counted);
        let (done, open) = now.iter().partition(|entry| entry.item.is_done());
        let missing = pairing::missing(&before, &now);
        let (removed_done, removed_open) =
            missing.into_iter().partition(|entry| entry.item.is_done());
        let progress = Progress {
            done,
            open,
            removed_open,
            removed_done,
            uncertain: &uncertain,
        };
        Ok(progress.report())
    }
}

impl Scan for Checklist {
    type Fact = Vec<Item>;

    fn scan(_: &NoOptions, _path: &str, content: &[u8]) -> Result<Option<Vec<Item>>> {
        let items = items::parse(&text::plain(&text::decode(content)));
        Ok((!items.is_empty()).then_some(items))
    }
}

export!(Checklist, scan);
