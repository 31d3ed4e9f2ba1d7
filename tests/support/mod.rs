//! Helpers that the end-to-end tests share.

mod assertions;
pub mod component;
pub mod model;
mod process;
mod project;
mod rpc;
pub mod servers;
mod terminal;
mod tree;
mod wire;

pub use assertions::{assert_has, assert_lacks, ensure_current, eventually};
pub use model::{Answer, Model};
pub use process::{Finished, Running};
pub use project::Project;
pub use tree::Tree;

pub const GOALPOST: &str = env!("CARGO_BIN_EXE_goalpost");

/// In the flags of a run, this marks the next one as the condition, to replace the default.
pub const CONDITION: &str = "CONDITION";

/// The flags of a goal that the checks alone decide.
pub const THREE_STEPS: [&str; 4] = ["--check", "[ $(wc -l < steps) = 3 ]", "--evaluator", "none"];
pub const DONE: [&str; 4] = ["--check", "test -f done", "--evaluator", "none"];

/// Returns the flags of [`DONE`], followed by `flags`.
pub fn with(flags: &[&'static str]) -> Vec<&'static str> {
    [&DONE[..], flags].concat()
}
