//! The use cases of the `plugin` commands.

mod add;
mod authoring;
mod list;
mod publish;
mod remove;
mod summary;
mod update;

use anyhow::Result;

pub use add::{AddRequest, Added};
pub use authoring::{Inspected, RecordRequest};
pub use list::Listed;
pub use summary::Summary;
pub use update::{PinChange, UpdateRequest};

use crate::config::Editor;
use crate::plan::{ConfiguredChecks, Grant, Layer, Layers, Scope, Sources};

/// Resolves everything that the workspace's config and `policies` name.
fn resolve_workspace(sources: &mut Sources<'_>, policies: &[String]) -> Result<Layers> {
    let layers = Layers::of_workspace(sources, policies)?;
    ConfiguredChecks::resolve_all(sources, &layers)?;
    Ok(layers)
}

/// The layers that would apply with the config as `editor` has it. That config comes last.
fn edited_layers(editor: &Editor, sources: &mut Sources<'_>) -> Result<Layers> {
    let mut layers = Layers::of_policies(sources, &[])?;
    let scope = Scope::of_folder(sources.resolver.root());
    layers.add(sources, Layer::new(editor.source(), scope)?)?;
    Ok(layers)
}

/// Writes the edited config and its lock file, but only if that config resolves.
fn save_if_valid(editor: &Editor, sources: &mut Sources<'_>) -> Result<Vec<Grant>> {
    let layers = edited_layers(editor, sources)?;
    let grants = ConfiguredChecks::resolve_all(sources, &layers)?;
    sources.save_exactly()?;
    editor.save()?;
    Ok(grants)
}
