//! The front door for people who write plugins: `plugin new`, `build`, `test` and `inspect`.

mod build;
mod case;
mod expected;
mod inspect;
mod kit;
mod options;
mod project;
mod record;
mod scaffold;
mod test;

pub use build::build;
pub use inspect::inspect;
pub use kit::Language;
pub use project::component_in;
pub use record::record;
pub use scaffold::scaffold;
pub use test::{TestFlags, test};
