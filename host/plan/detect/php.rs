//! Detects `PHPUnit`, or Pest, which is built on it.

use super::{Ecosystem, Folder, Toolchain};

const CONFIGS: [&str; 3] = ["phpunit.xml", "phpunit.dist.xml", "phpunit.xml.dist"];

pub const PHP: Ecosystem = Ecosystem {
    name: "php",
    is_manifest: |name| name == "composer.json" || CONFIGS.contains(&name),
    is_test: |path| path.ends_with("Test.php"),
    includes: |outer, inner, _| outer.has_any(&CONFIGS) && !inner.has_any(&CONFIGS),
    detect,
    ..Ecosystem::DEFAULT
};

fn detect(folder: &Folder) -> Option<Toolchain> {
    let has_config = folder.has_any(&CONFIGS);
    let manifest = folder.text("composer.json");
    let (runner, name) = if manifest.contains("\"pestphp/pest\"") {
        ("Pest", "pest")
    } else if has_config || manifest.contains("phpunit") {
        ("PHPUnit", "phpunit")
    } else {
        return None;
    };
    let installed = format!("vendor/bin/{name}");
    let is_global = !folder.has(&installed) && super::others::is_on_path(name);
    let program = if is_global { name } else { &installed };
    let tests = ["tests", "test", "Tests"]
        .into_iter()
        .find(|name| folder.has(name));
    let target = if has_config {
        String::new()
    } else {
        format!(" {}", tests.unwrap_or("."))
    };
    Some(Toolchain {
        runner,
        test: format!(
            r#"{program} --do-not-cache-result --log-junit "$GOALPOST_OUT/junit.xml"{target}"#
        ),
        has_tests: has_config || folder.files().any(PHP.is_test),
        ..Toolchain::default()
    })
}
