//! Finds the projects in a workspace, and the tests that none of their runners reaches.

use std::collections::BTreeSet;

use super::folder::{Folder, ends_with_any, file_name, prefixes_of};
use super::{
    Ecosystem, Subproject, bats, cmake, compiled, deno, dotnet, is_among, javascript, jvm, php,
    python, ruby, tasks,
};

const ECOSYSTEMS: [&Ecosystem; 12] = [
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
    &bats::BATS,
];

/// What is in one of these folders is an example, a fixture or a dependency, and not the project.
const FOREIGN_FOLDERS: &str = "3rdparty __fixtures__ bench benchmark benchmarks demo deps doc docs \
    example examples extern external fixture fixtures playground sample samples template templates \
    testdata third-party third_party thirdparty vendor";
const MEMBER_FOLDERS: [&str; 4] = ["apps", "libs", "packages", "services"];
/// A manifest in one of these folders is nearly always a test's input.
const TEST_FOLDERS: [&str; 4] = ["__tests__", "spec", "test", "tests"];
/// goalpost knows no runner for these languages.
const OTHER_EXTENSIONS: &str =
    "bash clj cr d dart erl exs hs jl lua ml nim pl ps1 R scala sh swift tcl zig";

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
        drop_second_builds(&mut all);
        all.sort_by(|a, b| a.folder.name().cmp(b.folder.name()));
        Self {
            untested: untested(root, &paths, &all),
            all,
        }
    }
}

/// A Java project that has both builds would run its tests twice. Maven's is kept, unless only
/// Gradle's has been used.
fn drop_second_builds(projects: &mut Vec<Subproject>) {
    projects.retain(
        |Subproject {
             folder, ecosystem, ..
         }| {
            let has_both = folder.has("pom.xml") && folder.has_any(&jvm::GRADLE_FILES);
            let uses_gradle = folder.has("build") && !folder.has("target");
            let unused = if uses_gradle { jvm::MAVEN } else { jvm::GRADLE };
            !has_both || ecosystem.name != unused.name
        },
    );
}

fn is_foreign(path: &str) -> bool {
    let mut parts = path.splitn(3, '/');
    let is_in_member = parts
        .next()
        .is_some_and(|top| MEMBER_FOLDERS.contains(&top))
        && parts
            .next()
            .is_some_and(|name| !name.contains("example") && !name.contains("fixture"));
    // A member of a monorepo may have any name, such as `packages/templates`.
    let path = parts.next().filter(|_| is_in_member).unwrap_or(path);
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

fn is_test_in_other_language(path: &str) -> bool {
    let (stem, extension) = file_name(path).rsplit_once('.').unwrap_or_default();
    // `run_tests.sh` and `test.sh` only start the tests.
    let is_named = stem.starts_with("test_")
        || ends_with_any(stem, &["_test", "_spec", "Test", "Tests", "Spec"]);
    let is_perl = extension == "t" && path.split('/').any(|folder| folder == "t");
    is_perl || (is_named && OTHER_EXTENSIONS.split(' ').any(|other| other == extension))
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
        // A package among the tests is their input, unless it has tests of its own to run.
        is_in_tests(prefix)
            && peers.clone().next().is_some()
            && !javascript::has_test_script(&folder)
            || peers.any(|project| {
                project.folder.name() == folder.name()
                    || ecosystem.reaches(&project.folder, &folder)
            })
    };
    let is_collected = |ecosystem: &Ecosystem, home: &str, path: &str| {
        let own = projects.iter().find(|project| {
            project.ecosystem.name == ecosystem.name
                && project.folder.name() == home.trim_end_matches('/')
        });
        own.is_none_or(|project| is_among(&path[home.len()..], &project.toolchain.test_paths))
    };
    let mut known = std::collections::HashMap::new();
    let mut tested = BTreeSet::new();
    let mut unreached = Vec::new();
    for path in paths {
        let mut is_test = is_test_in_other_language(path);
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
                        && is_collected(ecosystem, home, path)
                });
            }
        }
        if has_runner {
            tested.insert(folder_of_tests(path));
        } else if is_test && !file_name(path).contains("helper") {
            unreached.push(*path);
        }
    }
    // Where other tests of the folder do run, only the part with no runner is named.
    let name = |path| match folder_of_tests(path) {
        folder if tested.contains(folder) => prefixes_of(path).next().unwrap_or_default(),
        folder => folder,
    };
    let folders: BTreeSet<_> = unreached.into_iter().map(name).collect();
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

/// The nearest folder of tests that holds `path`, or else the folder that it is in.
fn folder_of_tests(path: &str) -> &str {
    prefixes_of(path)
        .find(|prefix| TEST_FOLDERS.contains(&file_name(prefix.trim_end_matches('/'))))
        .or_else(|| prefixes_of(path).next())
        .unwrap_or_default()
}
