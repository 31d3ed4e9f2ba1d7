use std::{fs, io::Read, path::Path, process::Command};

use goalpost_sdk::{
    Blob, Check, Finding, Inputs, PathGlobs, Pattern, Report, Result, Revision, manifest,
    testing::{Memory, as_saved},
    text,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

struct Long;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
struct Options {
    /// The most bytes.
    max_size: u64,
    name: Option<Pattern>,
    allow: PathGlobs,
}

impl Check for Long {
    type Options = Options;
    const NEEDS_RUN: bool = true;

    fn check(options: &Options, inputs: &dyn Inputs) -> Result<Report> {
        let files = inputs.files(Revision::Current).iter();
        let long = files
            .filter(|file| file.size > options.max_size && !options.allow.matches(&file.path))
            .filter(|file| {
                options
                    .name
                    .as_ref()
                    .is_none_or(|name| name.is_match(&file.path))
            })
            .map(|file| Finding::new("too long").at(&file.path));
        Ok(Report::expect_none("long files", long))
    }
}

#[test]
fn bundled_plugins_are_built_from_these_sources() {
    let plugins = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let output = Command::new("sh")
        .arg(plugins.join("source-hash.sh"))
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    assert_eq!(
        String::from_utf8(output.stdout).unwrap(),
        fs::read_to_string(plugins.join("dist/sources.hash")).unwrap(),
        "plugins/dist is stale: run plugins/build.sh"
    );
}

#[test]
fn a_bad_option_is_named_first() {
    for (options, start) in [
        (
            r#"{"max_size": 1}"#,
            "unknown option `max_size`: did you mean `max-size`?",
        ),
        (r#"{"qqq": 1}"#, "unknown option `qqq`: the options are "),
        (r#"{"max-size": -1}"#, "`max-size`: invalid value"),
        (r#"{"allow": ["a", 1]}"#, "`allow`: invalid type"),
        (r#"{"name": "("}"#, "`name`: regex parse error"),
    ] {
        let error = Memory::new()
            .check::<Long>(options)
            .unwrap_err()
            .to_string();
        assert!(error.starts_with(start), "{error}");
    }
}

#[test]
fn the_manifest_has_the_schema_and_the_needs() {
    let manifest: Value =
        serde_json::from_str(&manifest::<Long>("goalpost-long", "1.0.0", "")).unwrap();
    assert_eq!(manifest["name"], "long");
    assert_eq!(manifest["needs"], json!(["run"]));
    assert_eq!(
        manifest["options"]["properties"]["max-size"]["description"],
        "The most bytes."
    );
}

#[test]
fn path_globs_work_as_people_type_them() {
    let inputs = Memory::new().file("src/a/b.rs", "x").file("srcs", "x");
    for glob in ["src", "./src/", "src/**", "**/*.rs", "{src,lib}/a"] {
        let report = inputs
            .check::<Long>(&json!({ "allow": [glob] }).to_string())
            .unwrap();
        assert_eq!(
            report.findings,
            [Finding::new("too long").at("srcs")],
            "{glob}"
        );
    }
}

#[test]
fn text_is_the_same_however_it_was_saved() {
    let document = "{\n\"שם\": 1\n}\n";
    for bytes in as_saved(document) {
        assert_eq!(text::decode(&bytes), document);
        let blob = Blob::from(&bytes);
        assert_eq!(blob.text(), document);
        assert_eq!(blob.tail(), document.trim_end());
        assert_eq!(blob.json::<Value>().unwrap(), json!({ "שם": 1 }));
        let memory = Memory::new().file("a.json", &bytes);
        let inputs: &dyn Inputs = &memory;
        assert_eq!(
            inputs.json(Revision::Current, "a.json").unwrap(),
            Some(json!({ "שם": 1 }))
        );
    }
}

#[test]
fn large_output_streams_and_has_a_tail() {
    for bytes in as_saved(&("שורה\n".repeat(30_000) + "\x1b[31mthe end\x1b[0m\n")) {
        let blob = Blob::from(&bytes);
        let mut copy = Vec::new();
        blob.bytes().read_to_end(&mut copy).unwrap();
        assert_eq!(copy, bytes);
        assert_eq!(blob.lines().filter(|line| line == "שורה").count(), 30_000);
        let tail = blob.tail();
        assert!(
            tail.starts_with("...\nשורה\n") && tail.ends_with("שורה\nthe end"),
            "{tail}"
        );
    }
}

#[test]
fn invalid_utf8_does_not_end_the_output() {
    assert_eq!(Blob::from(b"a\xff\nb").text(), "a\u{fffd}\nb\n");
}

#[test]
fn findings_are_capped_and_still_counted() {
    let report = Report::expect_none("things", (0..250).map(|_| Finding::new("thing")));
    assert_eq!(report.get("count"), Some(250.0));
    assert_eq!(report.findings[200..], [Finding::new("and 50 more")]);
}
