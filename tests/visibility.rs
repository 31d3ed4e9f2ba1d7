//! Tests which files a check sees, and that its result names the rest.

mod git;
mod hiding;
mod home;
mod ignores;
mod naming;
