//! A goal on a terminal: its account, with one line below it that says what is happening now.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use jiff::Timestamp;

use super::account::Account;
use super::terminal::{self, DIM, GOOD, paint};
use super::{keyboard, wording};
use crate::goal::{Progress, Record, format_duration};

const CTRL_O: u8 = 0x0f;
const CTRL_Z: u8 = 0x1a;
/// Below this many columns the live line drops its reminder of the key.
const WIDE: usize = 80;

pub struct Live {
    shared: Arc<Shared>,
    ticker: Option<JoinHandle<()>>,
}

struct Shared {
    account: Mutex<Account>,
    line: ProgressBar,
    is_over: AtomicBool,
}

impl Shared {
    fn account(&self) -> MutexGuard<'_, Account> {
        self.account.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn redraw(&self) {
        if !keyboard::is_in_foreground() {
            return;
        }
        let text = status_line(
            self.account().progress(),
            terminal::has_person() && terminal::width() >= Some(WIDE),
        );
        // The bar writes past the stream that drops colours.
        let is_plain =
            anstream::AutoStream::choice(&std::io::stderr()) == anstream::ColorChoice::Never;
        self.line.set_message(if is_plain {
            anstream::adapter::strip_str(&text).to_string()
        } else {
            text
        });
    }
}

impl Live {
    pub fn new(account: Account) -> Self {
        let style = ProgressStyle::with_template("{wide_msg}").expect("a fixed template");
        let line = terminal::add_bar(
            ProgressBar::new_spinner()
                .with_style(style)
                .with_finish(ProgressFinish::AndClear),
        );
        let shared = Arc::new(Shared {
            account: account.into(),
            line,
            is_over: AtomicBool::new(false),
        });
        let ticker = std::thread::spawn({
            let shared = Arc::clone(&shared);
            move || {
                while !shared.is_over.load(Ordering::SeqCst) {
                    shared.redraw();
                    for key in keyboard::keys() {
                        match key {
                            CTRL_O => shared.account().toggle_detail(),
                            CTRL_Z => {
                                shared.line.set_message("");
                                keyboard::suspend();
                            }
                            _ => {}
                        }
                    }
                }
                drop(keyboard::restore());
            }
        });
        Self {
            shared,
            ticker: Some(ticker),
        }
    }

    pub fn show(&self, record: &Record) {
        self.shared.account().show(record);
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.shared.is_over.store(true, Ordering::SeqCst);
        self.ticker.take().map(JoinHandle::join);
        self.shared.line.finish_and_clear();
    }
}

/// What is cut first comes last. So does outside text, which if right-to-left would reorder the figures after it.
fn status_line(goal: &Progress, reminds: bool) -> String {
    let head = paint(GOOD.bold(), "◎ goal active");
    if goal.id.is_empty() {
        return format!("{head} · measuring the baseline");
    } else if goal.ending.is_some() {
        return String::new();
    }
    let elapsed = format_duration(std::time::Duration::from_secs(
        goal.elapsed(Timestamp::now()).as_secs(),
    ));
    let mut parts = vec![head, elapsed, format!("turn {}", goal.turn)];
    parts.extend(
        (goal.run.usage.tokens > 0)
            .then(|| format!("{} tokens", indicatif::HumanCount(goal.run.usage.tokens))),
    );
    parts.extend(reminds.then(|| paint(DIM, "Ctrl+O for detail")));
    parts.push(wording::doing(goal));
    parts.join(" · ")
}
