//! Finds secrets in text that is about to leave goalpost, and masks them.
//!
//! A secret is known by its value, from the environment and the workspace's env files, or by its shape.

mod dotenv;
mod env_files;
mod former;
mod known;
mod legacy;
mod names;
mod shapes;
#[cfg(test)]
mod tests;
mod values;
mod variables;
mod visible;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError, RwLock, RwLockReadGuard};

use serde_json::Value;

use crate::store::{self, Blob};
use crate::text::encoding::decode;
use crate::text::prompt::one_line;
use crate::text::truncate::{cut, cut_mark};
use env_files::EnvFiles;
pub use env_files::{hints_at_env_file, is_env_file};
use former::{Fingerprints, FormerValues};
use known::KnownValues;
use shapes::Syntax;
pub use shapes::is_private_key_file;
use visible::Visible;

const MASK_OPENING: &str = "[masked:";
/// How much text beyond a cut is masked with the rest, so that a secret across the cut is seen whole.
pub const CUT_MARGIN_BYTES: usize = 16 << 10;
/// A mask can make a word boundary that uncovers another secret, so masked text is searched again.
const MAX_PASSES: usize = 8;

pub struct Secrets {
    root: PathBuf,
    environment: BTreeMap<String, String>,
    model_keys: Vec<String>,
    env_files: Mutex<EnvFiles>,
    /// Filled on first use, because many commands never mask anything.
    known: OnceLock<RwLock<KnownValues>>,
    /// Where the hashes of the values of earlier runs are kept.
    history: Option<PathBuf>,
    former: OnceLock<FormerValues>,
    /// How many values were known when the history was last brought up to date.
    remembered: AtomicUsize,
}

/// Where a secret stands in a text, and the variable or the shape that its mask names.
struct Found<'a> {
    range: Range<usize>,
    label: &'a str,
}

impl Secrets {
    /// `model_keys` names the variables that are secret whatever their names suggest.
    pub fn new(root: &Path, variables: &BTreeMap<String, String>, model_keys: &[String]) -> Self {
        Self {
            root: root.to_owned(),
            environment: variables.clone(),
            model_keys: model_keys.to_vec(),
            env_files: Mutex::new(EnvFiles::new(root)),
            known: OnceLock::new(),
            history: None,
            former: OnceLock::new(),
            remembered: AtomicUsize::new(0),
        }
    }

    /// Also masks the values that [`Self::remember`] has noted in `file`.
    pub fn with_history(self, file: PathBuf) -> Self {
        Self {
            history: Some(file),
            ..self
        }
    }

    /// Notes the hash of each value, so that a later command still masks it once it has been rotated.
    pub fn remember(&self) -> anyhow::Result<()> {
        let known = self.known();
        let is_up_to_date = self.remembered.swap(known.count(), Ordering::Relaxed) == known.count();
        let Some(file) = self.history.as_ref().filter(|_| !is_up_to_date) else {
            return Ok(());
        };
        let mut fingerprints = self.read_history();
        if fingerprints.add(known.all()) {
            store::save(file, &fingerprints)
        } else {
            Ok(())
        }
    }

    fn read_history(&self) -> Fingerprints {
        self.history
            .as_ref()
            .and_then(|file| store::load(file).ok()?)
            .unwrap_or_default()
    }

    /// Learns the values of earlier runs that stand in `text`.
    fn recognise(&self, text: &str) {
        let former = self.former.get_or_init(|| {
            FormerValues::new(
                self.read_history(),
                self.known().all().map(|(_, value)| value),
            )
        });
        for (name, value) in former.find(text) {
            self.known
                .wait()
                .write()
                .unwrap_or_else(PoisonError::into_inner)
                .add(name, value);
        }
    }

    /// Learns what is new in the workspace's env files. A value once known stays known.
    pub fn refresh(&self) {
        // The lock is held while learning, so that no other caller returns before the values are known.
        let mut env_files = self.env_files();
        let mut sources: Vec<_> = env_files
            .read_changed()
            .iter()
            .map(|text| dotenv::parse(text))
            .collect();
        match self.known.get() {
            Some(_) if sources.is_empty() => {}
            Some(known) => self.learn(
                &mut known.write().unwrap_or_else(PoisonError::into_inner),
                &sources,
            ),
            None => {
                sources.insert(0, self.environment.clone().into_iter().collect());
                let mut known = KnownValues::default();
                self.learn(&mut known, &sources);
                self.known.get_or_init(|| RwLock::new(known));
            }
        }
    }

    /// Learns from the env files among and beside `paths`, which start at the workspace's root.
    pub fn notice_files<'a>(&self, paths: impl Iterator<Item = &'a str>) {
        self.env_files().notice(paths);
        // Otherwise the files are read with the others, on first use.
        if self.known.get().is_some() {
            self.refresh();
        }
    }

    /// How many values are known. It only grows.
    pub fn count(&self) -> usize {
        self.known().count()
    }

    /// Masks free text. Text that holds a secret also loses its terminal escapes, and any other is unchanged.
    pub fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.mask_as(Syntax::Unknown, text)
    }

    /// Masks a whole file, whose name tells config from code. The number of lines stays the same.
    pub fn mask_file<'a>(&self, path: &str, text: &'a str) -> Cow<'a, str> {
        self.mask_as(Syntax::of_file(path), text)
    }

    pub fn mask_in_place(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.mask(text) {
            *text = masked;
        }
    }

    /// Puts back the values that a version 1 plan has masks for.
    pub fn unmask_json(&self, value: &mut Value) -> anyhow::Result<()> {
        legacy::unmask(value, &self.root, &self.environment)
    }

    /// The start and the end of `blob` as masked text, in about `bytes`.
    pub fn excerpt(&self, blob: &Blob, bytes: usize) -> io::Result<String> {
        if blob.size() == 0 {
            return Ok(String::new());
        }
        // The command that printed this may have written an env file too.
        self.refresh();
        let masked = |offset, length| {
            io::Result::Ok(self.mask(&decode(&blob.read(offset, length)?)).into_owned())
        };
        let half = bytes / 2;
        let window = half + CUT_MARGIN_BYTES;
        if blob.size() <= 2 * window as u64 {
            return Ok(cut(masked(0, 2 * window)?.trim(), bytes).into_owned());
        }
        let head = masked(0, window)?;
        let head = &head[..head.floor_char_boundary(half)];
        let tail = masked(blob.size() - window as u64, window)?;
        let tail = &tail[tail.ceil_char_boundary(tail.len().saturating_sub(half))..];
        let left_out = blob.size() - (head.len() + tail.len()) as u64;
        Ok(format!(
            "{}{}{}",
            head.trim_start(),
            cut_mark(left_out),
            tail.trim_end()
        ))
    }

    /// Masks `text`, and then makes one line of about `bytes` of it.
    pub fn one_line(&self, text: &str, bytes: usize) -> String {
        one_line(&self.mask(text), bytes)
    }

    /// The name of a variable whose value stands in `text`.
    pub fn variable_in(&self, text: &str) -> Option<String> {
        let visible = Visible::of(text);
        let text = visible.as_ref().map_or(text, Visible::text);
        self.known()
            .find(text)
            .first()
            .map(|found| found.label.to_owned())
    }

    /// The masks in `text` that could have come from [`Self::mask`].
    pub fn masks_in<'a>(&self, text: &'a str) -> Vec<&'a str> {
        mask_ranges(&self.known(), text)
            .into_iter()
            .map(|range| &text[range])
            .collect()
    }

    fn env_files(&self) -> MutexGuard<'_, EnvFiles> {
        self.env_files
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn known(&self) -> RwLockReadGuard<'_, KnownValues> {
        if self.known.get().is_none() {
            self.refresh();
        }
        self.known
            .wait()
            .read()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn learn(&self, known: &mut KnownValues, sources: &[Vec<(String, String)>]) {
        for variables in sources {
            for (name, secret) in variables::secrets(variables, &self.model_keys, &self.root) {
                known.add(name, secret);
            }
        }
    }

    fn mask_as<'a>(&self, syntax: Syntax, text: &'a str) -> Cow<'a, str> {
        self.recognise(text);
        let known = self.known();
        let mut text = Cow::Borrowed(text);
        for _ in 0..MAX_PASSES {
            let Some(masked) = mask_once(&known, syntax, &text) else {
                break;
            };
            text = Cow::Owned(masked);
        }
        text
    }
}

/// Gives `None` for text that holds no secret.
fn mask_once(known: &KnownValues, syntax: Syntax, text: &str) -> Option<String> {
    let found = find(known, syntax, text);
    let Some(visible) = Visible::of(text) else {
        return (!found.is_empty()).then(|| replace(text, found));
    };
    // An escape can split a secret, which only the visible text shows, or swallow one, which only the raw text shows.
    let mut all = find(known, syntax, visible.text());
    all.extend(found.into_iter().map(|Found { range, label }| Found {
        range: visible.locate(range),
        label,
    }));
    (!all.is_empty()).then(|| replace(visible.text(), all))
}

fn find<'a>(known: &'a KnownValues, syntax: Syntax, text: &str) -> Vec<Found<'a>> {
    let mut found = known.find(text);
    found.extend(shapes::find(text, syntax));
    if !found.is_empty() {
        let masks = mask_ranges(known, text);
        found.retain(|Found { range, .. }| {
            let next = masks.partition_point(|mask| mask.end <= range.start);
            !masks
                .get(next)
                .is_some_and(|mask| mask.start <= range.start && range.end <= mask.end)
        });
    }
    found
}

fn mask_ranges(known: &KnownValues, text: &str) -> Vec<Range<usize>> {
    let mask_at = |start: usize| {
        let rest = &text[start + MASK_OPENING.len()..];
        let label = &rest[..rest.find(['[', ']'])?];
        let is_ours = shapes::LABELS.contains(&label) || known.has_name(label);
        (is_ours && rest[label.len()..].starts_with(']'))
            .then(|| start..start + MASK_OPENING.len() + label.len() + 1)
    };
    memchr::memmem::find_iter(text.as_bytes(), MASK_OPENING)
        .filter_map(mask_at)
        .collect()
}

/// Secrets that overlap get one mask, which names a variable where one of them has a name.
fn replace(text: &str, mut found: Vec<Found<'_>>) -> String {
    found.retain(|found| !found.range.is_empty());
    found.sort_by_key(|found| (found.range.start, std::cmp::Reverse(found.range.end)));
    found.dedup_by(|next, kept| {
        let overlaps = next.range.start < kept.range.end;
        if overlaps {
            kept.range.end = kept.range.end.max(next.range.end);
            if shapes::LABELS.contains(&kept.label) && !shapes::LABELS.contains(&next.label) {
                kept.label = next.label;
            }
        }
        overlaps
    });
    let mut masked = String::with_capacity(text.len());
    let mut copied = 0;
    for Found { range, label } in found {
        masked.extend([&text[copied..range.start], MASK_OPENING, label, "]"]);
        // Line breaks stay, so that the line numbers of a diff remain true.
        masked.extend(text[range.clone()].matches(['\r', '\n']));
        copied = range.end;
    }
    masked + &text[copied..]
}
