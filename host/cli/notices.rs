//! Shows slow work and what plugins print, on stderr.

use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::terminal::{DIM, add_bar, paint, tell};
use crate::notice::{Listener, Task, size};
use crate::plan::Location;
use crate::text::terminal::printable;
use crate::text::terminal::short;

pub struct Notices {
    pub verbose: bool,
    pub location: Location,
}

impl Listener for Notices {
    fn begin(&self, what: &str, long: bool) -> Box<dyn Task> {
        let what = short(what, 300);
        if long && !std::io::stderr().is_terminal() {
            tell(&what);
        }
        let style = ProgressStyle::with_template("{spinner} {elapsed:>3.dim} {prefix}{wide_msg}")
            .expect("a fixed template");
        let bar = ProgressBar::new_spinner()
            .with_style(style)
            .with_message(what)
            .with_finish(ProgressFinish::AndClear);
        let bar = add_bar(bar);
        bar.enable_steady_tick(Duration::from_millis(100));
        Box::new(bar)
    }

    fn printed(&self, plugin: &str, text: &dyn Fn() -> String) {
        if self.verbose {
            let label = paint(DIM, format!("[{}]", short(plugin, 100)));
            printable(&self.location.masked(&text()))
                .lines()
                .for_each(|line| tell(&format!("{label} {line}")));
        }
    }
}

impl Task for ProgressBar {
    fn advance(&self, bytes: u64, total: Option<u64>) {
        self.set_prefix(format!(
            "{}{} ",
            size(bytes),
            total
                .map(|total| format!(" of {}", size(total)))
                .unwrap_or_default()
        ));
    }
}
