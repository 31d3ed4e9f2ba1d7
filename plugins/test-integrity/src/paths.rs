//! Classifies files by their paths alone.

use crate::{
    languages,
    lazy_regex::{LazyRegex, regex},
};

static TEST_FOLDER: LazyRegex =
    regex(r"(?i)(^|/)(\w+[._-])?(tests?|specs?|__tests__|e2e|testing)/|(^|/)conftest\.py$");
static IGNORED_FOLDER: LazyRegex = regex(
    r"(^|/)(\.[^/]+|node_modules|site-packages|venv|vendor|third_party|build|dist|target|testdata|__pycache__)/",
);

/// How likely a runner is to find a test. The variants are ordered from least to most likely.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Discovery {
    Never,
    /// It is among the tests, but under a name that is run only if config or an import asks for it.
    Possible,
    /// The runner collects it by default.
    Collected,
}

pub fn discovery(path: &str) -> Discovery {
    match languages::of(path) {
        Some(_) if is_in_ignored_folder(path) => Discovery::Never,
        Some(language) if language.collected.is_match(path) => Discovery::Collected,
        Some(_) if is_in_test_folder(path) => Discovery::Possible,
        _ => Discovery::Never,
    }
}

pub fn is_in_test_folder(path: &str) -> bool {
    TEST_FOLDER.is_match(path)
}

/// Returns whether `path` is in a folder of build output, data or vendored code.
pub fn is_in_ignored_folder(path: &str) -> bool {
    // Under `src`, folders such as `build` and `target` are modules, so only the part above it
    // counts.
    let above_src = path.split_once("src/").map_or(path, |(above, _)| above);
    IGNORED_FOLDER.is_match(above_src)
}

/// Returns the folder of `path` with its trailing slash. It is empty for a file at the top level.
pub fn folder(path: &str) -> &str {
    let end = path.rfind('/').map_or(0, |slash| slash + 1);
    &path[..end]
}

pub fn file_name(path: &str) -> &str {
    &path[folder(path).len()..]
}
