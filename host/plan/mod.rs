//! Resolves flags, config, packs and trust into one plan, which is frozen when the goal is set.

mod check;
mod code;
mod detect;
mod draft;
mod inputs;
mod layers;
mod manifest;
mod packs;
mod plugins;
mod resolved;
mod resolver;
mod selection;
mod sources;
mod trust;

pub use code::Code;
pub use detect::Detected;
pub use draft::Draft;
pub use inputs::{PlanInputs, Repeat};
pub use layers::{Layer, Layers, with_source_context};
pub use manifest::Manifest;
pub use plugins::LoadedPlugin;
pub use resolved::{Mode, Plan};
pub use resolver::{PluginOrPack, Resolver};
pub use selection::{Selection, ensure_named};
pub use sources::{Scope, Sources, UsedSource};
pub use trust::{Grant, TrustStore};
