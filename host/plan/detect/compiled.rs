//! Toolchains that have one way to test: Cargo, Go, Maven, Gradle and .NET.

use super::folder::text_of;
use super::{Folder, Toolchain, shell_word};

pub fn cargo(folder: &Folder) -> Option<Toolchain> {
    folder.has("Cargo.toml").then(|| Toolchain {
        name: "cargo",
        test: "cargo test --workspace --no-fail-fast".to_owned(),
        has_tests: folder.mentions(
            &[".rs"],
            &[
                "#[test",
                "::test]",
                "::test(",
                "#[rstest",
                "/// assert",
                "//! assert",
            ],
        ),
        lint: Some("cargo clippy --workspace --all-targets --message-format=json".to_owned()),
        reports: None,
    })
}

pub fn go(folder: &Folder) -> Option<Toolchain> {
    // Beside a go.work with no module of its own, `./...` matches nothing.
    let packages = if folder.has("go.mod") {
        "./..."
    } else {
        "$(go list -m -f '{{.Path}}/...')"
    };
    folder.has_any(&["go.mod", "go.work"]).then(|| Toolchain {
        name: "go",
        test: format!("go test -json -count=1 {packages}"),
        has_tests: folder.files().any(|(name, _)| name.ends_with("_test.go")),
        lint: Some(format!("go vet {packages}")),
        reports: None,
    })
}

fn has_jvm_tests(folder: &Folder) -> bool {
    folder
        .files()
        .any(|(name, _)| name.contains("src/test/") && !name.contains("/resources/"))
}

pub fn maven(folder: &Folder) -> Option<Toolchain> {
    folder.has("pom.xml").then(|| Toolchain {
        name: "maven",
        // Otherwise the modules that depend on one with a failing test are never tested.
        test: format!(
            "{} -B test -Dmaven.test.failure.ignore=true",
            folder.wrapper_or("mvnw", "mvn")
        ),
        reports: Some("**/target/surefire-reports/TEST-*.xml"),
        has_tests: has_jvm_tests(folder),
        lint: None,
    })
}

pub fn gradle(folder: &Folder) -> Option<Toolchain> {
    folder
        .has_any(&[
            "build.gradle",
            "build.gradle.kts",
            "settings.gradle",
            "settings.gradle.kts",
        ])
        .then(|| Toolchain {
            name: "gradle",
            // A test task that is up to date runs nothing, and writes no report.
            test: format!(
                "{} cleanTest test --continue --no-build-cache",
                folder.wrapper_or("gradlew", "gradle")
            ),
            reports: Some("**/build/test-results/**/TEST-*.xml"),
            has_tests: has_jvm_tests(folder),
            lint: None,
        })
}

pub fn dotnet(folder: &Folder) -> Option<Toolchain> {
    let ends = |endings: &[&str]| {
        folder.names().find(|name| {
            endings
                .iter()
                .any(|ending| name.to_lowercase().ends_with(ending))
        })
    };
    let projects = [".csproj", ".fsproj", ".vbproj"];
    let (flag, target) = ends(&[".sln", ".slnx"])
        .map(|name| ("--solution", name))
        .or_else(|| Some(("--project", ends(&projects)?)))?;
    let target = shell_word(&format!("./{target}"));
    let arguments = if folder
        .text("global.json")
        .contains("Microsoft.Testing.Platform")
    {
        format!("{flag} {target} --report-trx")
    } else {
        format!("{target} --logger trx")
    };
    let is_test_project = |text: String| {
        ["test.sdk", "xunit", "nunit", "mstest", "tunit"]
            .iter()
            .any(|package| text.contains(package))
    };
    let mut manifests = folder.files().filter(|(name, _)| {
        projects
            .iter()
            .chain(&[".props"])
            .any(|ending| name.ends_with(ending))
    });
    Some(Toolchain {
        name: "dotnet",
        test: format!("dotnet test {arguments} --results-directory \"$GOALPOST_OUT\""),
        has_tests: manifests.any(|(_, file)| is_test_project(text_of(&file).to_lowercase())),
        ..Toolchain::default()
    })
}
