//! The debug log that `GOALPOST_LOG` switches on. Every layer writes to it with `tracing`'s macros.
//!
//! Callers pass raw values. Each is masked here before it is cut or escaped, because a secret that
//! has been cut or escaped can no longer be recognised.

use std::fmt::{self, Write as _};
use std::io::Write as _;

use anyhow::{Context as _, Result};
use fs_err::os::unix::fs::OpenOptionsExt;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::terminal;
use crate::app::Location;
use crate::hint::hinted;
use crate::text::terminal::escaped;
use crate::text::truncate::cut;

const VARIABLE: &str = "GOALPOST_LOG";
const MAX_VALUE_BYTES: usize = 4000;

pub fn is_requested(location: &Location) -> bool {
    !matches!(requested_level(location), Ok(None))
}

fn requested_level(location: &Location) -> Result<Option<Level>> {
    let value = location.environment.get(VARIABLE).unwrap_or_default();
    Ok(match value.to_lowercase().as_str() {
        "" | "0" | "off" | "false" | "no" => None,
        "error" | "warn" => Some(Level::WARN),
        "1" | "on" | "true" | "yes" | "info" | "debug" => Some(Level::DEBUG),
        "trace" => Some(Level::TRACE),
        _ => {
            return Err(hinted(
                format!("`{}` is not a level for {VARIABLE}", escaped(&value)),
                "choose from `warn`, `debug` and `trace`",
            ));
        }
    })
}

/// It does nothing unless the log is requested.
pub fn start(location: &Location) -> Result<()> {
    let Some(level) = requested_level(location)? else {
        return Ok(());
    };
    let open = |path| {
        fs_err::OpenOptions::new()
            .append(true)
            .create(true)
            .mode(0o600)
            .open(path)
    };
    let file = location.environment.log_file.as_ref().map(open).transpose();
    let log = Log {
        location: location.clone(),
        file: file.context("cannot write the log")?,
    };
    // Other crates log what goalpost has not vetted, such as the headers of a request.
    let own_events = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    // The first masking searches the workspace for secrets, which no event should have to wait for.
    location.mask("");
    tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(own_events).with(log),
    )?;
    tracing::debug!(version = env!("CARGO_PKG_VERSION"), workspace = %location.root.display(), "started");
    Ok(())
}

struct Log {
    location: Location,
    /// Without a file, the log goes to stderr.
    file: Option<fs_err::File>,
}

impl<S: Subscriber> Layer<S> for Log {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let time = jiff::Timestamp::now().strftime("%H:%M:%S%.3f");
        let level = event.metadata().level();
        let target = event.metadata().target();
        let module = target.split_once("::").map_or(target, |(_, module)| module);
        let mut line = Line {
            location: &self.location,
            text: format!("{time} {level:<5} {module}:"),
        };
        event.record(&mut line);
        match self.file.as_ref() {
            // Several processes may share the file, so each line is a single write.
            Some(mut file) => drop(file.write_all((line.text + "\n").as_bytes())),
            None => terminal::tell(&line.text),
        }
    }
}

struct Line<'a> {
    location: &'a Location,
    text: String,
}

impl Visit for Line<'_> {
    fn record_str(&mut self, field: &Field, value: &str) {
        let value = escaped(&cut(&self.location.mask(value), MAX_VALUE_BYTES));
        let _ = match field.name() {
            "message" => write!(self.text, " {value}"),
            name => write!(self.text, " {name}={value}"),
        };
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}
