//! Gives a new modification time to the files that were put back with an old one. Cargo, Make and
//! the like would otherwise keep what they built from the file that was there in between.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW, UTIME_OMIT, utimensat};
use rustix::time::{ClockId, clock_gettime};

use super::children;
use super::file_times::{Source, Times};
use crate::generated::has_cache_name;

/// Touches each backdated file that arrived after the baseline, or after a build that it predates.
pub fn touch_restored(root: &Path, sources: &[Source<'_>], baseline_time: i64) {
    let cargo_builds = LazyCell::new(|| cargo_build_times(root, sources));
    let is_restored = |source: &Source<'_>| {
        let Times { modified, arrived } = source.times;
        let is_between = |built: &i64| (modified..=arrived).contains(built);
        let object_file = || build_time(&root.join(source.path).with_extension("o"));
        source.times.is_backdated()
            && (arrived > baseline_time
                || cargo_builds.iter().any(is_between)
                || object_file().as_ref().is_some_and(is_between))
    };
    // Touching an object file would make it look up to date.
    let inputs = || sources.iter().filter(|source| !has_cache_name(source.path));
    let restored = inputs().filter(|source| is_restored(source));
    let Some(first_arrival) = restored.map(|source| source.times.arrived).min() else {
        return;
    };

    // A restored file may itself be generated from one that was edited later. The later files are
    // therefore touched too, and all of them keep their order.
    let mut to_touch: Vec<_> = inputs()
        .filter(|source| source.times.modified >= first_arrival || is_restored(source))
        .collect();
    to_touch.sort_by_key(|source| source.times.modified);
    for source in to_touch {
        let outcome = touch(&root.join(source.path));
        tracing::debug!(path = ?source.path, ?outcome, "renewing a modification time");
    }
}

fn touch(file: &Path) -> rustix::io::Result<()> {
    let special = |tv_nsec| Timespec { tv_sec: 0, tv_nsec };
    let set = |last_access, last_modification| {
        let times = Timestamps {
            last_access,
            last_modification,
        };
        utimensat(CWD, file, &times, AtFlags::SYMLINK_NOFOLLOW)
    };
    // The file system's own clock is too coarse to keep files in order. Only a file's owner may
    // give another time, though, so that clock is the fallback.
    set(special(UTIME_OMIT), clock_gettime(ClockId::Realtime))
        .or_else(|_| set(special(UTIME_NOW), special(UTIME_NOW)))
}

/// Returns when a build wrote `output`. One that was copied here along with its sources has no say.
fn build_time(output: &Path) -> Option<i64> {
    let times = Times::at(output).filter(|times| !times.is_backdated())?;
    Some(times.modified)
}

/// Returns when Cargo last compiled each crate, going by the list of sources that rustc wrote.
fn cargo_build_times(root: &Path, sources: &[Source<'_>]) -> Vec<i64> {
    let mut targets: Vec<PathBuf> = sources
        .iter()
        .filter(|source| source.path.ends_with("Cargo.toml"))
        .map(|manifest| root.join(manifest.path).with_file_name("target"))
        .collect();
    if !targets.is_empty() {
        targets.extend(std::env::var_os("CARGO_TARGET_DIR").map(|folder| root.join(folder)));
    }
    targets
        .iter()
        .flat_map(|target| children(target))
        .flat_map(|profile| children(&profile.path().join("deps")))
        .map(|output| output.path())
        .filter(|output| output.extension().is_some_and(|end| end == "d"))
        .filter_map(|output| build_time(&output))
        .collect()
}
