//! The debug log that `GOALPOST_LOG` switches on. Every layer writes to it with `tracing`'s macros.
//!
//! Callers pass raw values. Each is masked here before it is cut or escaped, because a secret that
//! has been cut or escaped can no longer be recognised.

use std::fmt::{self, Write as _};
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context as _, Result};
use fs_err::os::unix::fs::OpenOptionsExt;
use serde_json::Value;
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::relay::Relay;
use super::terminal;
use crate::app::Location;
use crate::hint::hinted;
use crate::process::LOG_FILE_VARIABLE;
use crate::text::terminal::escaped;
use crate::text::truncate::cut;

const LEVEL_VARIABLE: &str = "GOALPOST_LOG";
const MAX_VALUE_BYTES: usize = 4000;

static WRITER: Mutex<Option<Relay<String>>> = Mutex::new(None);

fn writer() -> MutexGuard<'static, Option<Relay<String>>> {
    WRITER.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn is_requested(location: &Location) -> bool {
    !matches!(requested_level(location), Ok(None))
}

fn requested_level(location: &Location) -> Result<Option<Level>> {
    let value = location.environment.get(LEVEL_VARIABLE).unwrap_or_default();
    match value.to_lowercase().as_str() {
        "" | "0" | "off" | "false" | "no" => Ok(None),
        "error" | "warn" => Ok(Some(Level::WARN)),
        "1" | "on" | "true" | "yes" | "info" | "debug" => Ok(Some(Level::DEBUG)),
        "trace" => Ok(Some(Level::TRACE)),
        _ => Err(hinted(
            format!("`{value}` is not a level for {LEVEL_VARIABLE}"),
            "choose from `warn`, `debug` and `trace`",
        )),
    }
}

/// Starts the log if it is requested, and notes its file in `location`. A mistake in its settings
/// is shown, but does not stop the command, which may be a `pause` or the judging of a stop.
pub fn start(location: &mut Location) {
    match try_start(location) {
        Ok(file) => location.log_file = file,
        Err(error) => terminal::print_error(&error.context("the log is off")),
    }
}

/// Waits until the whole log has been written. Later events are dropped.
pub fn finish() {
    let relay = writer().take();
    drop(relay);
}

fn try_start(location: &Location) -> Result<Option<PathBuf>> {
    let Some(level) = requested_level(location)? else {
        return Ok(None);
    };
    let path = location
        .environment
        .get(LOG_FILE_VARIABLE)
        .map(std::path::absolute)
        .transpose()?;
    *writer() = Some(match &path {
        Some(path) => file_writer(path)?,
        None => Relay::new(|line: String| terminal::tell(&line)),
    });

    // The first masking searches the workspace for secrets, and no event should wait for that.
    location.mask("");
    // Other crates may log what must not be logged, such as the headers of a request.
    let own_events = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let log = Log {
        location: location.clone(),
    };
    tracing::subscriber::set_global_default(
        tracing_subscriber::registry().with(own_events).with(log),
    )?;
    let version = env!("CARGO_PKG_VERSION");
    tracing::debug!(version, workspace = %location.root.display(), "started");
    Ok(path)
}

fn file_writer(path: &Path) -> Result<Relay<String>> {
    let mut file = fs_err::OpenOptions::new()
        .append(true)
        .create(true)
        .mode(0o600)
        .open(path)
        .context("cannot write to its file")?;
    // Several processes may share the file, so each line is a single write.
    Ok(Relay::new(move |line: String| {
        let _ = file.write_all((line + "\n").as_bytes());
    }))
}

struct Log {
    location: Location,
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
        if let Some(writer) = writer().as_ref() {
            writer.send(line.text);
        }
    }
}

struct Line<'a> {
    location: &'a Location,
    text: String,
}

impl Line<'_> {
    /// JSON's escapes can hide a secret, so the strings in a JSON value are masked decoded. The
    /// whole is masked too, since a secret may be recognisable only by its key.
    fn mask(&self, text: &str) -> String {
        match serde_json::from_str(text) {
            Ok(mut json @ (Value::Object(_) | Value::Array(_) | Value::String(_))) => {
                self.mask_strings(&mut json);
                self.location.mask(&json.to_string())
            }
            _ => self.location.mask(text),
        }
    }

    fn mask_strings(&self, json: &mut Value) {
        match json {
            Value::String(text) => *text = self.mask(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_strings(item)),
            Value::Object(fields) => fields
                .values_mut()
                .for_each(|field| self.mask_strings(field)),
            _ => {}
        }
    }
}

impl Visit for Line<'_> {
    fn record_str(&mut self, field: &Field, value: &str) {
        let value = escaped(&cut(&self.mask(value), MAX_VALUE_BYTES));
        let _ = match field.name() {
            "message" => write!(self.text, " {value}"),
            name => write!(self.text, " {name}={value}"),
        };
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}
