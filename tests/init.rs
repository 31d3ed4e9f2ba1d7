//! Tests `init`, and the default checks of a workspace that has no config.

use crate::support::{Model, Project, assert_has, assert_lacks};

/// `files` is `path` or `path=content`, separated by `|`.
pub fn project_of(files: &str) -> Project {
    let project = Project::new();
    for file in files.split('|').filter(|file| !file.is_empty()) {
        let (path, content) = file.split_once('=').unwrap_or((file, ""));
        project.write(path, content);
    }
    project
}

pub fn config_of(project: &Project, flags: &[&str]) -> toml::Table {
    project.goalpost(&[&["init"], flags].concat()).exits(0);
    project.goalpost(&["trust"]).exits(0);
    project.read("goalpost.toml").parse().unwrap()
}

#[test]
fn each_runner_is_run_the_projects_own_way() {
    for (files, command) in [
        (
            "Cargo.toml|src/lib.rs=#[test]",
            "cargo test --workspace --no-fail-fast",
        ),
        (
            "manage.py=import django|shop/tests.py",
            "python3 manage.py test -v 2 --noinput",
        ),
        (
            "uv.lock|test_a.py|.venv/pyvenv.cfg",
            ".venv/bin/python -m pytest",
        ),
        (
            r#"a.test.js|package.json={"scripts": {"test": "vitest --run"}}"#,
            "npm test -- --bail=0",
        ),
        (
            r#"a.test.js|package.json={"scripts": {"test": "tsc && vitest --bail 1 --outputFile.json=o --dom"}}"#,
            "; tsc && vitest --dom --run --bail=0",
        ),
        (
            r#"a.test.js|package.json={"scripts": {"test": "jest --json --outputFile o"}}"#,
            "; jest --json --watchAll=false",
        ),
        ("go.mod|a/a_test.go", "go test -json -count=1 ./..."),
        (
            "tests/unit/test_a.py",
            "python3 -m pytest --continue-on-collection-errors --maxfail=0",
        ),
        (
            "pyproject.toml|uv.lock|src/a/test_a.py",
            "uv run python -m pytest",
        ),
        (
            "pyproject.toml|poetry.lock|test_a.py",
            "poetry run python -m pytest",
        ),
        (
            "test_a.py|.venv/pyvenv.cfg|.venv/bin/pytest",
            ".venv/bin/python -m pytest",
        ),
        (
            "tests/test_a.py=class T(unittest.TestCase)",
            "python3 -m unittest discover -v -s tests",
        ),
        (
            "a.test.js|package.json=\u{feff}{\"scripts\": {\"test\": \"tsc && jest -i\"}}",
            "npm test -- --watchAll=false --bail=0 --json",
        ),
        (
            r#"a.spec.ts|pnpm-lock.yaml|package.json={"scripts": {"test": "vitest"}}"#,
            "pnpm run test --run",
        ),
        (
            r#"test/a.js|yarn.lock|package.json={"scripts": {"test": "nyc mocha test"}}"#,
            "yarn run test --no-bail",
        ),
        (
            r#"test/a.js|package.json={"scripts": {"test": "mocha && xo"}, "devDependencies": {"mocha": "1"}}"#,
            "npx --no -- mocha",
        ),
        (
            r#"test/a.js|node_modules/mocha/package.json={"version": "5.2.0"}|package.json={"scripts": {"test": "mocha"}}"#,
            "npm test -- --reporter json",
        ),
        (
            r#"test/a.js|package.json={"scripts": {"test": "node --test test"}}"#,
            "--test-reporter=tap\"; npm test",
        ),
        (
            r#"test.js|package.json={"scripts": {"test": "node --test --test-reporter spec"}}"#,
            "; node --test",
        ),
        (
            r#"test/a.js|package.json={"scripts": {"test": "tape test/*.js"}, "devDependencies": {"tape": "5"}}"#,
            "npm test",
        ),
        (
            "test.js=require('node:test')|package.json={}",
            "node --test --test-reporter=tap",
        ),
        ("pom.xml|src/test/java/T.java", "mvn -B test"),
        ("pom.xml|mvnw|core/src/test/java/T.java", "sh mvnw -B test"),
        (
            "build.gradle.kts|src/test/kotlin/T.kt",
            "gradle test --continue --init-script",
        ),
        (
            "My App.sln=t.csproj|t/t.csproj=<PackageReference Include=\"xunit\"/>",
            "dotnet test './My App.sln' --logger trx",
        ),
        (
            r#"t.csproj="xunit.v3"|global.json=Microsoft.Testing.Platform"#,
            "dotnet test --project ./t.csproj --report-xunit-trx",
        ),
        (
            "tox.ini=commands = pytest --doctest-modules {site}/shop {root}/tests {posargs}|shop/a.py|tests/test_a.py",
            "--doctest-modules shop tests",
        ),
        (
            "test/a.bats|test/unit/b.bats|test/lib/bats-assert/test/c.bats",
            "bats --tap test test/unit",
        ),
        ("pom.xml|build.gradle|src/test/java/T.java", "mvn -B test"),
        (
            "pom.xml|build.gradle|build/a|src/test/java/T.java",
            "gradle test",
        ),
        ("spec/a_spec.rb", "rspec --no-fail-fast --format json"),
        ("test/a_test.rb=require 'minitest/autorun'", "-- -v"),
        (
            "test/test_a.rb=minitest|Rakefile=Rake::TestTask.new do",
            "rake test TESTOPTS=-v",
        ),
        (
            "composer.json=phpunit|vendor/bin/phpunit|tests/ATest.php",
            "vendor/bin/phpunit --do-not-cache-result --log-junit",
        ),
        (
            "CMakeLists.txt=option(A_BUILD_TESTS x OFF) option(A_NO_TESTS x) add_test(a)",
            "cmake -S . -B build -DA_BUILD_TESTS=ON && ",
        ),
        (
            "CMakeLists.txt=add_test(a) gtest|out/CMakeCache.txt",
            "GTEST_OUTPUT=\"xml:$GOALPOST_OUT/\" ctest --test-dir out",
        ),
        (
            "package.json={}|a.test.ts=bun:test",
            "bun test --reporter=junit",
        ),
        ("deno.json={}|a_test.ts=Deno.test", "deno test"),
        ("Makefile=all test: a.o", "make test"),
        ("Justfile=test *flags:", "just test"),
        (
            "README.md|back end/go.mod|back end/a_test.go|examples/go.mod|examples/a_test.go",
            "cd 'back end' && go test",
        ),
    ] {
        let config = config_of(&project_of(files), &[]);
        let tests = &config["checks"]["tests"];
        assert_has(tests["run"].as_str().unwrap(), command);
        assert_eq!(
            (tests["with"]["expect"].as_str(), tests.get("required")),
            (Some("no-regressions"), None),
            "{files}"
        );
        assert_eq!(config["checks"].as_table().unwrap().len(), 2, "{files}");
    }
}

#[test]
fn several_runners_get_a_check_each_and_a_wrapper_is_used() {
    let project =
        project_of("Cargo.toml|tests/a.rs=#[tokio::test]|settings.gradle|src/test/T.java");
    project.write_program("gradlew", "");
    let config = config_of(&project, &[]);
    assert_eq!(
        config["checks"]
            .as_table()
            .unwrap()
            .keys()
            .collect::<Vec<_>>(),
        ["test-integrity", "tests-cargo", "tests-gradle"]
    );
    assert_has(&config["checks"]["tests-gradle"], "./gradlew");
}

#[test]
fn a_project_with_no_test_is_not_held_to_passing_one() {
    let config = config_of(&project_of("Cargo.toml|src/main.rs=fn main() {}"), &[]);
    assert_eq!(config["checks"]["tests"]["required"].as_bool(), Some(false));
    for files in [
        "",
        "package.json={}|node_modules/a/test.js=require('node:test')",
        "requirements.txt=flask",
    ] {
        assert_eq!(
            config_of(&project_of(files), &[])["checks"]
                .as_table()
                .unwrap()
                .len(),
            1,
            "{files}"
        );
    }
}

#[test]
fn the_linter_is_offered_and_a_config_is_never_overwritten() {
    let files = "test_a.py|ruff.toml";
    let project = project_of(files);
    assert_lacks(config_of(&project, &[]), "lint-count");
    assert_has(project.read("goalpost.toml"), "# run = \"ruff check");
    project.write("goalpost.toml", "# mine");
    project.goalpost(&["init"]).exits(2).says("exists already");
    assert_eq!(project.read("goalpost.toml"), "# mine");

    assert_has(
        &config_of(&project_of(files), &["--lint"])["checks"]["lint"],
        "no-increase",
    );
    let project = project_of(files);
    project.on_terminal(&["init"], "ruff check", "y\n");
    assert_has(project.read("goalpost.toml"), "\n[checks.lint]");
}

#[test]
fn with_no_config_a_run_uses_the_defaults_and_asks_before_it_runs_the_projects_code() {
    let model = Model::saying("met");
    let project = project_of("notes.md").judged_by(&model);
    project
        .goalpost(&["run", "x", "--worker", "cmd:true"])
        .exits(0)
        .says("test-integrity");

    let project = project_of("go.mod|a_test.go=package a\nfunc TestA(t *testing.T) { t.Fatal(1) }")
        .judged_by(&model);
    project.write_program(
        "../bin/go",
        "#!/bin/sh\ntouch ../ran; echo '<testsuite><testcase name=\"a\"/></testsuite>'",
    );
    project
        .goalpost(&["run", "x", "--worker", "cmd:true"])
        .exits(2)
        .says("go test -json");
    assert!(!project.path("../ran").exists());
    project
        .run("rm a_test.go", &["--max-turns", "1"])
        .ends("limit", 1);
    assert!(project.path("../ran").exists() && !project.path("goalpost.toml").exists());
}
