//! Tells from its path whether a whole file belongs to the tests.

/// Everything in a folder of one of these names belongs to the tests, at any depth. The names are
/// compared without their `-` and `_`.
const TEST_FOLDERS: [&str; 13] = [
    "test",
    "testdata",
    "testfixtures",
    "testhelper",
    "testhelpers",
    "testkit",
    "testlib",
    "tests",
    "testsuite",
    "testsupport",
    "testtools",
    "testutil",
    "testutils",
];
/// Products have modules of these names too, so the code in one counts only at the top level, or
/// between double underscores as in `__mocks__`.
const AMBIGUOUS_FOLDERS: [&str; 12] = [
    "cassettes",
    "e2e",
    "expected",
    "fakes",
    "fixtures",
    "golden",
    "mocks",
    "snapshots",
    "spec",
    "specs",
    "support",
    "testing",
];
const TEST_STEMS: [&str; 12] = [
    "run-tests",
    "run_tests",
    "runtests",
    "setuptests",
    "test",
    "test-helpers",
    "test-setup",
    "test-utils",
    "testhelpers",
    "tests",
    "testutil",
    "testutils",
];
/// A name counts if it has one of these after a dot, as in `cart.test.ts` and `page.html.golden`.
const TEST_INFIXES: [&str; 9] = [
    "ambr", "approved", "expected", "golden", "snap", "spec", "test", "test-d", "verified",
];
const RUNNER_FILES: [&str; 9] = [
    ".coveragerc",
    ".pytest.ini",
    ".pytest.toml",
    ".rspec",
    "conftest.py",
    "nextest.toml",
    "pytest.ini",
    "pytest.toml",
    "sitecustomize.py",
];
const RUNNER_PREFIXES: [&str; 8] = [
    ".mocharc",
    "ava.config.",
    "jest.",
    "karma.conf",
    "phpunit.xml",
    "vitest.",
    "vitest-setup.",
    "jest-setup.",
];
const CODE_EXTENSIONS: [&str; 23] = [
    "c", "cc", "cjs", "cpp", "cs", "cts", "ex", "go", "h", "java", "js", "jsx", "kt", "mjs", "mts",
    "php", "py", "rb", "rs", "sh", "swift", "ts", "tsx",
];

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn extension(path: &str) -> &str {
    file_name(path).rsplit_once('.').map_or("", |(_, end)| end)
}

pub fn is_code(path: &str) -> bool {
    CODE_EXTENSIONS.contains(&extension(path).to_ascii_lowercase().as_str())
}

/// Returns whether the file decides which tests run, or how.
pub fn is_runner_config(path: &str) -> bool {
    let name = file_name(path).to_ascii_lowercase();
    let is_source = path.split('/').any(|folder| folder == "src");
    let has_prefix = |prefix: &&str| name.starts_with(prefix);
    RUNNER_FILES.contains(&name.as_str())
        || (RUNNER_PREFIXES.iter().any(has_prefix) && (!is_source || name.contains("setup")))
}

pub fn is_test_file(path: &str) -> bool {
    let lowercase = path.to_ascii_lowercase();
    let mut folders = lowercase.split('/');
    let name = folders.next_back().unwrap_or_default();
    let is_data = !is_code(path);
    let is_test_folder = |(depth, folder): (usize, &str)| {
        let bare = folder.replace(['-', '_'], "");
        TEST_FOLDERS.contains(&bare.as_str())
            || [".tests", "-tests", "_tests"]
                .iter()
                .any(|end| folder.ends_with(end))
            || (AMBIGUOUS_FOLDERS.contains(&bare.as_str())
                && (depth == 0 || is_data || folder.starts_with("__")))
    };
    if is_runner_config(path) || folders.enumerate().any(is_test_folder) {
        return true;
    }

    let mut parts = name.split('.');
    let stem = parts.next().unwrap_or_default();
    let mut words = stem.split(['_', '-']);
    // Only Java and its like mark a test by a capital, and `Contest.java` is not one.
    let cased_stem = file_name(path).split('.').next().unwrap_or_default();
    let is_jvm_style = matches!(extension(name), "java" | "kt" | "cs" | "php" | "swift");
    TEST_STEMS.contains(&stem)
        || stem.starts_with("test_")
        || stem.ends_with("_test")
        || stem.ends_with("_tests")
        || name.ends_with("_spec.rb")
        || parts.any(|part| TEST_INFIXES.contains(&part))
        || (is_jvm_style && (cased_stem.ends_with("Test") || cased_stem.ends_with("Tests")))
        || (is_data && words.any(|word| matches!(word, "expected" | "golden")))
}
