//! Injects faults, to test that a goal is never wrongly met, never runs for ever, and is never
//! lost.

#[cfg(target_os = "linux")]
mod crashes;
#[cfg(target_os = "linux")]
mod floods;
mod growth;
mod interruptions;
mod outages;
mod plugins;
mod races;
mod secrets;
mod workspaces;

#[cfg(target_os = "linux")]
use std::process::Command;

#[cfg(target_os = "linux")]
use crate::support::{Finished, Project};

/// Returns a number below `limit` that depends only on `seed`.
fn seeded(seed: u64, limit: u64) -> u64 {
    let hash = blake3::hash(&seed.to_le_bytes());
    u64::from_le_bytes(*hash.as_bytes().first_chunk().unwrap()) % limit
}

/// Returns the seeds to try. There are `usual` many, unless `GOALPOST_SEEDS` gives a count.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("GOALPOST_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

/// Lists the running processes that the project started, which are known by their HOME.
#[cfg(target_os = "linux")]
fn survivors(project: &Project) -> Vec<String> {
    let home = format!(
        "HOME={}/home\0",
        project.path("..").canonicalize().unwrap().display()
    );
    let processes = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .map(|process| process.path());
    let has_home = |process: &std::path::PathBuf| {
        std::fs::read(process.join("environ"))
            .is_ok_and(|all| String::from_utf8_lossy(&all).contains(&home))
    };
    processes
        .filter(has_home)
        .filter_map(|process| std::fs::read_to_string(process.join("cmdline")).ok())
        .collect()
}

/// Runs `command`, and also returns its peak memory in MB, not counting its children.
#[cfg(target_os = "linux")]
fn with_peak(command: &mut Command) -> (Finished, u64) {
    let child = command.spawn().unwrap();
    let status = format!("/proc/{}/status", child.id());
    let watcher = std::thread::spawn(move || {
        let read = || {
            let text = std::fs::read_to_string(&status).ok()?;
            let (_, peak) = text.split_once("VmHWM:")?;
            peak.split_whitespace().next()?.parse::<u64>().ok()
        };
        std::iter::from_fn(read)
            .inspect(|_| std::thread::sleep(std::time::Duration::from_millis(5)))
            .max()
            .unwrap()
    });
    let finished = child.wait_with_output().unwrap().into();
    let peak_kib = watcher.join().unwrap();
    (finished, peak_kib * 1024 / 1_000_000)
}
