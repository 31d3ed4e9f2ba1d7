//! Scans files on every core, and reuses a fact while plugin, options, path and content are equal.

use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::inputs::Granted;
use crate::sandbox::{Inputs, Revision, Scanner};
use crate::workspace::{ContentId, Entry};

const FACT_CACHE: &str = "facts-1";
const MAX_FACT_BYTES: usize = 256 << 20;

type Facts = HashMap<(String, ContentId), Option<String>>;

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
    let mut facts: Facts = workspace.cache.load(FACT_CACHE, &key).unwrap_or_default();
    let identity = |entry: &Entry| (entry.path.clone(), entry.id);

    let files = granted.files(at)?;
    let unknown: Vec<&Entry> = files.iter().copied().filter(|entry| !facts.contains_key(&identity(entry))).collect();
    let total = AtomicUsize::new(0);
    let scan = |scanner: &mut Option<Scanner>, entry: &&Entry| {
        let content = granted.content(at, entry)?;
        // One that has failed is in no state for another file, so it is put back only on success.
        let mut ready = scanner.take().map_or_else(|| check.plugin.scanner(), Ok)?;
        let fact = ready.scan(&options, &entry.path, &content).with_context(|| format!("scanning {}", entry.path))?;
        *scanner = Some(ready);
        let bytes = fact.as_ref().map_or(0, String::len);
        ensure!(
            total.fetch_add(bytes, Ordering::Relaxed) + bytes <= MAX_FACT_BYTES,
            "the plugin's facts come to more than 256 MiB"
        );
        Ok((identity(entry), fact))
    };
    // Few and long runs, because each starts an instance that must compile its patterns again.
    let run_length = (unknown.len() / (4 * rayon::current_num_threads())).max(32);
    let scanned: Vec<_> = unknown.par_iter().with_min_len(run_length).map_init(|| None, scan).collect::<Result<_>>()?;
    facts.extend(scanned);

    let gathered =
        files.iter().filter_map(|entry| Some((entry.path.clone(), facts[&identity(entry)].clone()?))).collect();
    if !unknown.is_empty() {
        facts.retain(|(path, id), _| granted.holds(path, *id));
        workspace.cache.save(FACT_CACHE, &key, &facts);
    }
    Ok(gathered)
}
