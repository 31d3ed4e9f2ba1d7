//! goalpost drives a coding agent until a goal holds. `docs/architecture.md` has the code map.

mod agents;
mod app;
mod authoring;
mod checks;
mod cli;
mod config;
mod dispatch;
mod engine;
mod evaluator;
mod flags;
mod generated;
mod goal;
mod hint;
mod hook;
mod model;
mod notice;
mod plan;
mod process;
mod registry;
mod reviewer;
mod sandbox;
mod secrets;
mod store;
mod text;
mod view;
mod web;
mod workspace;

/// A snapshot makes many small allocations on several threads, where the system's allocator is
/// slow.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    dispatch::run().into()
}
