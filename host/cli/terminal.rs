//! Printing and asking. A closed stdout is no reason to fail: the journal has everything.

use std::io::{IsTerminal, Write};

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use serde::Serialize;

use super::actions::{self, defuse};
use crate::hint::hint_of;
use crate::transcript::printable;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const UNSURE: Style = AnsiColor::Yellow.on_default();

pub fn paint(style: Style, text: impl std::fmt::Display) -> String {
    format!("{style}{text}{style:#}")
}

/// False once nobody is reading. Outside text must have been through [`printable`].
pub fn print(text: &str) -> bool {
    writeln!(anstream::stdout(), "{}", defuse(text)).is_ok()
}

pub fn print_json(value: &impl Serialize) -> bool {
    let json = serde_json::to_string(value).expect("plain data");
    // JSON leaves these control characters bare, and a terminal obeys some of them.
    let is_obeyed = |c: char| c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let escape = |c: char| if is_obeyed(c) { format!("\\u{:04x}", c as u32) } else { c.to_string() };
    let json = if json.contains(is_obeyed) { json.chars().map(escape).collect() } else { json };
    let json = if actions::is_running() { json.replace("##[", "##\\u005b") } else { json };
    writeln!(std::io::stdout(), "{json}").is_ok()
}

pub fn tell(text: &str) {
    let _ = writeln!(anstream::stderr(), "{}", defuse(text));
}

/// For GitHub's runner, which reads both streams. Stdout may be taken by JSON.
pub fn command_runner(line: &str, on_stderr: bool) {
    let _ = if on_stderr { writeln!(std::io::stderr(), "{line}") } else { writeln!(std::io::stdout(), "{line}") };
}

/// Says what is taking time, but only to a person.
pub fn progress(text: &str) {
    if std::io::stderr().is_terminal() {
        tell(&paint(DIM, text));
    }
}

pub fn complain(error: &anyhow::Error) {
    tell(&format!("{} {}", paint(BAD.bold(), "error:"), printable(&format!("{error:#}"))));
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
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// Puts a worker's request to the person at the terminal, if there is one.
pub fn permit(request: String) -> futures::future::LocalBoxFuture<'static, Option<bool>> {
    Box::pin(crate::process::blocking(move || {
        if !has_person() {
            return None;
        }
        // A key pressed while the worker was busy is no answer to this.
        let _ = rustix::termios::tcflush(std::io::stdin(), rustix::termios::QueueSelector::IFlush);
        tell(&format!("  {} {}", paint(UNSURE, "asks   "), super::wording::hanging(&request, 10)));
        confirm("  Allow it?").ok()
    }))
}
