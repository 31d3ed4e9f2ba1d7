//! Starts the build cache of the scratch copies from the workspace's own, so that the first rerun
//! does not build every dependency again.
//!
//! The files are copied, because Cargo rewrites some in place. It finds the project's own crates
//! out of date, since the copy's sources are newer than any of them.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rayon::prelude::*;

use super::copy_with_time;

/// Most of a larger `target` is left over from earlier builds, so it is not worth copying.
const MAX_SEED_BYTES: u64 = 8 << 30;

/// Fills `cache` from `target`, unless it exists. `staging` is a free path beside it, so that Cargo
/// never finds a library that was only half copied.
pub fn seed(target: &Path, cache: &Path, staging: &Path) -> io::Result<()> {
    if cache.exists() {
        return Ok(());
    }
    let walk = ignore::WalkBuilder::new(target.join("debug"))
        .standard_filters(false)
        .filter_entry(|child| child.file_name() != "incremental")
        .build();
    let mut files = Vec::new();
    let mut bytes = 0;
    std::fs::create_dir_all(staging)?;
    for child in walk.flatten() {
        let (Ok(metadata), Ok(path)) = (child.metadata(), child.path().strip_prefix(target)) else {
            continue;
        };
        // Outside `build`, a program is one of the project's own, and will be linked again.
        let is_own_program = metadata.permissions().mode() & 0o100 != 0
            && path.extension().is_none()
            && !path.starts_with("debug/build");
        if metadata.is_dir() {
            std::fs::create_dir_all(staging.join(path))?;
        } else if metadata.is_file() && !is_own_program {
            bytes += metadata.len();
            files.push(path.to_owned());
        }
    }
    if bytes <= MAX_SEED_BYTES {
        let copy = |path| copy_with_time(&target.join(path), &staging.join(path));
        files.par_iter().try_for_each(copy)?;
    }
    std::fs::rename(staging, cache)
}
