//! Shows slow work, and what plugins print, on stderr.

use std::io::IsTerminal;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::app::Location;
use crate::notice::{Listener, Task, size};
use crate::text::terminal::{printable, single_line};
use crate::view::terminal::{DIM, add_bar, paint, tell};

const SPINNER_TEMPLATE: &str = "{spinner} {elapsed:>3.dim} {prefix}{wide_msg}";

pub struct Notices {
    pub shows_prints: bool,
    pub location: Location,
}

impl Listener for Notices {
    fn begin(&self, what: &str, long: bool) -> Box<dyn Task> {
        let what = single_line(what, 300);
        if long && !std::io::stderr().is_terminal() {
            tell(&what);
        }
        let style = ProgressStyle::with_template(SPINNER_TEMPLATE).expect("a fixed template");
        let bar = add_bar(
            ProgressBar::new_spinner()
                .with_style(style)
                .with_message(what)
                .with_finish(ProgressFinish::AndClear),
        );
        bar.enable_steady_tick(Duration::from_millis(100));
        Box::new(bar)
    }

    fn printed(&self, plugin: &str, text: &dyn Fn() -> String) {
        if !self.shows_prints {
            return;
        }
        let label = paint(DIM, format!("[{}]", single_line(plugin, 100)));
        for line in printable(&self.location.mask(&text())).lines() {
            tell(&format!("{label} {line}"));
        }
    }
}

impl Task for ProgressBar {
    fn advance(&self, bytes: u64, total: Option<u64>) {
        self.set_prefix(match total {
            Some(total) => format!("{} of {} ", size(bytes), size(total)),
            None => format!("{} ", size(bytes)),
        });
    }
}
