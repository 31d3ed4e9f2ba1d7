//! Finds a folder of the user's that a variable may move, as the XDG variables do.

use std::path::PathBuf;

/// Returns the absolute path in `variable`, or else `default` in the home folder. An account with
/// no home, as in a container, needs only the variable.
pub fn user_folder(variable: &str, default: &str) -> Option<PathBuf> {
    let named = std::env::var_os(variable).map(PathBuf::from);
    named
        .filter(|path| path.is_absolute())
        .or_else(|| Some(std::env::home_dir()?.join(default)))
}
