//! Recognises the failed entries that runners invent when a module cannot be loaded or set up.
//!
//! Such an entry disappears once the error is fixed, which must not count as a removed test.

use crate::formats::is_javascript_file;

const JEST_SUITE_ERROR: &str = "Test suite failed to run";

pub enum EntryKind {
    Test,
    /// The entry stands for the module of this name, whose tests did not run.
    LoadError(String),
    /// The entry is an error outside any test that kept none from running, such as in a teardown.
    OtherError,
}

/// Says what a failed `<testcase>` stands for. `message` is the attribute of its failure.
pub fn classify(suite: &str, class: &str, name: &str, message: &str) -> EntryKind {
    match unloaded_module(suite, class, name, message) {
        Some(module) if module.is_empty() => EntryKind::OtherError,
        Some(module) => EntryKind::LoadError(module),
        None if is_other_error(name, message) => EntryKind::OtherError,
        None => EntryKind::Test,
    }
}

fn unloaded_module(suite: &str, class: &str, name: &str, message: &str) -> Option<String> {
    let is_pytest_module = message == "collection failure";
    if is_pytest_module && !class.is_empty() {
        return Some(format!("{class}.{name}"));
    }
    let is_vitest_file_or_surefire_class = name.contains('.') && name == class && name == suite;
    let is_node_file = is_javascript_file(name) && message == "test failed";
    let is_jvm_class = matches!(name, "initializationError" | "classMethod")
        || (name.is_empty() && !class.is_empty());
    let module = if is_pytest_module
        || is_vitest_file_or_surefire_class
        || is_node_file
        || class.starts_with("unittest.loader.")
        || class.contains(JEST_SUITE_ERROR)
        || name.contains(JEST_SUITE_ERROR)
        || is_mocha_hook(name, "before")
    {
        name
    } else if is_jvm_class {
        class
    } else if matches!(first_word(name), "setUpClass" | "setUpModule") {
        name.split(['(', ')']).nth(1).unwrap_or(class)
    } else {
        return None;
    };
    Some(module.to_owned())
}

fn is_other_error(name: &str, message: &str) -> bool {
    // A Go package that does not build is not a load error, because it may never have had tests.
    let is_go_package = matches!(name, "[build failed]" | "[setup failed]" | "TestMain");
    is_go_package
        || name == "executionError"
        || message == "internal error"
        || is_mocha_hook(name, "after")
        || matches!(first_word(name), "tearDownClass" | "tearDownModule")
}

fn is_mocha_hook(name: &str, when: &str) -> bool {
    ["all", "each"]
        .iter()
        .any(|what| name.contains(&format!("\"{when} {what}\" hook")))
}

fn first_word(name: &str) -> &str {
    name.split(' ').next().unwrap_or_default()
}
