//! Detects a `CMake` project with tests, and builds it before `ctest` runs them.

use std::collections::BTreeSet;

use regex::Regex;

use super::folder::{ends_with_any, file_name};
use super::{Ecosystem, Folder, Toolchain, shell_quote};

const LISTS: &str = "CMakeLists.txt";

pub const CMAKE: Ecosystem = Ecosystem {
    name: "cmake",
    is_manifest: |name| name == LISTS,
    is_test: |path| {
        let name = file_name(path);
        ends_with_any(name, &[".c", ".cc", ".cpp", ".cxx"])
            && name
                .split(['.', '_', '-'])
                .any(|word| matches!(word, "test" | "tests" | "unittest"))
    },
    includes: |outer, _, _| outer.has(LISTS),
    detect,
    ..Ecosystem::DEFAULT
};

fn detect(folder: &Folder) -> Option<Toolchain> {
    if !folder.has(LISTS) {
        return None;
    }
    let scripts: String = folder.texts(&[LISTS, ".cmake"]).collect();
    let lowercase = scripts.to_lowercase();
    if !["add_test", "_discover_tests"]
        .iter()
        .any(|call| lowercase.contains(call))
    {
        return None;
    }
    let build = shell_quote(&build_folder(folder));
    let options = test_options(&folder.text(LISTS));
    // To `ctest`, a program that is added whole is one test, so its own report is asked for too.
    let has_whole_programs = lowercase.contains("gtest")
        && !["gtest_discover_tests", "gtest_add_tests"]
            .iter()
            .any(|call| lowercase.contains(call));
    let details = if has_whole_programs {
        r#"GTEST_OUTPUT="xml:$GOALPOST_OUT/" "#
    } else {
        ""
    };
    Some(Toolchain {
        runner: "CTest",
        test: format!(
            "cmake -S . -B {build}{options} && cmake --build {build} -j \"$(getconf _NPROCESSORS_ONLN)\" && \
             {details}ctest --test-dir {build} --output-junit \"$GOALPOST_OUT/ctest.xml\""
        ),
        has_tests: true,
        ..Toolchain::default()
    })
}

/// Prefers a build that the user has configured, since it has their options and is compiled.
fn build_folder(folder: &Folder) -> String {
    let mut names = folder.names().into_iter();
    let configured = names.find(|name| folder.has(&format!("{name}/CMakeCache.txt")));
    let has_own_build_folder = folder.subfolder("build").files().next().is_some();
    configured.unwrap_or_else(|| {
        if has_own_build_folder {
            "cmake-build"
        } else {
            "build"
        }
        .to_owned()
    })
}

/// Many projects build their tests only if an option such as `SHOP_BUILD_TESTS` is on.
fn test_options(lists: &str) -> String {
    let option = Regex::new(r"(?i)option\s*\(\s*((?:[a-z0-9]+_|\w+_(?:build|enable|with)_?|build|enable|with)?(?:(?:build|enable|with)_)?(?:unit_?)?test(?:s|ing)?)\s").expect("a fixed pattern");
    let names: BTreeSet<_> = option
        .captures_iter(lists)
        .map(|found| found[1].to_owned())
        .collect();
    let is_negative = |name: &String| {
        ["NO_", "SKIP", "DISABLE"]
            .iter()
            .any(|word| name.to_uppercase().contains(word))
    };
    names
        .iter()
        .filter(|name| !is_negative(name))
        .flat_map(|name| [" -D", name, "=ON"])
        .collect()
}
