//! The `acp:` worker.
