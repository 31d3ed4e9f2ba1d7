//! The failed entries that runners make up when a module cannot be loaded or set up.

use crate::formats::tap::is_script;

/// The module that an entry stands for, if it is no test. Empty when the error hid no tests.
///
/// Such an entry goes away once it is mended, which must not count as a removed test.
pub fn stands_for(suite: &str, class: &str, name: &str, message: &str) -> Option<String> {
    const JEST: &str = "Test suite failed to run";
    let first_word = name.split(' ').next().unwrap_or_default();
    let is_hook = |when| {
        ["all", "each"]
            .iter()
            .any(|what| name.contains(&format!("\"{when} {what}\" hook")))
    };

    let is_pytest_module = message == "collection failure";
    let is_vitest_file_or_surefire_class = name.contains('.') && name == class && name == suite;
    let is_node_file = is_script(name) && message == "test failed";
    let is_jvm_class = matches!(name, "initializationError" | "classMethod")
        || (name.is_empty() && !class.is_empty());
    let module = if is_pytest_module && !class.is_empty() {
        return Some(format!("{class}.{name}"));
    } else if is_pytest_module
        || is_vitest_file_or_surefire_class
        || is_node_file
        || class.starts_with("unittest.loader.")
        || class.contains(JEST)
        || name.contains(JEST)
        || is_hook("before")
    {
        name
    } else if is_jvm_class {
        class
    } else if matches!(first_word, "setUpClass" | "setUpModule") {
        name.split(['(', ')']).nth(1).unwrap_or(class)
    } else if message == "internal error"
        || is_hook("after")
        || matches!(first_word, "tearDownClass" | "tearDownModule")
        // A Go package that does not build may have no tests.
        || matches!(name, "[build failed]" | "[setup failed]" | "TestMain" | "executionError")
    {
        ""
    } else {
        return None;
    };
    Some(module.to_owned())
}
