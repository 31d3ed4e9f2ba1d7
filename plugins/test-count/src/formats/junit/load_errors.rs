//! The failed entries that runners make up when a module cannot be loaded or set up.

const SCRIPT_ENDINGS: [&str; 6] = [".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"];

/// Such an entry goes away once it is mended, which must not count as a removed test.
pub fn stands_for_no_test(suite: &str, class: &str, name: &str, message: &str) -> bool {
    let is_script = SCRIPT_ENDINGS.iter().any(|ending| name.ends_with(ending));
    let pytest = matches!(message, "collection failure" | "internal error");
    let unittest =
        class.starts_with("unittest.loader.") || matches!(name.split(' ').next(), Some("setUpClass" | "setUpModule"));
    let jvm = matches!(name, "initializationError" | "classMethod") || (name.is_empty() && !class.is_empty());
    let jest = [class, name].iter().any(|text| text.contains("Test suite failed to run"));
    let mocha = name.contains(" all\" hook") || name.contains(" each\" hook");
    let vitest_or_old_surefire = name.contains('.') && name == class && name == suite;
    let node = is_script && message == "test failed";
    let go = matches!(name, "[build failed]" | "[setup failed]" | "TestMain");
    pytest || unittest || jvm || jest || mocha || vitest_or_old_surefire || node || go
}
