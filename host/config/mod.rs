//! Parses config files, flags and the environment. Resolving them into settings is left to `plan`.

mod choices;
mod edit;
mod environment;
mod project;
mod registry_rules;
mod source;
mod toml_errors;
mod user;
mod values;

pub use choices::Choices;
pub use edit::Editor;
pub use environment::Environment;
pub use project::{CheckConfig, Project, When};
pub use registry_rules::RegistryRules;
pub use source::{InvalidValue, Source};
pub use user::UserConfig;
pub use values::{parse_cost, parse_duration, parse_maximized, parse_minimized, strings};
