//! Plugins and packs from elsewhere.

mod downloads;
mod editing;
mod packs;
mod policy;
mod servers;
mod signing;
mod teams;

use crate::support::Project;

const CHECK: [&str; 2] = ["check", "--trust"];

/// With a cache of its own, so that what it has is what it fetched.
fn team() -> Project {
    let project = Project::new();
    let cache = project.path("../cache");
    std::fs::create_dir_all(cache.join("goalpost")).unwrap();
    // Compiling the bundled plugins again would only cost time.
    let compiled = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache/goalpost/compiled-2");
    std::fs::create_dir_all(&compiled).unwrap();
    std::os::unix::fs::symlink(compiled, cache.join("goalpost/compiled-2")).unwrap();
    project.env("XDG_CACHE_HOME", cache.to_str().unwrap())
}

fn forget_downloads(project: &Project) {
    project.sh("rm -rf ../cache/goalpost/downloads-1");
}

fn passing() -> Vec<u8> {
    crate::support::component::plugin("", "")
}

fn failing() -> Vec<u8> {
    crate::support::component::plugin("", "(i32.store8 (i32.const 68) (i32.const 1))")
}
