//! Parses files, flags and the environment. It resolves nothing: that is `plan`'s job.

mod choices;
mod edit;
mod environment;
mod project;
mod sharing;
mod source;
mod user;
mod values;

pub use choices::Choices;
pub use edit::Editor;
pub use environment::Environment;
pub use project::{CheckConfig, Project, When};
pub use sharing::Sharing;
pub use source::{Mistake, Source};
pub use user::UserConfig;
pub use values::{parse_cost, parse_duration, strings};
