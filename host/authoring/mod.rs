//! Creates, builds and tests a plugin's project, for people who write plugins.

mod build;
mod case;
mod expected;
mod kit;
mod options;
mod project;
mod record;
mod reruns;
mod scaffold;
mod test;

pub use build::{Built, build};
pub use kit::Language;
pub use options::{OptionRow, option_rows};
pub use project::{PluginProject, component_in};
pub use record::{CaseDestination, Recorded};
pub use scaffold::scaffold;
pub use test::{CaseResult, TestRequest, TestedCase, test};
