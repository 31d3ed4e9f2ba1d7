//! One dialect of globs, for the host and for plugins.
