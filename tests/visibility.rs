//! Which files a check sees, and that the rest is named.
