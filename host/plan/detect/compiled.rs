//! Detects Cargo and Go.

use super::others::{BUILD, COVERAGE, TYPES, is_on_path, other};
use super::{Ecosystem, Folder, Toolchain};

pub const CARGO: Ecosystem = Ecosystem {
    name: "cargo",
    is_manifest: |name| name == "Cargo.toml",
    includes: |outer, inner, path| {
        let is_above = |folder: &toml::Value| {
            folder.as_str().is_some_and(|folder| {
                std::path::Path::new(path).starts_with(folder.trim_start_matches("./"))
            })
        };
        cargo_workspace(outer).is_some_and(|workspace| {
            let excluded = workspace.get("exclude").and_then(toml::Value::as_array);
            cargo_workspace(inner).is_none() && !excluded.into_iter().flatten().any(is_above)
        })
    },
    detect: cargo,
    ..Ecosystem::DEFAULT
};

pub const GO: Ecosystem = Ecosystem {
    name: "go",
    is_manifest: |name| matches!(name, "go.mod" | "go.work"),
    is_test: |path| path.ends_with("_test.go"),
    includes: |outer, _, path| {
        let work = outer.text("go.work");
        work.split_whitespace()
            .any(|word| word.trim_start_matches("./") == path)
    },
    detect: go,
    ..Ecosystem::DEFAULT
};

fn cargo_workspace(folder: &Folder) -> Option<toml::Value> {
    let mut manifest: toml::Table = folder.text("Cargo.toml").parse().ok()?;
    manifest.remove("workspace")
}

fn cargo(folder: &Folder) -> Option<Toolchain> {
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
        runner: "Cargo",
        test: "cargo test --workspace --no-fail-fast".to_owned(),
        has_tests: folder.any_file_contains(&[".rs"], &TEST_MARKERS),
        lint: Some("cargo clippy --workspace --all-targets --message-format=json".to_owned()),
        ..Toolchain::default()
    })
}

fn go(folder: &Folder) -> Option<Toolchain> {
    let packages = if folder.has("go.work") {
        // `./...` stays inside one module, so the workspace's modules are listed.
        "$(go list -m -f '{{.Path}}/...')"
    } else if folder.has("go.mod") {
        "./..."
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
        runner: "go test",
        test: format!("go test -json -count=1 {packages}"),
        has_tests: folder.files().any(GO.is_test),
        lint: Some(format!("go vet {packages}")),
        ..Toolchain::default()
    })
}
