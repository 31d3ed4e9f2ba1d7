//! What holds for every git that runs under goalpost, whoever starts it.

use std::process::Command;
use std::time::Duration;

use super::Timeout;

pub const GIT_TIMEOUT: Timeout = Timeout {
    variable: "GOALPOST_GIT_TIMEOUT",
    default: Duration::from_mins(10),
    advice: "look for a filter, a helper or a server that hangs",
};

/// git sets these for its hooks and aliases, and they point any other git at that one repository.
/// `GIT_CONFIG_COUNT` is not among them: only people set it, for the likes of `safe.directory`.
const REPOSITORY_VARIABLES: [&str; 17] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_INTERNAL_SUPER_PREFIX",
    "GIT_NAMESPACE",
    "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_REPLACE_REF_BASE",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// Makes any git under `command` find its repository by its folder, as it would outside a git hook.
pub fn remove_git_variables(command: &mut Command) {
    for variable in REPOSITORY_VARIABLES {
        command.env_remove(variable);
    }
}
