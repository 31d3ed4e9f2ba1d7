//! Divides a script of a `package.json` into its steps, and tells what kind each is.

use std::sync::LazyLock;

use regex::Regex;

use super::node_package::Package;

/// Scripts may call each other in a circle.
const MAX_DEPTH: usize = 4;

/// A step like this only starts the scripts of other packages, which get a check each.
pub static RUNS_OTHER_PACKAGES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"--workspace|\b(npm|pnpm|bun) .*(-ws?|-r|--recursive|-F|--filter|--prefix|-C)\b|\b(turbo|lerna|nx|wsrun) |yarn workspace").expect("a fixed pattern")
});
static RUNS_SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"^((npm|pnpm|yarn|bun) run(-script)?|pnpm|yarn|node --run) (-s )?(?<name>[\w:.-]+)$",
    )
    .expect("a fixed pattern")
});
static RUNS_TESTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(^|\s)((node|tsx|ts-node|bash|sh) .*\b(tests?|spec|e2e)\b|(tape?|uvu|jasmine|karma|cypress)( |$)|playwright test)")
        .expect("a fixed pattern")
});
static LINTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(npx )?(biome|eslint|oxlint|prettier|standard|tsd|xo)\b")
        .expect("a fixed pattern")
});

pub fn steps(script: &str) -> impl Iterator<Item = &str> {
    let steps = script.split("&&").flat_map(|step| step.split(';'));
    steps.map(str::trim).filter(|step| !step.is_empty())
}

/// The name of the script that `step` starts, if that is all that it does.
pub fn called_script(step: &str) -> Option<&str> {
    Some(RUNS_SCRIPT.captures(step)?.name("name")?.as_str())
}

/// The steps of the test script and of the scripts that it calls, apart from other packages' steps.
pub fn own_test_steps<'a>(package: &'a Package<'_>) -> Vec<&'a str> {
    fn expand<'a>(package: &'a Package<'_>, script: &'a str, depth: usize) -> Vec<&'a str> {
        let own = steps(script).filter(|step| !RUNS_OTHER_PACKAGES.is_match(step));
        own.flat_map(
            |step| match called_script(step).map(|name| package.script(name)) {
                Some(called) if !called.is_empty() && depth < MAX_DEPTH => {
                    expand(package, called, depth + 1)
                }
                _ => vec![step],
            },
        )
        .collect()
    }
    expand(package, package.script("test"), 0)
}

/// Whether `step` runs tests in a way that gives no report.
pub fn runs_tests(step: &str) -> bool {
    RUNS_TESTS.is_match(step)
}

pub fn lints(step: &str) -> bool {
    LINTS.is_match(step)
}
