//! A goal on a terminal: its events, with a status line below them that says what is happening now.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use anstream::{AutoStream, ColorChoice};
use indicatif::{HumanCount, ProgressBar, ProgressFinish, ProgressStyle};
use jiff::Timestamp;

use super::event_printer::EventPrinter;
use super::keyboard;
use crate::app::Console;
use crate::goal::{GoalState, Record, format_duration};
use crate::view::terminal::{self, DIM, GOOD, Terminal, paint};
use crate::view::wording;

const CTRL_O: u8 = 0x0f;
const CTRL_Z: u8 = 0x1a;
/// On a narrower terminal, the status line leaves out its reminder of Ctrl+O.
const MIN_WIDTH_FOR_REMINDER: usize = 80;

pub struct Live {
    shared: Arc<Shared>,
    /// This thread redraws the status line and reads keys.
    ticker: Option<JoinHandle<()>>,
}

struct Shared {
    printer: Mutex<EventPrinter>,
    status_line: ProgressBar,
    is_over: AtomicBool,
}

impl Shared {
    fn printer(&self) -> MutexGuard<'_, EventPrinter> {
        self.printer.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn tick_until_over(&self) {
        while !self.is_over.load(Ordering::SeqCst) {
            self.redraw();
            // Until the goal is set, what is typed may be an answer about its draft.
            if self.printer().goal().progress.id.is_empty() {
                std::thread::sleep(keyboard::TICK);
                continue;
            }
            for key in keyboard::read_keys() {
                match key {
                    CTRL_O => self.printer().toggle_detail(),
                    CTRL_Z => {
                        self.status_line.set_message("");
                        keyboard::suspend();
                    }
                    _ => {}
                }
            }
        }
        drop(keyboard::restore_mode());
    }

    fn redraw(&self) {
        if !keyboard::is_in_foreground() {
            return;
        }
        let has_reminder =
            Terminal.has_person() && terminal::width() >= Some(MIN_WIDTH_FOR_REMINDER);
        let mut text = status_line(self.printer().goal(), has_reminder);
        // The bar does not write through anstream, which would drop the colours by itself.
        if AutoStream::choice(&std::io::stderr()) == ColorChoice::Never {
            text = terminal::without_styles(&text);
        }
        self.status_line.set_message(text);
    }
}

impl Live {
    pub fn new(printer: EventPrinter) -> Self {
        let style = ProgressStyle::with_template("{wide_msg}").expect("a fixed template");
        let bar = ProgressBar::new_spinner()
            .with_style(style)
            .with_finish(ProgressFinish::AndClear);
        let shared = Arc::new(Shared {
            printer: printer.into(),
            status_line: terminal::add_bar(bar),
            is_over: AtomicBool::new(false),
        });
        let for_ticker = Arc::clone(&shared);
        let ticker = std::thread::spawn(move || for_ticker.tick_until_over());
        Self {
            shared,
            ticker: Some(ticker),
        }
    }

    pub fn show(&self, record: &Record) {
        self.shared.printer().show(record);
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.shared.is_over.store(true, Ordering::SeqCst);
        if let Some(ticker) = self.ticker.take() {
            let _ = ticker.join();
        }
        self.shared.status_line.finish_and_clear();
    }
}

/// The activity comes last for two reasons. The end of the line is what a narrow terminal cuts,
/// and right-to-left text in it would reorder any figures that followed.
fn status_line(goal: &GoalState, has_reminder: bool) -> String {
    let progress = &goal.progress;
    let head = paint(GOOD.bold(), "◎ goal active");
    if progress.id.is_empty() {
        return format!("{head} · measuring the baseline");
    }
    if progress.ending.is_some() {
        return String::new();
    }
    let seconds = progress.elapsed(Timestamp::now()).as_secs();
    let mut parts = vec![
        head,
        format_duration(Duration::from_secs(seconds)),
        format!("turn {}", progress.lifetime_turns()),
    ];
    if progress.run.usage.tokens > 0 {
        parts.push(format!("{} tokens", HumanCount(progress.run.usage.tokens)));
    }
    if has_reminder {
        parts.push(paint(DIM, "Ctrl+O for detail"));
    }
    parts.push(wording::current_activity(goal));
    parts.join(" · ")
}
