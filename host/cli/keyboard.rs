//! Reads the terminal while a goal runs: single keys, and answers to requests for permission.

use std::io::{Write, stdin};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Signal, getpgrp, kill_current_process_group};
use rustix::termios::{
    self, LocalModes, OptionalActions, QueueSelector, SpecialCodeIndex, Termios,
};

use crate::app::Console;
use crate::process::blocking;
use crate::text::terminal::{indented, is_yes};
use crate::view::terminal::{self, BOLD, Terminal, UNSURE, paint};
use crate::view::tool_call;

/// The longest that one read waits for a key.
pub const TICK: Duration = Duration::from_millis(100);
/// The longest that it takes from Ctrl-Z until this process is suspended.
const SUSPEND_DELAY: Duration = Duration::from_secs(1);
/// `_POSIX_VDISABLE`, which turns a special key off.
const NO_KEY: u8 = if cfg!(target_os = "linux") { 0 } else { 0xff };

/// The terminal's own settings, while it is set to give single keys. Only the thread that holds
/// this lock may read stdin.
static SAVED_MODE: Mutex<Option<Termios>> = Mutex::new(None);
static IS_ASKING: AtomicBool = AtomicBool::new(false);

fn saved_mode() -> MutexGuard<'static, Option<Termios>> {
    SAVED_MODE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A job in the background would be suspended if it touched the terminal.
pub fn is_in_foreground() -> bool {
    termios::tcgetpgrp(stdin()).map_or(true, |group| group == getpgrp())
}

/// What is typed within one tick. `None` once the terminal has closed.
fn read_for_a_tick() -> Option<Vec<u8>> {
    if !is_in_foreground() {
        std::thread::sleep(TICK);
        return Some(Vec::new());
    }
    let stdin = stdin();
    let timeout = TICK.try_into().ok()?;
    let mut polled = [PollFd::new(&stdin, PollFlags::IN)];
    let is_ready = poll(&mut polled, Some(&timeout)) == Ok(1);
    // macOS cannot poll `/dev/tty`, and says so at once. A read would then block.
    if polled[0].revents().contains(PollFlags::NVAL) {
        return None;
    }
    if !is_ready {
        return Some(Vec::new());
    }
    let mut bytes = [0; 256];
    let count = rustix::io::read(&stdin, &mut bytes).ok()?;
    (count > 0).then(|| bytes[..count].to_vec())
}

/// Waits for up to one tick.
pub fn read_keys() -> Vec<u8> {
    try_read_keys().unwrap_or_else(|| {
        std::thread::sleep(TICK);
        Vec::new()
    })
}

fn try_read_keys() -> Option<Vec<u8>> {
    // A question holds the lock until it is answered, and may begin while this waits for the lock.
    if IS_ASKING.load(Ordering::SeqCst) {
        return None;
    }
    let mut saved = saved_mode();
    if IS_ASKING.load(Ordering::SeqCst) || !is_in_foreground() {
        return None;
    }
    // The mode is looked at each time, since a question or Ctrl-Z puts the old one back.
    let mut mode = termios::tcgetattr(stdin()).ok()?;
    if mode.local_modes.contains(LocalModes::ICANON) {
        saved.get_or_insert_with(|| mode.clone());
        // Without IEXTEN, Ctrl+O is a key like any other. Ctrl-C still sends its signal.
        mode.local_modes
            .remove(LocalModes::ICANON | LocalModes::ECHO | LocalModes::IEXTEN);
        mode.special_codes[SpecialCodeIndex::VMIN] = 1;
        // Ctrl-Z comes as a key too, so that the terminal's mode can be restored before suspending.
        mode.special_codes[SpecialCodeIndex::VSUSP] = NO_KEY;
        termios::tcsetattr(stdin(), OptionalActions::Now, &mode).ok()?;
    }
    read_for_a_tick()
}

/// Puts the terminal's own mode back. It stays so for as long as the result is held.
pub fn restore_mode() -> MutexGuard<'static, Option<Termios>> {
    let mut saved = saved_mode();
    if let Some(mode) = saved.take()
        && is_in_foreground()
    {
        let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &mode);
    }
    saved
}

/// Does what the terminal would have done on Ctrl-Z.
pub fn suspend() {
    let _mode = restore_mode();
    terminal::tell("The worker is suspended too, until `fg` or `goalpost pause`.");
    let _ = kill_current_process_group(Signal::TSTP);
    // Another thread suspends the worker first, and this one must not set the mode again meanwhile.
    std::thread::sleep(SUSPEND_DELAY);
}

/// Closes a question when it is dropped, which also happens when the page has answered it.
struct OpenQuestion {
    is_over: Arc<AtomicBool>,
}

impl Drop for OpenQuestion {
    fn drop(&mut self) {
        let was_answered_here = self.is_over.swap(true, Ordering::SeqCst);
        if !was_answered_here {
            // This ends the question's line, as the user's Enter would have.
            terminal::tell("");
        }
        IS_ASKING.store(false, Ordering::SeqCst);
        terminal::show_bars(true);
    }
}

/// Asks the person at the terminal whether to allow `request`. `None` if nobody is there.
pub fn ask_permission(request: String) -> LocalBoxFuture<'static, Option<bool>> {
    if !Terminal.has_person() {
        return std::future::ready(None).boxed_local();
    }
    IS_ASKING.store(true, Ordering::SeqCst);
    terminal::show_bars(false);
    let is_over = Arc::new(AtomicBool::new(false));
    let question = OpenQuestion {
        is_over: Arc::clone(&is_over),
    };
    blocking(move || read_answer(&request, &is_over))
        .inspect(move |_| drop(question))
        .boxed_local()
}

fn read_answer(request: &str, is_over: &AtomicBool) -> Option<bool> {
    let _mode = restore_mode();
    if is_in_foreground() {
        // A key that was pressed while the worker was busy is no answer to this question.
        let _ = termios::tcflush(stdin(), QueueSelector::IFlush);
    }
    let label = paint(UNSURE, "asks   ");
    let request = tool_call::Request::new(request).text();
    terminal::tell(&format!("  {label} {}", indented(&request, 10)));
    write!(anstream::stderr(), "{} [y/N] ", paint(BOLD, "  Allow it?")).ok()?;

    let mut line = Vec::new();
    while !line.contains(&b'\n') && !is_over.load(Ordering::SeqCst) {
        line.extend(read_for_a_tick()?);
    }
    is_over.store(true, Ordering::SeqCst);
    Some(is_yes(&String::from_utf8_lossy(&line)))
}
