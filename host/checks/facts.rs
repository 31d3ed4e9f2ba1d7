//! Scans files on every core, and reuses a fact while plugin, options, path and content are equal.

use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::inputs::Granted;
use crate::sandbox::{Inputs, Revision};
use crate::store::is_worth_saving;
use crate::workspace::{ContentId, Entry};

const FACT_CACHE: &str = "facts-2";
const MAX_FACT_BYTES: usize = 256 << 20;
/// Below this much to scan for each, another instance would cost more than it saves: it must compile its patterns.
const BYTES_AN_INSTANCE: u64 = 256 << 10;
/// What opening a file costs, in bytes that could be scanned meanwhile.
const BYTES_A_FILE: u64 = 4 << 10;

/// A path, its content and its fact. The cache holds them sorted, so that it is read in step with a snapshot.
type Known<'a> = (&'a str, ContentId, Option<&'a str>);

pub fn gather(granted: &Granted, at: Revision) -> Result<Vec<(String, String)>> {
    let Granted { check, workspace, .. } = granted;
    let (options, globs, masks) =
        (check.plan.options.to_string(), check.plan.files.join("\0"), workspace.secrets.fingerprint());
    let key = [
        workspace.root.as_os_str().as_bytes(),
        check.plan.digest.as_bytes(),
        options.as_bytes(),
        globs.as_bytes(),
        masks.as_bytes(),
    ];
    let stored = workspace.cache.read(FACT_CACHE, &key).unwrap_or_default();
    let mut known: Vec<Known<'_>> = postcard::from_bytes(&stored).unwrap_or_default();

    let files = granted.files(at)?;
    let (mut facts, mut unknown, mut rest) = (Vec::new(), Vec::new(), known.iter().peekable());
    for entry in &files {
        while rest.next_if(|(path, id, _)| (*path, id) < (&*entry.path, &entry.id)).is_some() {}
        match rest.next_if(|(path, id, _)| *id == entry.id && *path == &*entry.path) {
            Some((path, _, fact)) => facts.extend(fact.map(|fact| (*path, fact))),
            None => unknown.push(*entry),
        }
    }
    let started = Instant::now();
    let scanned = scan(granted, at, &options, &unknown)?;
    let learned = scanned.iter().map(|(entry, fact)| (&*entry.path, entry.id, fact.as_deref()));
    facts.extend(learned.clone().filter_map(|(path, _, fact)| Some((path, fact?))));
    facts.sort_by_key(|(path, _)| *path);

    if !unknown.is_empty() && is_worth_saving(started.elapsed(), files.len()) {
        known.extend(learned);
        known.sort();
        let mut revisions = [Revision::Baseline, Revision::Current].map(|at| granted.snapshot(at).cursor());
        known.retain(|(path, id, _)| {
            revisions.iter_mut().any(|files| files.seek(path).is_some_and(|entry| entry.id == *id))
        });
        workspace.cache.save(FACT_CACHE, &key, &known);
    }
    Ok(facts.into_iter().map(|(path, fact)| (path.to_owned(), fact.to_owned())).collect())
}

fn scan<'a>(
    granted: &Granted,
    at: Revision,
    options: &str,
    files: &[&'a Entry],
) -> Result<Vec<(&'a Entry, Option<String>)>> {
    let work: u64 = files.iter().map(|entry| entry.size + BYTES_A_FILE).sum();
    let instances = usize::try_from(work.div_ceil(BYTES_AN_INSTANCE))?.min(rayon::current_num_threads());
    let (next, fact_bytes) = (AtomicUsize::new(0), AtomicUsize::new(0));
    // Each takes the next file when it is free, since a few files are often most of the bytes.
    let scan_some = || {
        let (mut scanner, mut facts) = (granted.check.plugin.scanner()?, Vec::new());
        while let Some(entry) = files.get(next.fetch_add(1, Ordering::Relaxed)) {
            let fact = scanner
                .scan(options, &entry.path, &granted.content(at, entry)?)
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
    let each: Vec<Vec<_>> =
        (0..instances).into_par_iter().map(|_| scan_some().inspect_err(stop_the_rest)).collect::<Result<_>>()?;
    Ok(each.into_iter().flatten().collect())
}
