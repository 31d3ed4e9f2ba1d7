//! Plugins and packs from elsewhere.

mod downloads;
mod editing;
mod packs;
mod policy;
mod signing;
mod teams;

use crate::support::Project;

const CHECK: [&str; 2] = ["check", "--trust"];

/// What it has in its cache is what it fetched.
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
