//! Parses files, flags and the environment. It resolves nothing: that is `plan`'s job.

mod choices;
mod environment;
mod project;
mod source;
mod user;
mod values;

pub use choices::{Agent, Choices, EvaluatorSpec, WorkerSpec};
pub use environment::Environment;
pub use project::{CheckConfig, Project, When};
pub use source::{Mistake, Source};
pub use user::UserConfig;
pub use values::{parse_cost, parse_duration, strings};
