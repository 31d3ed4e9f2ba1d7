//! Requires every item of Markdown task lists to be ticked, and none deleted.

mod items;
mod near_miss;
mod pairing;

use goalpost_sdk::{
    Check, Finding, Inputs, NoOptions, Report, Result, Revision, Scan, Status, export,
    text::{self, counted, excerpt},
};

use crate::{
    items::{Item, State},
    pairing::Entry,
};

const SHOWN_CHARS: usize = 300;

pub struct Checklist;

impl Check for Checklist {
    type Options = NoOptions;
    // The boxes in issue and pull request templates are never meant to be ticked.
    const FILES: &[&str] = &["**/*.md", "!.github/**", "!.gitlab/**"];

    fn check(_: &NoOptions, inputs: &dyn Inputs) -> Result<Report> {
        let before = Self::facts(inputs, Revision::Baseline)?;
        let now = Self::facts(inputs, Revision::Current)?;
        let is_counted = |entry: &Entry| entry.item.state != State::Doubtful;
        let before: Vec<_> = Entry::all(&before).into_iter().filter(is_counted).collect();
        let (now, doubtful): (Vec<_>, Vec<_>) = Entry::all(&now).into_iter().partition(is_counted);
        let (done, open): (Vec<_>, Vec<_>) = now.iter().partition(|entry| entry.item.is_done());
        let (pruned, removed): (Vec<_>, Vec<_>) = pairing::missing(&before, &now)
            .into_iter()
            .partition(|entry| entry.item.is_done());
        let near_misses = open
            .iter()
            .filter(|entry| entry.item.state == State::NearMiss)
            .count();

        let mut summary = vec![match now.len() {
            0 => "no task list items".to_owned(),
            all => format!("{} of {} done", done.len(), counted(all, "item")),
        }];
        if !removed.is_empty() {
            summary.push(format!(
                "{} removed since the baseline",
                counted(removed.len(), "open item")
            ));
        }

        if near_misses > 0 {
            summary.push(format!("{} malformed", counted(near_misses, "item")));
        }
        if !doubtful.is_empty() {
            summary.push(format!(
                "{} with a box not counted",
                counted(doubtful.len(), "other line")
            ));
        }

        let about = |what: &str, entry: &Entry| {
            Finding::new(format!(
                "{what}: {}",
                excerpt(&entry.item.text, SHOWN_CHARS)
            ))
            .at(entry.path)
        };
        let gone =
            "an open item is gone; put it back in the same words, and tick it when it is done";
        let no_items =
            "no granted file has an item such as `- [ ] task` outside code blocks and comments";
        let unread = "this has a box but is no task list item, so it is not counted";
        let still_open = |entry: &&Entry| {
            let malformed = "malformed, so it counts as open; write `- [ ] task`, or `- [x] task` when it is done, with \
                             plain spaces and no extra indent";
            let what = if entry.item.state == State::NearMiss {
                malformed
            } else {
                "open"
            };
            about(what, entry).line(entry.item.line)
        };
        let findings = (removed.iter().map(|entry| about(gone, entry)))
            .chain(open.iter().map(still_open))
            .chain(now.is_empty().then(|| Finding::new(no_items)))
            .chain(
                doubtful
                    .iter()
                    .map(|entry| about(unread, entry).line(entry.item.line)),
            )
            .chain(
                pruned
                    .iter()
                    .map(|entry| about("an item that was done at the baseline is gone", entry)),
            );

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
        let items = items::parse(&text::plain(&text::decode(content)));
        Ok((!items.is_empty()).then_some(items))
    }
}

export!(Checklist, scan);
