//! An error as the page shows it. The page has no flags, so its hint names none if it can help it.

use std::fmt;

use serde::Serialize;

use crate::app::Location;
use crate::hint::hint_of;
use crate::text::terminal::printable;

#[derive(Clone, Serialize)]
pub(super) struct Refusal {
    message: String,
    hint: Option<String>,
}

impl Refusal {
    pub fn new(location: &Location, error: &anyhow::Error) -> Self {
        let error = location.mask_error(error);
        Self {
            message: sentence(&printable(&format!("{error:#}"))),
            hint: hint_of(&error).map(|hint| hint_for_page(&printable(hint))),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, "\n{hint}"))
    }
}

fn sentence(text: &str) -> String {
    let mut characters = text.chars();
    let first = characters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(characters).collect()
}

/// A hint lists ways out. One that is a flag of the command that failed is of no use here.
fn hint_for_page(hint: &str) -> String {
    let is_flag = |way: &&str| way.contains("--") && !way.contains("`goalpost ");
    let ways: Vec<&str> = hint.split(", or ").filter(|way| !is_flag(way)).collect();
    match ways.join(", or ") {
        none if none.is_empty() => format!("From a terminal, which can pass flags: {hint}"),
        ways if ways.contains("`goalpost ") => format!("From a terminal: {ways}"),
        ways => sentence(&ways) + ".",
    }
}

#[test]
fn a_hint_names_a_flag_only_if_it_has_no_other_way_out() {
    for (hint, shown) in [
        ("mend it, or turn it off with `--waive a`", "Mend it."),
        (
            "approve it with `goalpost trust`, or pass --trust",
            "From a terminal: approve it with `goalpost trust`",
        ),
        (
            "pass --since REV",
            "From a terminal, which can pass flags: pass --since REV",
        ),
    ] {
        assert_eq!(hint_for_page(hint), shown);
    }
}
