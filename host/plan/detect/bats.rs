//! Detects tests of shell scripts that Bats runs.

use std::collections::BTreeSet;

use super::folder::ends_with_any;
use super::{Ecosystem, Folder, Toolchain, shell_quote};

const INSTALLED: [&str; 3] = [
    "test/bats/bin/bats",
    "tests/bats/bin/bats",
    "node_modules/.bin/bats",
];

pub const BATS: Ecosystem = Ecosystem {
    name: "bats",
    is_test: |path| ends_with_any(path, &[".bats"]),
    detect,
    ..Ecosystem::DEFAULT
};

fn detect(folder: &Folder) -> Option<Toolchain> {
    // Bats and its libraries are often checked out among the tests, with tests of their own.
    let is_own = |path: &&str| {
        (BATS.is_test)(path)
            && !path
                .split('/')
                .rev()
                .skip(1)
                .any(|name| name.starts_with("bats"))
    };
    let tests = folder
        .files()
        .filter(is_own)
        .filter(|path| path.starts_with("test/") || path.starts_with("tests/"));
    let folders: BTreeSet<_> = tests
        .filter_map(|path| Some(shell_quote(path.rsplit_once('/')?.0)))
        .collect();
    let program = INSTALLED
        .into_iter()
        .find(|path| folder.has(path))
        .unwrap_or("bats");
    (!folders.is_empty()).then(|| Toolchain {
        runner: "Bats",
        test: format!("{program} --tap {}", Vec::from_iter(folders).join(" ")),
        has_tests: true,
        ..Toolchain::default()
    })
}
