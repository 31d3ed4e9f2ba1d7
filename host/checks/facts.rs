//! Gathers facts. A fact is what a plugin's `scan` returns for one file.
//!
//! Files are scanned on every core. A fact is cached for as long as the plugin, its options, and
//! the file's path and content stay the same.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use foldhash::fast::RandomState;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::inputs::{PluginInputs, REVISIONS};
use crate::sandbox::{Inputs, Revision};
use crate::store::is_worth_saving;
use crate::workspace::Entry;

const CACHE_KIND: &str = "facts-4";
const MAX_FACT_BYTES: usize = 256 << 20;
/// Each instance of a plugin must compile its own patterns, which pays off only for this much work.
const BYTES_PER_INSTANCE: u64 = 256 << 10;
/// Opening a file takes about as long as scanning this many bytes.
const OVERHEAD_BYTES_PER_FILE: u64 = 4 << 10;

/// Counts the files that were found in the cache, and those that had to be scanned.
#[derive(Clone, Copy, Default)]
pub struct CacheUsage {
    pub cached: usize,
    pub scanned: usize,
}

impl CacheUsage {
    /// Returns whether the plugin asked for facts, and all of them came from the cache.
    pub fn is_hit(self) -> bool {
        self.cached > 0 && self.scanned == 0
    }
}

/// Holds the results of earlier scans. Most files have no fact, and take up only their key.
#[derive(Default, Serialize, Deserialize)]
struct FactCache<'a> {
    without_fact: HashSet<FileKey, RandomState>,
    #[serde(borrow)]
    facts: HashMap<FileKey, &'a str, RandomState>,
}

/// Identifies a path together with its content.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
struct FileKey(#[serde(with = "postcard::fixint::le")] u128);

impl FileKey {
    fn of(entry: &Entry) -> Self {
        let content = entry.id.0.first_chunk().expect("an ID has 20 bytes");
        let path = foldhash::quality::FixedState::default().hash_one(&entry.path);
        Self(u128::from_le_bytes(*content) ^ u128::from(path))
    }
}

impl<'a> FactCache<'a> {
    fn insert(&mut self, entry: &Entry, fact: Option<&'a str>) {
        let key = FileKey::of(entry);
        if let Some(fact) = fact {
            self.facts.insert(key, fact);
        } else {
            self.without_fact.insert(key);
        }
    }

    /// Drops the files that are neither in the baseline nor in the current snapshot.
    fn prune(&mut self, inputs: &PluginInputs) {
        let live: HashSet<FileKey, RandomState> = REVISIONS
            .iter()
            .flat_map(|at| inputs.snapshot(*at).entries())
            .map(FileKey::of)
            .collect();
        self.without_fact.retain(|key| live.contains(key));
        self.facts.retain(|key, _| live.contains(key));
    }
}

/// Returns the path and the fact of each granted file that has one, sorted by path.
pub fn gather(inputs: &PluginInputs, at: Revision) -> Result<(Vec<(String, String)>, CacheUsage)> {
    let plan = &inputs.check.plan;
    let workspace = &inputs.workspace;
    let options = plan.options.to_string();
    let globs = plan.files.join("\0");
    let cache_key = [
        workspace.root.as_os_str().as_bytes(),
        plan.digest.as_bytes(),
        options.as_bytes(),
        globs.as_bytes(),
    ];
    let stored = workspace.cache.read(CACHE_KIND, &cache_key);
    let stored = stored.unwrap_or_default();
    let mut cache: FactCache<'_> = postcard::from_bytes(&stored).unwrap_or_default();

    // Files are referred to by their index in this list, which is sorted by path.
    let files = inputs.files(at)?;
    let mut facts: Vec<(usize, &str)> = Vec::new();
    let mut misses = Vec::new();
    for (index, entry) in files.iter().enumerate() {
        let key = FileKey::of(entry);
        if let Some(fact) = cache.facts.get(&key) {
            facts.push((index, fact));
        } else if !cache.without_fact.contains(&key) {
            misses.push((index, *entry));
        }
    }

    let started = Instant::now();
    let scanned = scan(inputs, at, &options, &misses)?;
    for (index, fact) in &scanned {
        if let Some(fact) = fact {
            facts.push((*index, fact));
        }
    }
    facts.sort_by_key(|(index, _)| *index);
    let facts = facts
        .into_iter()
        .map(|(index, fact)| (files[index].path.to_string(), fact.to_owned()));

    if !misses.is_empty() && is_worth_saving(started.elapsed(), files.len()) {
        for (index, fact) in &scanned {
            cache.insert(files[*index], fact.as_deref());
        }
        cache.prune(inputs);
        workspace.cache.save(CACHE_KIND, &cache_key, &cache);
    }
    let usage = CacheUsage {
        cached: files.len() - misses.len(),
        scanned: misses.len(),
    };
    Ok((facts.collect(), usage))
}

/// Pairs a file's index with its fact, if it has one.
type ScanResult = (usize, Option<String>);

/// Scans `files` with as many instances of the plugin as the work is worth. The results are in no
/// particular order.
fn scan(
    inputs: &PluginInputs,
    at: Revision,
    options: &str,
    files: &[(usize, &Entry)],
) -> Result<Vec<ScanResult>> {
    let cost = |(_, entry): &(usize, &Entry)| entry.size + OVERHEAD_BYTES_PER_FILE;
    let work: u64 = files.iter().map(cost).sum();
    let useful_instances = usize::try_from(work.div_ceil(BYTES_PER_INSTANCE))?;
    let instances = useful_instances.min(rayon::current_num_threads());

    // The instances share one queue, because a few files often make up most of the bytes.
    let next_file = AtomicUsize::new(0);
    let take_file = || files.get(next_file.fetch_add(1, Ordering::Relaxed));
    let empty_queue = |_: &anyhow::Error| next_file.store(files.len(), Ordering::Relaxed);
    let total_fact_bytes = AtomicUsize::new(0);
    let run_instance = || {
        let mut scanner = inputs.check.plugin.scanner()?;
        let mut results = Vec::new();
        while let Some((index, entry)) = take_file() {
            let content = inputs.content(at, entry)?;
            let fact = scanner
                .scan(options, &entry.path, &content)
                .with_context(|| format!("scanning {}", entry.path))?;
            let bytes = fact.as_ref().map_or(0, String::len);
            let bytes_before = total_fact_bytes.fetch_add(bytes, Ordering::Relaxed);
            ensure!(
                bytes_before + bytes <= MAX_FACT_BYTES,
                "the plugin's facts come to more than 256 MiB"
            );
            results.push((*index, fact));
        }
        Ok(results)
    };
    let by_instance: Vec<Vec<ScanResult>> = (0..instances)
        .into_par_iter()
        .map(|_| run_instance().inspect_err(empty_queue))
        .collect::<Result<_>>()?;
    Ok(by_instance.into_iter().flatten().collect())
}
