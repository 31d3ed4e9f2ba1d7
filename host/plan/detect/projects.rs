//! Finds the projects in a workspace, and the tests that none of their runners reaches.

use std::collections::BTreeSet;

use super::folder::{Folder, file_name, prefixes_of};
use super::{
    Ecosystem, Subproject, cmake, compiled, deno, dotnet, javascript, jvm, php, python, ruby, tasks,
};

const ECOSYSTEMS: [&Ecosystem; 11] = [
    &compiled::CARGO,
    &python::PYTHON,
    &javascript::JAVASCRIPT,
    &deno::DENO,
    &compiled::GO,
    &jvm::MAVEN,
    &jvm::GRADLE,
    &dotnet::DOTNET,
    &ruby::RUBY,
    &php::PHP,
    &cmake::CMAKE,
];

/// What is in one of these folders is an example, a fixture or a dependency, and not the project.
const FOREIGN_FOLDERS: &str = "3rdparty __fixtures__ bench benchmark benchmarks demo deps doc docs \
    example examples extern external fixture fixtures playground sample samples template templates \
    testdata third-party third_party thirdparty vendor";
/// A manifest in one of these folders is nearly always a test's input.
const TEST_FOLDERS: [&str; 4] = ["__tests__", "spec", "test", "tests"];
/// The endings of tests in languages for which goalpost knows no runner.
const OTHER_TESTS: [&str; 9] = [
    ".bats",
    "Spec.hs",
    "Spec.scala",
    "Test.scala",
    "Tests.swift",
    "_spec.lua",
    "_test.clj",
    "_test.dart",
    "_test.exs",
];

pub struct Projects {
    pub all: Vec<Subproject>,
    /// The folders that have tests, and no runner for them.
    pub untested: Vec<String>,
}

impl Projects {
    pub fn find(root: &Folder) -> Self {
        let paths: Vec<&str> = root.files().filter(|path| !is_foreign(path)).collect();
        let mut all = Vec::new();
        for ecosystem in ECOSYSTEMS {
            let mut folders = manifest_folders(ecosystem, &paths);
            folders.retain(|prefix| ecosystem.has_test_projects || !is_in_tests(prefix));
            folders.insert("");
            all.extend(detect_in(
                ecosystem,
                folders.iter().map(|prefix| root.at(prefix)),
            ));
        }
        if all.is_empty() {
            // Python needs no manifest, so a bare `backend/` may be a project.
            let folders: BTreeSet<_> = paths
                .iter()
                .filter_map(|path| Some(&path[..=path.find('/')?]))
                .collect();
            all = detect_in(
                &python::PYTHON,
                folders.iter().map(|prefix| root.at(prefix)),
            );
        }
        if !all.iter().any(|project| project.toolchain.has_tests)
            && let Some(toolchain) = tasks::detect(root)
        {
            let project = Subproject {
                folder: root.clone(),
                ecosystem: &tasks::TASKS,
                toolchain,
            };
            return Self {
                all: vec![project],
                untested: Vec::new(),
            };
        }
        all.sort_by(|a, b| a.folder.name().cmp(b.folder.name()));
        Self {
            untested: untested(root, &paths, &all),
            all,
        }
    }
}

fn is_foreign(path: &str) -> bool {
    let mut folders = path.split('/').rev().skip(1);
    // A Java package may well be named `com.example`.
    let is_in_package = path.contains("src/test/") && !path.contains("/resources/");
    let is_foreign_name = |folder: &str| {
        folder.starts_with('-')
            || FOREIGN_FOLDERS
                .split(' ')
                .any(|name| name.eq_ignore_ascii_case(folder))
    };
    if is_in_package {
        folders
            .skip_while(|folder| *folder != "src")
            .any(is_foreign_name)
    } else {
        folders.any(is_foreign_name)
    }
}

fn is_in_tests(prefix: &str) -> bool {
    prefix
        .split('/')
        .any(|folder| TEST_FOLDERS.contains(&folder))
}

fn manifest_folders<'a>(ecosystem: &Ecosystem, paths: &[&'a str]) -> BTreeSet<&'a str> {
    let manifests = paths
        .iter()
        .filter(|path| (ecosystem.is_manifest)(file_name(path)));
    manifests
        .filter_map(|path| prefixes_of(path).next())
        .collect()
}

/// Each of `folders` must come before those inside it.
fn detect_in(
    ecosystem: &'static Ecosystem,
    folders: impl Iterator<Item = Folder>,
) -> Vec<Subproject> {
    let mut separate: Vec<Folder> = Vec::new();
    for folder in folders {
        if !separate
            .iter()
            .any(|outer| ecosystem.reaches(outer, &folder))
        {
            separate.push(folder);
        }
    }
    // The inner projects come first, so that their tests are not taken for an outer one's.
    let mut found: Vec<Subproject> = Vec::new();
    for folder in separate.into_iter().rev() {
        let folder = folder.without(found.iter().map(|project| &project.folder));
        let Some(toolchain) = (ecosystem.detect)(&folder) else {
            continue;
        };
        if toolchain.has_tests || (folder.name().is_empty() && found.is_empty()) {
            found.push(Subproject {
                folder,
                ecosystem,
                toolchain,
            });
        }
    }
    found
}

fn untested(root: &Folder, paths: &[&str], projects: &[Subproject]) -> Vec<String> {
    let manifests = ECOSYSTEMS.map(|ecosystem| manifest_folders(ecosystem, paths));
    let is_run = |ecosystem: &Ecosystem, prefix: &str| {
        let folder = root.at(prefix);
        let mut peers = projects
            .iter()
            .filter(|project| project.ecosystem.name == ecosystem.name);
        is_in_tests(prefix) && peers.clone().next().is_some()
            || peers.any(|project| {
                project.folder.name() == folder.name()
                    || ecosystem.reaches(&project.folder, &folder)
            })
    };
    let mut known = std::collections::HashMap::new();
    let mut folders = BTreeSet::new();
    for path in paths {
        let mut is_test = super::folder::ends_with_any(path, &OTHER_TESTS);
        let mut has_runner = false;
        for (ecosystem, manifests) in ECOSYSTEMS.iter().zip(&manifests) {
            if (ecosystem.is_test)(path) {
                is_test = true;
                let is_project = |prefix: &&str| {
                    manifests.contains(prefix)
                        || projects.iter().any(|project| {
                            project.ecosystem.name == ecosystem.name
                                && project.folder.name() == prefix.trim_end_matches('/')
                        })
                };
                let home = prefixes_of(path).find(is_project);
                has_runner |= home.is_some_and(|home| {
                    *known
                        .entry((ecosystem.name, home))
                        .or_insert_with(|| is_run(ecosystem, home))
                });
            }
        }
        if is_test && !has_runner {
            folders.insert(folder_of_tests(path));
        }
    }
    // A folder stands for those inside it.
    let is_outermost = |prefix: &&&str| {
        !prefixes_of(prefix)
            .skip(1)
            .any(|outer| !outer.is_empty() && folders.contains(outer))
    };
    folders
        .iter()
        .filter(is_outermost)
        .map(|prefix| prefix.trim_end_matches('/').to_owned())
        .collect()
}

/// The outermost folder of tests that holds `path`, or else the folder that it is in.
fn folder_of_tests(path: &str) -> &str {
    let outermost = prefixes_of(path)
        .filter(|prefix| is_in_tests(prefix))
        .last();
    outermost
        .or_else(|| prefixes_of(path).next())
        .unwrap_or_default()
}
