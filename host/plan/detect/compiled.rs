//! Detects the toolchains that have one standard test command: Cargo, Go, Maven, Gradle and .NET.

use super::folder::text_of;
use super::others::{BUILD, COVERAGE, LINT, OtherCommand, TYPES, is_on_path, other};
use super::{Folder, Toolchain, shell_quote};

pub fn cargo(folder: &Folder) -> Option<Toolchain> {
    const TEST_MARKERS: [&str; 6] = [
        "#[test",
        "::test]",
        "::test(",
        "#[rstest",
        "/// assert",
        "//! assert",
    ];
    if !folder.has("Cargo.toml") {
        return None;
    }
    let mut others = vec![
        other(
            TYPES,
            "cargo check --workspace --all-targets --message-format=json",
        ),
        other(
            "warnings in the docs, for `lint-count`",
            "cargo doc --workspace --no-deps --message-format=json",
        ),
        other("formatting, for `command`", "cargo fmt --all --check"),
    ];
    if is_on_path("cargo-llvm-cov") {
        others.push(other(COVERAGE, r#"cargo llvm-cov --workspace --ignore-run-fail --lcov --output-path "$GOALPOST_OUT/lcov.info""#));
    } else if is_on_path("cargo-tarpaulin") {
        others.push(other(
            COVERAGE,
            r#"cargo tarpaulin --workspace --out Lcov --output-dir "$GOALPOST_OUT""#,
        ));
    }
    Some(Toolchain {
        others,
        name: "cargo",
        test: "cargo test --workspace --no-fail-fast".to_owned(),
        has_tests: folder.any_file_contains(&[".rs"], &TEST_MARKERS),
        lint: Some("cargo clippy --workspace --all-targets --message-format=json".to_owned()),
        reports: None,
    })
}

pub fn go(folder: &Folder) -> Option<Toolchain> {
    let packages = if folder.has("go.mod") {
        "./..."
    } else if folder.has("go.work") {
        // Outside a module `./...` matches nothing, so the workspace's modules are listed.
        "$(go list -m -f '{{.Path}}/...')"
    } else {
        return None;
    };
    Some(Toolchain {
        others: vec![
            other(BUILD, format!("go build -o /dev/null {packages}")),
            other(
                COVERAGE,
                format!(r#"go test -count=1 -coverprofile="$GOALPOST_OUT/cover.out" {packages}"#),
            ),
        ],
        name: "go",
        test: format!("go test -json -count=1 {packages}"),
        has_tests: folder.files().any(|(name, _)| name.ends_with("_test.go")),
        lint: Some(format!("go vet {packages}")),
        reports: None,
    })
}

pub fn maven(folder: &Folder) -> Option<Toolchain> {
    if !folder.has("pom.xml") {
        return None;
    }
    let maven = folder.wrapper_or("mvnw", "mvn");
    let pom = folder.text("pom.xml");
    let mut others = vec![other(BUILD, format!("{maven} -B test-compile"))];
    if pom.contains("checkstyle") {
        others.push(reported(
            LINT,
            format!("{maven} -B checkstyle:checkstyle"),
            "**/target/checkstyle-result.xml",
        ));
    }
    if pom.contains("jacoco") {
        others.push(reported(
            COVERAGE,
            format!("{maven} -B test jacoco:report -Dmaven.test.failure.ignore=true"),
            "**/target/site/jacoco/jacoco.xml",
        ));
    }
    Some(Toolchain {
        others,
        name: "maven",
        // Without the last flag, Maven skips the modules that depend on one with a failing test.
        test: format!("{maven} -B test -Dmaven.test.failure.ignore=true"),
        reports: Some("**/target/surefire-reports/TEST-*.xml"),
        has_tests: has_jvm_tests(folder),
        lint: None,
    })
}

pub fn gradle(folder: &Folder) -> Option<Toolchain> {
    const BUILD_FILES: [&str; 4] = [
        "build.gradle",
        "build.gradle.kts",
        "settings.gradle",
        "settings.gradle.kts",
    ];
    if !folder.has_any(&BUILD_FILES) {
        return None;
    }
    let gradle = folder.wrapper_or("gradlew", "gradle");
    let build = BUILD_FILES.map(|name| folder.text(name)).concat();
    let mut others = vec![other(BUILD, format!("{gradle} testClasses"))];
    if build.contains("checkstyle") {
        others.push(reported(
            LINT,
            format!("{gradle} checkstyleMain --continue --rerun-tasks"),
            "**/build/reports/checkstyle/main.xml",
        ));
    }
    // Gradle writes only HTML unless the build asks for XML.
    if build.contains("jacoco") && build.contains("xml.") {
        others.push(reported(
            COVERAGE,
            format!("{gradle} test jacocoTestReport --rerun-tasks"),
            "**/build/reports/jacoco/**/*.xml",
        ));
    }
    Some(Toolchain {
        others,
        name: "gradle",
        // A test task that is up to date or cached writes no report, so it is forced to run again.
        test: format!("{gradle} cleanTest test --continue --no-build-cache"),
        reports: Some("**/build/test-results/**/TEST-*.xml"),
        has_tests: has_jvm_tests(folder),
        lint: None,
    })
}

fn reported(purpose: &'static str, command: String, reports: &'static str) -> OtherCommand {
    OtherCommand {
        reports: Some(reports),
        ..other(purpose, command)
    }
}

fn has_jvm_tests(folder: &Folder) -> bool {
    folder
        .files()
        .any(|(name, _)| name.contains("src/test/") && !name.contains("/resources/"))
}

const DOTNET_PROJECTS: [&str; 3] = [".csproj", ".fsproj", ".vbproj"];

pub fn dotnet(folder: &Folder) -> Option<Toolchain> {
    let find_file = |extensions: &[&str]| {
        folder
            .names()
            .find(|name| ends_with_any(&name.to_lowercase(), extensions))
    };
    let (flag, target) = match find_file(&[".sln", ".slnx"]) {
        Some(solution) => ("--solution", solution),
        None => ("--project", find_file(&DOTNET_PROJECTS)?),
    };
    let target = shell_quote(&format!("./{target}"));
    // A project that opts in to Microsoft's newer runner gets a `dotnet test` with other flags.
    let settings = folder.text("global.json");
    let arguments = if settings.contains("Microsoft.Testing.Platform") {
        format!("{flag} {target} --report-trx")
    } else {
        format!("{target} --logger trx")
    };
    let mut others = vec![
        other(BUILD, format!("dotnet build {target}")),
        other(
            "lint and formatting, for `command`",
            format!("dotnet format {target} --verify-no-changes"),
        ),
    ];
    if folder.any_file_contains(&DOTNET_PROJECTS, &["coverlet.collector"]) {
        others.push(other(COVERAGE, format!(r#"dotnet test {target} --collect "XPlat Code Coverage" --results-directory "$GOALPOST_OUT""#)));
    }
    Some(Toolchain {
        others,
        name: "dotnet",
        test: format!("dotnet test {arguments} --results-directory \"$GOALPOST_OUT\""),
        has_tests: has_dotnet_tests(folder),
        ..Toolchain::default()
    })
}

fn has_dotnet_tests(folder: &Folder) -> bool {
    const PACKAGES: [&str; 5] = ["test.sdk", "xunit", "nunit", "mstest", "tunit"];
    folder
        .files()
        .filter(|(name, _)| {
            ends_with_any(name, &DOTNET_PROJECTS) || ends_with_any(name, &[".props"])
        })
        .any(|(_, file)| {
            let manifest = text_of(&file).to_lowercase();
            PACKAGES.iter().any(|package| manifest.contains(package))
        })
}

fn ends_with_any(name: &str, endings: &[&str]) -> bool {
    endings.iter().any(|ending| name.ends_with(ending))
}
