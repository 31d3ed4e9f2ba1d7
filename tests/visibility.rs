//! Which files a check sees, and that the rest is named.

mod git;
mod hiding;
mod home;
mod ignores;
mod naming;
