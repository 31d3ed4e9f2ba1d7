//! Requires every item of Markdown task lists to be ticked, and none deleted.

mod items;
mod pairing;

use goalpost_sdk::{
    Check, Finding, Inputs, NoOptions, Report, Result, Revision, Scan, Status, export,
    text::{self, counted, excerpt},
};

use crate::{items::Item, pairing::Entry};

const SHOWN_CHARS: usize = 300;

pub struct Checklist;

impl Check for Checklist {
    type Options = NoOptions;
    // The boxes in issue and pull request templates are never meant to be ticked.
    const FILES: &[&str] = &["**/*.md", "!.github/**", "!.gitlab/**"];

    fn check(_: &NoOptions, inputs: &dyn Inputs) -> Result<Report> {
        let (before, now) = (Self::facts(inputs, Revision::Baseline)?, Self::facts(inputs, Revision::Current)?);
        let (before, now) = (Entry::all(&before), Entry::all(&now));
        let (done, open): (Vec<_>, Vec<_>) = now.iter().partition(|entry| entry.item.done);
        let (pruned, removed): (Vec<_>, Vec<_>) =
            pairing::missing(&before, &now).into_iter().partition(|entry| entry.item.done);

        let mut summary = vec![match now.len() {
            0 => "no task list items".to_owned(),
            all => format!("{} of {} done", done.len(), counted(all, "item")),
        }];
        if !removed.is_empty() {
            summary.push(format!("{} removed since the baseline", counted(removed.len(), "open item")));
        }

        let about = |what: &str, entry: &Entry| {
            Finding::new(format!("{what}: {}", excerpt(&entry.item.text, SHOWN_CHARS))).at(entry.path)
        };
        let gone = "an open item is gone; put it back in the same words, and tick it when it is done";
        let no_items = "no granted file has an item such as `- [ ] task` outside code blocks and comments";
        let findings = (removed.iter().map(|entry| about(gone, entry)))
            .chain(open.iter().map(|entry| about("open", entry).line(entry.item.line)))
            .chain(now.is_empty().then(|| Finding::new(no_items)))
            .chain(pruned.iter().map(|entry| about("an item that was done at the baseline is gone", entry)));

        let status = Status::pass_if(!now.is_empty() && open.is_empty() && removed.is_empty());
        Ok(Report::new(status, summary.join("; "))
            .count("open", open.len())
            .count("done", done.len())
            .count("removed", removed.len())
            .findings(findings))
    }
}

impl Scan for Checklist {
    type Fact = Vec<Item>;

    fn scan(_: &NoOptions, _path: &str, content: &[u8]) -> Result<Option<Vec<Item>>> {
        let items = items::parse(&text::decode(content));
        Ok((!items.is_empty()).then_some(items))
    }
}

export!(Checklist, scan);
