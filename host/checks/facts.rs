//! Scans files on every core, and reuses a fact while plugin, options, path and content are equal.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use foldhash::fast::RandomState;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::inputs::PluginInputs;
use crate::sandbox::{Inputs, Revision};
use crate::store::is_worth_saving;
use crate::workspace::Entry;

const FACT_CACHE: &str = "facts-4";
const MAX_FACT_BYTES: usize = 256 << 20;
/// Below this much to scan for each, another instance would cost more than it saves: it must compile its patterns.
const BYTES_AN_INSTANCE: u64 = 256 << 10;
/// What opening a file costs, in bytes that could be scanned meanwhile.
const BYTES_A_FILE: u64 = 4 << 10;

/// What earlier scans said. Most files have no fact, and cost only their key.
#[derive(Default, Serialize, Deserialize)]
struct Known<'a> {
    blank: HashSet<Key, RandomState>,
    #[serde(borrow)]
    facts: HashMap<Key, &'a str, RandomState>,
}

/// Stands for a path with its content.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct Key(#[serde(with = "postcard::fixint::le")] u128);

impl Key {
    fn of(entry: &Entry) -> Self {
        let content = u128::from_le_bytes(*entry.id.0.first_chunk().expect("an ID has 20 bytes"));
        Self(content ^ u128::from(foldhash::quality::FixedState::default().hash_one(&entry.path)))
    }
}

impl<'a> Known<'a> {
    fn add(&mut self, entry: &Entry, fact: Option<&'a str>) {
        match fact {
            Some(fact) => drop(self.facts.insert(Key::of(entry), fact)),
            None => drop(self.blank.insert(Key::of(entry))),
        }
    }

    fn keep_only<'e>(&mut self, entries: impl Iterator<Item = &'e Entry>) {
        let live: HashSet<Key, RandomState> = entries.map(Key::of).collect();
        self.blank.retain(|key| live.contains(key));
        self.facts.retain(|key, _| live.contains(key));
    }
}

pub fn gather(inputs: &PluginInputs, at: Revision) -> Result<Vec<(String, String)>> {
    let PluginInputs {
        check, workspace, ..
    } = inputs;
    let (options, globs) = (check.plan.options.to_string(), check.plan.files.join("\0"));
    let key = [
        workspace.root.as_os_str().as_bytes(),
        check.plan.digest.as_bytes(),
        options.as_bytes(),
        globs.as_bytes(),
    ];
    let stored = workspace.cache.read(FACT_CACHE, &key).unwrap_or_default();
    let mut known: Known<'_> = postcard::from_bytes(&stored).unwrap_or_default();

    let files = inputs.files(at)?;
    let (mut facts, mut unknown) = (Vec::new(), Vec::new());
    for entry in &files {
        let key = Key::of(entry);
        match known.facts.get(&key) {
            Some(fact) => facts.push((*entry, *fact)),
            None => unknown.extend((!known.blank.contains(&key)).then_some(*entry)),
        }
    }
    let started = Instant::now();
    let scanned = scan(inputs, at, &options, &unknown)?;
    facts.extend(
        scanned
            .iter()
            .filter_map(|(entry, fact)| Some((*entry, fact.as_deref()?))),
    );
    // The entries lie in one list, in the order of their paths.
    facts.sort_by_key(|(entry, _)| std::ptr::from_ref(*entry));

    if !unknown.is_empty() && is_worth_saving(started.elapsed(), files.len()) {
        for (entry, fact) in &scanned {
            known.add(entry, fact.as_deref());
        }
        known.keep_only(
            [Revision::Baseline, Revision::Current]
                .iter()
                .flat_map(|at| inputs.snapshot(*at).entries()),
        );
        workspace.cache.save(FACT_CACHE, &key, &known);
    }
    Ok(facts
        .into_iter()
        .map(|(entry, fact)| (entry.path.to_string(), fact.to_owned()))
        .collect())
}

fn scan<'a>(
    inputs: &PluginInputs,
    at: Revision,
    options: &str,
    files: &[&'a Entry],
) -> Result<Vec<(&'a Entry, Option<String>)>> {
    let work: u64 = files.iter().map(|entry| entry.size + BYTES_A_FILE).sum();
    let instances =
        usize::try_from(work.div_ceil(BYTES_AN_INSTANCE))?.min(rayon::current_num_threads());
    let (next, fact_bytes) = (AtomicUsize::new(0), AtomicUsize::new(0));
    // Each takes the next file when it is free, since a few files are often most of the bytes.
    let scan_some = || {
        let (mut scanner, mut facts) = (inputs.check.plugin.scanner()?, Vec::new());
        while let Some(entry) = files.get(next.fetch_add(1, Ordering::Relaxed)) {
            let fact = scanner
                .scan(options, &entry.path, &inputs.content(at, entry)?)
                .with_context(|| format!("scanning {}", entry.path))?;
            let bytes = fact.as_ref().map_or(0, String::len);
            ensure!(
                fact_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes <= MAX_FACT_BYTES,
                "the plugin's facts come to more than 256 MiB"
            );
            facts.push((*entry, fact));
        }
        Ok(facts)
    };
    let stop_the_rest = |_: &anyhow::Error| next.store(files.len(), Ordering::Relaxed);
    let each: Vec<Vec<_>> = (0..instances)
        .into_par_iter()
        .map(|_| scan_some().inspect_err(stop_the_rest))
        .collect::<Result<_>>()?;
    Ok(each.into_iter().flatten().collect())
}
