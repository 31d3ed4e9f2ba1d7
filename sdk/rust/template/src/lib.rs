use goalpost_sdk::{Check, Finding, Inputs, Report, Result, Revision, export};

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
struct Options {
    /// The most lines that a file may have.
    max_lines: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { max_lines: 400 }
    }
}

struct ShortFiles;

impl Check for ShortFiles {
    type Options = Options;
    const FILES: &[&str] = &["src/**"];

    fn check(&Options { max_lines }: &Options, inputs: &dyn Inputs) -> Result<Report> {
        let too_long = inputs.paths().filter_map(|path| {
            let lines = inputs.text(Revision::Current, path)?.lines().count();
            let message = format!("{lines} lines, and the limit is {max_lines}");
            (lines > max_lines).then(|| Finding::new(message).at(path))
        });
        Ok(Report::expect_none("files that are too long", too_long))
    }
}

export!(ShortFiles);

/// `cargo test` runs the check natively, with no WebAssembly.
#[test]
fn a_long_file_fails() -> Result<()> {
    let inputs = goalpost_sdk::testing::Memory::new().file("src/a.txt", "one\ntwo\n");
    let report = inputs.check::<ShortFiles>(r#"{"max-lines": 1}"#)?;
    assert_eq!(report.summary, "files that are too long: 1");
    Ok(())
}
