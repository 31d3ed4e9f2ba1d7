//! Printing and asking. A closed stdout is no reason to fail, since the journal has everything.

use std::fmt::{Display, Write as _};
use std::io::{IsTerminal, Write, stderr, stdin, stdout};
use std::sync::OnceLock;

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use indicatif::{MultiProgress, ProgressBar, ProgressDrawTarget};
use serde::Serialize;

use super::github::{self, escape_commands};
use crate::app::Console;
use crate::hint::{hint_of, hinted};
use crate::text::encoding::decode;
use crate::text::terminal::{is_yes, printable};

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const UNSURE: Style = AnsiColor::Yellow.on_default();

/// Below this many columns, wrapped lines are indented less.
const NARROW_WIDTH: usize = 60;

/// The lines at the bottom of the terminal that are redrawn in place.
static BARS: OnceLock<MultiProgress> = OnceLock::new();

/// The console of a command that was typed in a shell.
pub struct Terminal;

impl Console for Terminal {
    fn has_person(&self) -> bool {
        stdin().is_terminal() && stderr().is_terminal()
    }

    fn confirm(&self, question: &str) -> Result<bool> {
        if !self.has_person() {
            return Ok(false);
        }
        write!(anstream::stderr(), "{} [y/N] ", paint(BOLD, question))?;
        let mut answer = String::new();
        stdin().read_line(&mut answer)?;
        Ok(is_yes(&answer))
    }

    fn ask(&self, question: &str) -> Result<Option<String>> {
        if !self.has_person() {
            return Ok(None);
        }
        without_bars(|| {
            // A key that was pressed while a model was busy is no answer to this question.
            let _ = rustix::termios::tcflush(stdin(), rustix::termios::QueueSelector::IFlush);
            write!(anstream::stderr(), "{} ", paint(BOLD, question))?;
            let mut answer = String::new();
            let has_ended = stdin().read_line(&mut answer)? == 0;
            Ok((!has_ended).then_some(answer))
        })
    }

    fn edit(&self, text: &str) -> Result<String> {
        let file = tempfile::Builder::new()
            .prefix("goalpost-draft-")
            .suffix(".toml")
            .tempfile()?;
        fs_err::write(file.path(), text)?;
        let mut editor = std::process::Command::new("sh");
        editor
            .args(["-c", r#"eval "${VISUAL:-${EDITOR:-vi}}" '"$0"'"#])
            .arg(file.path());
        if !without_bars(|| editor.status())?.success() {
            return Err(hinted(
                "the editor failed",
                "name yours in VISUAL or EDITOR",
            ));
        }
        Ok(decode(&fs_err::read(file.path())?).replace("\r\n", "\n"))
    }

    fn tell(&self, text: &str) {
        tell(text);
    }

    fn progress(&self, text: &str) {
        if stderr().is_terminal() {
            tell(&paint(DIM, text));
        }
    }

    fn warn(&self, error: &anyhow::Error) {
        print_error(error);
    }

    fn ring_bell(&self) {
        if stderr().is_terminal() {
            let _ = stderr().write_all(b"\x07");
        }
    }
}

pub fn add_bar(bar: ProgressBar) -> ProgressBar {
    BARS.get_or_init(MultiProgress::new).add(bar)
}

/// The bars are hidden while a question waits for its answer.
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

fn without_bars<T>(work: impl FnOnce() -> T) -> T {
    show_bars(false);
    let result = work();
    show_bars(true);
    result
}

fn above_bars<T>(write: impl FnOnce() -> T) -> T {
    match BARS.get().filter(|bars| !bars.is_hidden()) {
        Some(bars) => bars.suspend(write),
        None => write(),
    }
}

/// The number of columns, if stdout is a terminal.
pub fn width() -> Option<usize> {
    let columns = rustix::termios::tcgetwinsize(stdout()).ok()?.ws_col;
    (columns > 0).then_some(columns.into())
}

/// Breaks long lines between words, and indents the rest, so a narrow terminal keeps the layout.
pub fn wrapped(text: &str) -> String {
    let Some(width) = width() else {
        return text.to_owned();
    };
    let min_indent = if width < NARROW_WIDTH { 4 } else { 10 };
    let max_indent = min_indent + 3;
    let wrap = |line: &str| {
        let words = line.trim_start_matches(' ');
        let indent = line.len() - words.len();
        let first = " ".repeat(indent.min(max_indent));
        let later = " ".repeat(indent.clamp(min_indent, max_indent));
        let options = textwrap::Options::new(width)
            .initial_indent(&first)
            .subsequent_indent(&later)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::fill(words, options)
    };
    text.split('\n').map(wrap).collect::<Vec<_>>().join("\n")
}

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// Returns false once nobody is reading. Outside text must have been through [`printable`].
pub fn print(text: &str) -> bool {
    above_bars(|| writeln!(anstream::stdout(), "{}", escape_commands(text)).is_ok())
}

/// Returns false once nobody is reading.
pub fn print_json(value: &impl Serialize) -> bool {
    let mut json = serde_json::to_string(value).expect("plain data");
    if json.contains(is_control_code) {
        json = escape_control_codes(&json);
    }
    writeln!(stdout(), "{}", github::escape_commands_in_json(json)).is_ok()
}

/// JSON lets these stand unescaped, but a terminal acts on them.
fn is_control_code(c: char) -> bool {
    let reorders_text = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    c.is_control() || reorders_text
}

fn escape_control_codes(json: &str) -> String {
    let mut escaped = String::new();
    for c in json.chars() {
        if is_control_code(c) {
            let _ = write!(escaped, "\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// Writes a line to stderr.
pub fn tell(text: &str) {
    let _ = above_bars(|| writeln!(anstream::stderr(), "{}", escape_commands(text)));
}

pub fn print_error(error: &anyhow::Error) {
    tell(&error_text(error));
}

/// With `--json`, a script that reads only stdout learns of an error from this.
pub fn print_json_error(message: &str, hint: Option<&str>) {
    print_json(&serde_json::json!({"type": "error", "error": message, "hint": hint}));
}

/// The error on one line, and its hint on the next.
pub fn error_text(error: &anyhow::Error) -> String {
    let message = printable(&format!("{error:#}"));
    let mut text = format!("{} {message}", paint(BAD.bold(), "error:"));
    if let Some(hint) = hint_of(error) {
        let _ = write!(text, "\n{} {}", paint(BOLD, "hint:"), printable(hint));
    }
    text
}

pub fn without_styles(text: &str) -> String {
    anstream::adapter::strip_str(text).to_string()
}
