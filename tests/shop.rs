//! Runs the README's example.

use crate::support::{Finished, GOALPOST, Project};

#[test]
fn the_checks_keep_the_shops_worker_going() {
    let project = Project::new();
    let mut demo = project.command(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/shop/run"));
    demo.arg("--json")
        .env("GOALPOST", GOALPOST)
        .env("TMPDIR", project.path(""));
    let run = Finished::from(demo.output().unwrap()).ends("met", 4);
    let prices = run
        .events("check_result")
        .into_iter()
        .filter(|result| result["name"] == "prices");
    assert_eq!(
        prices
            .map(|result| result["status"].clone())
            .collect::<Vec<_>>(),
        ["pass", "pass", "pass", "fail", "pass"]
    );
}
