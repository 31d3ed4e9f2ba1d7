//! Operations on text that came from a user, a worker or a plugin. Each file has one job, and is
//! imported by its own name.

pub mod encoding;
pub mod prompt;
pub mod template;
pub mod terminal;
pub mod truncate;
