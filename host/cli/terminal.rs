//! Printing and asking. A closed stdout is no reason to fail: the journal has everything.

use std::io::{IsTerminal, Write};
use std::sync::OnceLock;

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget};
use serde::Serialize;

use super::actions::{self, defuse};
use crate::hint::hint_of;
use crate::text::terminal::printable;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const UNSURE: Style = AnsiColor::Yellow.on_default();

/// The lines at the bottom of the terminal that are drawn again and again.
static BARS: OnceLock<MultiProgress> = OnceLock::new();

pub fn add_bar(bar: ProgressBar) -> ProgressBar {
    BARS.get_or_init(MultiProgress::new).add(bar)
}

/// They are hidden while a question waits for its answer.
pub fn show_bars(shown: bool) {
    if let Some(bars) = BARS.get() {
        let _ = bars.clear();
        bars.set_draw_target(if shown {
            ProgressDrawTarget::stderr()
        } else {
            ProgressDrawTarget::hidden()
        });
    }
}

fn above_bars<T>(write: impl FnOnce() -> T) -> T {
    match BARS.get().filter(|bars| !bars.is_hidden()) {
        Some(bars) => bars.suspend(write),
        None => write(),
    }
}

/// Of stdout, if that is a terminal.
pub fn width() -> Option<usize> {
    rustix::termios::tcgetwinsize(std::io::stdout())
        .ok()
        .map(|size| size.ws_col.into())
        .filter(|columns| *columns > 0)
}

/// Breaks long lines between words, and indents what follows, so that a narrow terminal keeps the layout.
pub fn wrapped(text: &str) -> String {
    let Some(width) = width() else {
        return text.to_owned();
    };
    let wrap = |line: &str| {
        let words = line.trim_start_matches(' ');
        let (own, roomy) = (line.len() - words.len(), if width < 60 { 4 } else { 10 });
        let (first, later) = (
            " ".repeat(own.min(roomy + 3)),
            " ".repeat(own.clamp(roomy, roomy + 3)),
        );
        let options = textwrap::Options::new(width)
            .initial_indent(&first)
            .subsequent_indent(&later);
        textwrap::fill(
            words,
            options.word_splitter(textwrap::WordSplitter::NoHyphenation),
        )
    };
    text.split('\n').map(wrap).collect::<Vec<_>>().join("\n")
}

pub fn paint(style: Style, text: impl std::fmt::Display) -> String {
    format!("{style}{text}{style:#}")
}

/// False once nobody is reading. Outside text must have been through [`printable`].
pub fn print(text: &str) -> bool {
    above_bars(|| writeln!(anstream::stdout(), "{}", defuse(text)).is_ok())
}

pub fn print_json(value: &impl Serialize) -> bool {
    let json = serde_json::to_string(value).expect("plain data");
    // JSON leaves these control characters bare, and a terminal obeys some of them.
    let is_obeyed =
        |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let escape = |c: char| {
        if is_obeyed(c) {
            format!("\\u{:04x}", c as u32)
        } else {
            c.to_string()
        }
    };
    let json = if json.contains(is_obeyed) {
        json.chars().map(escape).collect()
    } else {
        json
    };
    let json = if actions::is_running() {
        json.replace("##[", "##\\u005b")
    } else {
        json
    };
    writeln!(std::io::stdout(), "{json}").is_ok()
}

pub fn tell(text: &str) {
    let _ = above_bars(|| writeln!(anstream::stderr(), "{}", defuse(text)));
}

/// For GitHub's runner, which reads both streams. Stdout may be taken by JSON.
pub fn command_runner(line: &str, on_stderr: bool) {
    let _ = if on_stderr {
        writeln!(std::io::stderr(), "{line}")
    } else {
        writeln!(std::io::stdout(), "{line}")
    };
}

/// Says what is taking time, but only to a person.
pub fn progress(text: &str) {
    if std::io::stderr().is_terminal() {
        tell(&paint(DIM, text));
    }
}

pub fn complain(error: &anyhow::Error) {
    tell(&format!(
        "{} {}",
        paint(BAD.bold(), "error:"),
        printable(&format!("{error:#}"))
    ));
    if let Some(hint) = hint_of(error) {
        tell(&format!("{} {}", paint(BOLD, "hint:"), printable(hint)));
    }
}

pub fn has_person() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// No, with nobody there.
pub fn confirm(question: &str) -> Result<bool> {
    if !has_person() {
        return Ok(false);
    }
    write!(anstream::stderr(), "{} [y/N] ", paint(BOLD, question))?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(is_yes(&answer))
}

pub fn is_yes(answer: &str) -> bool {
    matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}
