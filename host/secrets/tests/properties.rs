//! Tests what must hold for any text.

use std::fmt::Write as _;

use proptest::prelude::*;

use super::{Workspace, random};
use crate::text::terminal::printable;

#[test]
fn a_flood_of_keywords_takes_linear_time() {
    let workspace = Workspace::new(&[("A_TOKEN", "a1b2a1b2a1b2a1b2")]);
    let floods = [
        "password=",
        "key",
        "://a:",
        "sk-",
        "-----END PRIVATE KEY-----",
        "[masked:",
        "a1b2",
        "token: '",
        "A",
    ];
    for flood in floods {
        let time = |bytes: usize| {
            let text = flood.repeat(bytes / flood.len());
            let started = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime);
            workspace.secrets.mask(&text);
            let spent = rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime) - started;
            std::time::Duration::try_from(spent).unwrap()
        };
        // Quadratic time would make it 64 times as long.
        assert!(time(40_000) < time(5000) * 24, "{flood}");
    }
}

const HIDDEN: [&str; 10] = [
    "\u{1b}[01;31m",
    "\u{1b}[K",
    "\u{1b}]8;;x\u{7}",
    "\u{1b}(B",
    "\0",
    "\u{7f}",
    "\u{9b}",
    "\u{200b}",
    "\u{202e}",
    "\u{e0041}",
];

/// Generates text from pieces that the rules react to, in any order.
fn fragments() -> impl Strategy<Value = String> {
    let pieces = "password|token|API_KEY|--secret|Authorization|Bearer |=|: | |\n|\r|\"|'|\\|\\n|<|>|://|@|:|;|ghp_|\
                  [masked:|]|[masked:token]|hunter2|Xy7q9z2bcd41|sunflower|-----BEGIN PRIVATE KEY-----|\
                  -----END PRIVATE KEY-----|\u{1b}|\u{1b}[|\u{1b}]|é|ש";
    let mut pieces: Vec<String> = pieces.split('|').chain(HIDDEN).map(str::to_owned).collect();
    pieces.push(random("line", 64));
    let piece =
        prop_oneof![9 => prop::sample::select(pieces), 1 => any::<char>().prop_map(String::from)];
    prop::collection::vec(piece, 0..30).prop_map(|pieces| pieces.concat())
}

proptest! {
    #[test]
    fn masking_twice_changes_nothing_and_keeps_the_lines(text in fragments()) {
        let workspace = Workspace::new(&[("DB_PASSWORD", "sunflower"), ("A_TOKEN", "Xy7q9z2bcd41")]);
        for path in ["", "a.yml", "a.py"] {
            let masked = workspace.secrets.mask_file(path, &text);
            prop_assert_eq!(&workspace.secrets.mask_file(path, &masked), &masked);
            prop_assert_eq!(masked.matches('\n').count(), text.matches('\n').count());
        }
    }

    #[test]
    fn a_known_value_never_survives_escapes(
        seed in any::<u32>(),
        escapes in prop::collection::vec(prop::option::of(prop::sample::select(&HIDDEN[..])), 20),
        before in fragments(),
        after in fragments(),
    ) {
        let value = random(&seed.to_string(), 20);
        let workspace = Workspace::new(&[("A_TOKEN", &value)]);
        let mut split = String::new();
        for (c, escape) in value.chars().zip(escapes) {
            write!(split, "{c}{}", escape.unwrap_or_default()).unwrap();
        }
        for text in [format!("{before}{split}{after}"), format!("{before}{value}{after}")] {
            let masked = workspace.secrets.mask(&text);
            prop_assert!(!masked.contains(&value), "{masked:?}");
            prop_assert!(!printable(&masked).replace('\u{200b}', "").contains(&value), "{masked:?}");
        }
    }
}
