//! Reads the terminal while a goal runs: single keys, and answers to questions.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use rustix::event::{PollFd, PollFlags};
use rustix::termios::{
    self, LocalModes, OptionalActions, QueueSelector, SpecialCodeIndex, Termios,
};

use super::terminal::{self, BOLD, paint};

pub const TICK: Duration = Duration::from_millis(100);
/// `_POSIX_VDISABLE`.
const NO_KEY: u8 = if cfg!(target_os = "linux") { 0 } else { 0xff };

/// The terminal's own settings, while it is set to give single keys. Whoever holds this may read.
static SAVED_MODE: Mutex<Option<Termios>> = Mutex::new(None);
static IS_ASKING: AtomicBool = AtomicBool::new(false);

/// A job in the background would be suspended for touching the terminal.
pub fn is_in_foreground() -> bool {
    termios::tcgetpgrp(std::io::stdin()).map_or(true, |group| group == rustix::process::getpgrp())
}

/// What is typed within a tick. `None` once the terminal has closed.
fn read_some() -> Option<Vec<u8>> {
    let (stdin, mut bytes) = (std::io::stdin(), [0; 256]);
    if !is_in_foreground() {
        std::thread::sleep(TICK);
    } else if rustix::event::poll(
        &mut [PollFd::new(&stdin, PollFlags::IN)],
        Some(&TICK.try_into().ok()?),
    ) == Ok(1)
    {
        return rustix::io::read(&stdin, &mut bytes)
            .ok()
            .filter(|count| *count > 0)
            .map(|count| bytes[..count].to_vec());
    }
    Some(Vec::new())
}

/// Takes one tick. It sets the mode each time, since a question or Ctrl-Z puts the old one back.
pub fn keys() -> Vec<u8> {
    let read = || {
        let mut saved = SAVED_MODE.lock().unwrap_or_else(PoisonError::into_inner);
        let mut mode = termios::tcgetattr(std::io::stdin())
            .ok()
            .filter(|_| !IS_ASKING.load(Ordering::SeqCst) && is_in_foreground())?;
        if mode.local_modes.contains(LocalModes::ICANON) {
            saved.get_or_insert_with(|| mode.clone());
            // Without IEXTEN, Ctrl+O is a key like any other. Ctrl-C still sends its signal.
            mode.local_modes
                .remove(LocalModes::ICANON | LocalModes::ECHO | LocalModes::IEXTEN);
            mode.special_codes[SpecialCodeIndex::VMIN] = 1;
            // Ctrl-Z too comes as a key, so that the terminal can be put back first.
            mode.special_codes[SpecialCodeIndex::VSUSP] = NO_KEY;
            termios::tcsetattr(std::io::stdin(), OptionalActions::Now, &mode).ok()?;
        }
        read_some()
    };
    let keys = if IS_ASKING.load(Ordering::SeqCst) {
        None
    } else {
        read()
    };
    keys.unwrap_or_else(|| {
        std::thread::sleep(TICK);
        Vec::new()
    })
}

/// Puts the terminal back as it was, and keeps it so for as long as the result is held.
pub fn restore() -> MutexGuard<'static, Option<Termios>> {
    let mut saved = SAVED_MODE.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(mode) = saved.take().filter(|_| is_in_foreground()) {
        let _ = termios::tcsetattr(std::io::stdin(), OptionalActions::Now, &mode);
    }
    saved
}

/// Does what the terminal would have done on Ctrl-Z.
pub fn suspend() {
    let _terminal = restore();
    terminal::tell("The worker goes on, with no limits, until `fg` or `goalpost pause`.");
    let _ = rustix::process::kill_current_process_group(rustix::process::Signal::TSTP);
    // The signal may go to another thread, and this one must not set the mode again before it lands.
    std::thread::sleep(TICK);
}

/// Ends a question when it has been answered, here or elsewhere.
struct Question(Arc<AtomicBool>);

impl Drop for Question {
    fn drop(&mut self) {
        if !self.0.swap(true, Ordering::SeqCst) {
            terminal::tell("");
        }
        IS_ASKING.store(false, Ordering::SeqCst);
        terminal::show_bars(true);
    }
}

/// Asks the person at the terminal, if there is one, about the request that has just been shown.
pub fn permit(request: String) -> LocalBoxFuture<'static, Option<bool>> {
    if !terminal::has_person() {
        return std::future::ready(None).boxed_local();
    }
    IS_ASKING.store(true, Ordering::SeqCst);
    terminal::show_bars(false);
    let is_over = Arc::new(AtomicBool::new(false));
    let question = Question(Arc::clone(&is_over));
    let answering = crate::process::blocking(move || {
        let (_terminal, mut line) = (restore(), Vec::new());
        // A key pressed while the worker was busy is no answer to this.
        let _ =
            is_in_foreground().then(|| termios::tcflush(std::io::stdin(), QueueSelector::IFlush));
        terminal::tell(&format!(
            "  {} {}",
            paint(terminal::UNSURE, "asks   "),
            crate::text::terminal::hanging(&request, 10)
        ));
        write!(anstream::stderr(), "{} [y/N] ", paint(BOLD, "  Allow it?")).ok()?;
        while !line.contains(&b'\n') && !is_over.load(Ordering::SeqCst) {
            line.extend(read_some()?);
        }
        is_over.store(true, Ordering::SeqCst);
        Some(terminal::is_yes(&String::from_utf8_lossy(&line)))
    });
    answering.inspect(move |_| drop(question)).boxed_local()
}
