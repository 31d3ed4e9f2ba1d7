//! Tests publishing, fetching and pinning plugins and packs.

mod downloads;
mod editing;
mod packs;
mod policy;
mod signing;
mod teams;

use crate::support::Project;

const CHECK: [&str; 2] = ["check", "--trust"];

/// Returns a project with its own download cache, which holds only what it has fetched itself.
fn team() -> Project {
    Project::with_own_cache()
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
