//! Resolves flags, config, packs and trust into one plan, which is frozen when the goal is set.

mod all_pass;
mod check;
mod code;
mod configured;
mod detect;
mod inputs;
mod layers;
mod manifest;
mod offer;
mod packs;
mod plugins;
mod resolved;
mod resolver;
mod selection;
mod sources;
mod trust;

pub use all_pass::{TestsToPass, may_say_which_tests, require_all_pass, tests_to_pass};
pub use code::Code;
pub use configured::ConfiguredChecks;
pub use detect::{Detected, TestedFolders};
pub use inputs::{PlanInputs, Repeat};
pub use layers::{Layer, Layers, with_source_context};
pub use manifest::Manifest;
pub use offer::{Needs, Offer};
pub use plugins::LoadedPlugin;
pub use resolved::{Mode, Plan};
pub use resolver::{PluginOrPack, Resolver};
pub use selection::{Selection, ensure_named};
pub use sources::{Scope, Sources, UsedSource};
pub use trust::{Grant, TrustStore};
