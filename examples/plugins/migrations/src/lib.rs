use std::collections::BTreeSet;

use goalpost_sdk::{
    ChangeKind, Check, Finding, Inputs, PathGlobs, Report, Result, Revision, Scan, ensure, export,
    text,
};

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(default, rename_all = "kebab-case")]
struct Options {
    /// How a migration's name ends.
    up: String,
    /// How its rollback's name ends.
    down: String,
    /// Globs of the migrations that need no rollback.
    irreversible: PathGlobs,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            up: "up.sql".into(),
            down: "down.sql".into(),
            irreversible: PathGlobs::default(),
        }
    }
}

struct Migrations;

impl Check for Migrations {
    type Options = Options;
    const FILES: &[&str] = &["**/migrations/**"];

    fn validate(options: &Options) -> Result<()> {
        ensure!(
            !options.down.ends_with(&options.up),
            "`down` must not end as `up` does"
        );
        Ok(())
    }

    fn check(options: &Options, inputs: &dyn Inputs) -> Result<Report> {
        let blank_before = blank_files(inputs, Revision::Baseline)?;
        let blank_now = blank_files(inputs, Revision::Current)?;

        // An old migration may have run somewhere, so it must not change. Only a rollback that was
        // blank may be filled in.
        let mut findings = Vec::new();
        for change in inputs.changes() {
            let is_frozen = change.path.ends_with(&options.up)
                || (change.path.ends_with(&options.down) && !blank_before.contains(&change.path));
            if is_frozen && change.kind != ChangeKind::Added {
                findings.push(
                    Finding::new("an old migration was changed: restore it, and add a new one")
                        .at(change.path),
                );
            }
        }
        let migrations: Vec<_> = inputs
            .paths()
            .filter_map(|path| Some((path, path.strip_suffix(&options.up)?)))
            .collect();
        // With the wrong `files` or `up`, the check could never fail.
        ensure!(
            !migrations.is_empty() || !findings.is_empty(),
            "no granted file ends with `{}`",
            options.up
        );
        for (path, stem) in migrations
            .into_iter()
            .filter(|(path, _)| !options.irreversible.matches(path))
        {
            let rollback = format!("{stem}{}", options.down);
            if !inputs.exists(&rollback) {
                findings.push(Finding::new(format!("no rollback: write {rollback}")).at(path));
            } else if blank_now.contains(&rollback) {
                findings.push(Finding::new("the rollback has no statement").at(rollback));
            }
        }
        Ok(Report::expect_none("problems with migrations", findings))
    }
}

fn blank_files(inputs: &dyn Inputs, at: Revision) -> Result<BTreeSet<String>> {
    let facts = Migrations::facts(inputs, at)?;
    Ok(facts.into_iter().map(|fact| fact.path).collect())
}

/// Marks the files that have nothing but comments.
impl Scan for Migrations {
    type Fact = ();

    fn scan(_: &Options, _path: &str, content: &[u8]) -> Result<Option<()>> {
        let sql = text::decode(content);
        let mut rest = sql.trim_start();
        while let Some((_, end)) = [("--", "\n"), ("/*", "*/"), (";", ";")]
            .iter()
            .find(|(start, _)| rest.starts_with(start))
        {
            rest = rest
                .split_once(end)
                .map_or("", |(_, after)| after.trim_start());
        }
        Ok(rest.is_empty().then_some(()))
    }
}

export!(Migrations, scan);
