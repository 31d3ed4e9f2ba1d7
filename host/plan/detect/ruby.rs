//! Detects `RSpec`, Minitest and test-unit, and runs them through Bundler if the project uses it.

use super::folder::{ends_with_any, file_name};
use super::others::is_on_path;
use super::{Ecosystem, Folder, Toolchain};

/// Neither Minitest nor test-unit has a command of its own that finds the tests.
const LOAD_TESTS: &str = r#"ruby -Ilib -Itest -Ispec -e 'Dir["{test,spec}/**/{test_*,*_test,*_spec}.rb"].sort.each { |file| require "./#{file}" }' -- -v"#;
/// The gem minitest-reporters replaces Minitest's own output, and obeys these variables.
const JUNIT_REPORTER: &str =
    r#"MINITEST_REPORTER=JUnitReporter MINITEST_REPORTERS_REPORTS_DIR="$GOALPOST_OUT" "#;

pub const RUBY: Ecosystem = Ecosystem {
    name: "ruby",
    is_manifest: |name| name == "Gemfile" || ends_with_any(name, &[".gemspec"]),
    is_test,
    detect,
    ..Ecosystem::DEFAULT
};

fn is_test(path: &str) -> bool {
    file_name(path).strip_suffix(".rb").is_some_and(|stem| {
        stem.starts_with("test_")
            || stem.starts_with("spec_")
            || ends_with_any(stem, &["_test", "_spec"])
    })
}

fn detect(folder: &Folder) -> Option<Toolchain> {
    let has_tests = |name| folder.subfolder(name).files().any(is_test);
    let mentions = |name, texts: &[&str]| folder.subfolder(name).any_file_contains(&[".rb"], texts);
    let bundle = if folder.has("Gemfile.lock") && is_on_path("bundle") {
        "bundle exec "
    } else {
        ""
    };
    let rakefile = folder.text("Rakefile");
    let is_minitest = |name| {
        mentions(
            name,
            &["minitest", "rails/test_help", "active_support/test"],
        )
    };

    let is_test_unit = |name| mentions(name, &["test/unit", "test-unit"]);

    let mut by_exit_code = false;
    let (runner, test) = if has_tests("spec")
        && (folder.has(".rspec") || !mentions("spec", &["minitest/"]))
    {
        (
            "RSpec",
            format!(
                r#"{bundle}rspec --no-fail-fast --format json --out "$GOALPOST_OUT/rspec.json""#
            ),
        )
    } else if let Some(tests) = ["test", "spec"]
        .into_iter()
        .find(|name| has_tests(name) && (is_minitest(name) || is_test_unit(name)))
    {
        let reporter = if mentions(tests, &["Reporters.use!"]) {
            JUNIT_REPORTER
        } else {
            ""
        };
        let command = if folder.has("config/application.rb") && folder.has("bin/rails") {
            "bin/rails test -v".to_owned()
        } else if rakefile.contains("TestTask.new do") || rakefile.contains("TestTask.new(:test)") {
            format!("{bundle}rake test TESTOPTS=-v")
        } else {
            format!("{bundle}{LOAD_TESTS}")
        };
        let runner = if is_test_unit(tests) {
            "test-unit"
        } else {
            "Minitest"
        };
        (runner, format!("{reporter}{command}"))
    } else if has_tests("test") && rakefile.contains("test") {
        by_exit_code = true;
        ("rake test", format!("{bundle}rake test"))
    } else {
        return None;
    };
    Some(Toolchain {
        runner,
        test,
        by_exit_code,
        has_tests: true,
        test_paths: Vec::from_iter(
            (runner == "RSpec" && is_minitest("test")).then(|| "spec".to_owned()),
        ),
        ..Toolchain::default()
    })
}
