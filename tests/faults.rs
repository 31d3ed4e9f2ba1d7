//! Under any fault a goal is never met wrongly, never runs on for ever, and is never lost.

#[cfg(target_os = "linux")]
mod crashes;
#[cfg(target_os = "linux")]
mod floods;
mod growth;
mod outages;
mod plugins;
mod races;
mod secrets;
mod workspaces;

use std::process::Command;

use crate::support::{Finished, Project};

/// A number below `limit` that depends only on `seed`.
fn seeded(seed: u64, limit: u64) -> u64 {
    u64::from_le_bytes(
        *blake3::hash(&seed.to_le_bytes())
            .as_bytes()
            .first_chunk()
            .unwrap(),
    ) % limit
}

/// How many seeds to try: `usual`, or `GOALPOST_SEEDS` for a longer run.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("GOALPOST_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

/// The processes that have the project's home, which is all that it ever started.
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

/// Runs it, and gives the most memory that it held, in MB. Its children's does not count.
#[cfg(target_os = "linux")]
fn with_peak(command: &mut Command) -> (Finished, u64) {
    let child = command.spawn().unwrap();
    let status = format!("/proc/{}/status", child.id());
    let watcher = std::thread::spawn(move || {
        let read = || {
            std::fs::read_to_string(&status)
                .ok()?
                .split("VmHWM:")
                .nth(1)?
                .split_whitespace()
                .next()?
                .parse::<u64>()
                .ok()
        };
        std::iter::from_fn(read)
            .inspect(|_| std::thread::sleep(std::time::Duration::from_millis(5)))
            .max()
            .unwrap()
    });
    (
        child.wait_with_output().unwrap().into(),
        watcher.join().unwrap() * 1024 / 1_000_000,
    )
}
