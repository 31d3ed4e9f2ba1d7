//! Detects a project whose tests Deno runs.

use super::{Ecosystem, Folder, Toolchain, javascript};

const MANIFESTS: [&str; 2] = ["deno.json", "deno.jsonc"];

pub const DENO: Ecosystem = Ecosystem {
    name: "deno",
    is_manifest: |name| MANIFESTS.contains(&name),
    is_test: javascript::is_test,
    includes: |outer, _, _| outer.has_any(&MANIFESTS),
    detect,
    ..Ecosystem::DEFAULT
};

fn detect(folder: &Folder) -> Option<Toolchain> {
    // A package for Node may have a `deno.json` only to be published.
    let is_deno_test = |path: &str| {
        let source = folder.text(path);
        ["Deno.test", "@std/testing", "/std/testing", "/testing/bdd"]
            .iter()
            .any(|mark| source.contains(mark))
    };
    let is_bare_module = folder.has_any(&["mod.ts", "deps.ts"]) && !folder.has("package.json");
    if !(folder.has_any(&MANIFESTS) || is_bare_module) {
        return None;
    }
    if !folder
        .files()
        .filter(|path| javascript::is_test(path))
        .any(is_deno_test)
    {
        return None;
    }
    // The project's own task knows which permissions its tests need.
    let task =
        regex::Regex::new(r#""test"\s*:\s*"([^"]*&& *)?([A-Z_]+=\S+ )*deno test([^"&;|]*)""#)
            .expect("a fixed pattern");
    let config = MANIFESTS.map(|name| folder.text(name)).concat();
    let has_task = task
        .captures(&config)
        .is_some_and(|found| !found[3].contains("--watch") && !found[3].contains("--fail-fast"));
    let command = if has_task {
        "deno task test"
    } else {
        "deno test --allow-all"
    };
    Some(Toolchain {
        runner: "Deno",
        test: format!(r#"{command} --junit-path="$GOALPOST_OUT/junit.xml""#),
        has_tests: true,
        ..Toolchain::default()
    })
}
