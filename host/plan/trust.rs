//! What the user has allowed a workspace to run and to read.

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::checks::CheckPlan;
use crate::store::{self, Document};

/// What one check may do. Its name and options are left out, since they grant nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Grant {
    pub plugin: String,
    /// This is `None` for a bundled plugin, so that trust outlasts an upgrade of goalpost.
    pub sha256: Option<String>,
    pub runs: Vec<String>,
    pub reads: Vec<String>,
    /// The plugin reads the changed files, and reruns the commands. The hash leaves this out,
    /// because `sha256` already pins the manifest that asks for it. It is false for a bundled one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub reruns: bool,
    /// The pack whose scripts the commands can run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pack: Option<PackScripts>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PackScripts {
    pub source: String,
    pub sha256: String,
}

impl Grant {
    /// Stands for the plugin in the grant of a command that drafted checks may run.
    pub const DRAFTED: &str = "drafted checks";
    /// Stands for the plugin in the grant of the `setup` command.
    pub const SETUP: &str = "the setup of a worktree";

    /// `pack` is the source and the digest of the pack whose scripts the check can run.
    pub(super) fn of(check: &CheckPlan, is_bundled: bool, pack: Option<(&str, &str)>) -> Self {
        Self {
            plugin: check.plugin.clone(),
            sha256: (!is_bundled).then(|| check.digest.clone()),
            runs: check.run.values().cloned().collect(),
            reads: [check.files.as_slice(), &check.reports].concat(),
            reruns: check.reruns && !is_bundled,
            pack: pack.map(|(source, sha256)| PackScripts {
                source: source.to_owned(),
                sha256: sha256.to_owned(),
            }),
        }
    }

    /// Lets a drafted check run `command`, with any plugin that it may use.
    pub fn of_drafted_command(command: String) -> Self {
        Self {
            plugin: Self::DRAFTED.to_owned(),
            sha256: None,
            runs: vec![command],
            reads: Vec::new(),
            reruns: false,
            pack: None,
        }
    }

    /// Lets the config's `setup` command run in a worktree.
    pub fn of_setup(command: String) -> Self {
        Self {
            plugin: Self::SETUP.to_owned(),
            ..Self::of_drafted_command(command)
        }
    }

    /// Lets a drafted check use a configured plugin, on any file that is neither secret nor
    /// ignored.
    pub(super) fn of_drafted_plugin(name: &str, digest: &str, reruns: bool) -> Self {
        Self {
            plugin: name.to_owned(),
            sha256: Some(digest.to_owned()),
            runs: Vec::new(),
            reads: vec!["**".to_owned()],
            reruns,
            pack: None,
        }
    }

    /// The first release detected Vitest's command without one reporter. That reporter only prints,
    /// so trust that was stored for the shorter command covers the longer one.
    fn as_first_detected(&self) -> Self {
        let shorten = |run: &String| run.replacen("--bail=0 --reporter=dot ", "--bail=0 ", 1);
        Self {
            runs: self.runs.iter().map(shorten).collect(),
            ..self.clone()
        }
    }

    fn hash(&self) -> String {
        let mut parts = vec![
            json!(self.plugin),
            json!(self.sha256),
            json!(self.runs),
            json!(self.reads),
        ];
        parts.extend(self.pack.iter().map(|pack| json!(pack.sha256)));
        store::digest(json!(parts).to_string().as_bytes())
    }
}

/// Only the hashes of grants are stored, because a command may hold a secret.
#[derive(Default, Serialize, Deserialize)]
struct TrustedHashes(Vec<String>);

impl Document for TrustedHashes {
    const VERSION: u32 = 1;
}

/// One workspace's `trust.json`.
pub struct TrustStore {
    file: PathBuf,
}

impl TrustStore {
    pub fn new(file: PathBuf) -> Self {
        Self { file }
    }

    fn read(&self) -> Result<Vec<String>> {
        let TrustedHashes(hashes) = store::load(&self.file)?.unwrap_or_default();
        Ok(hashes)
    }

    pub fn untrusted(&self, grants: &[Grant]) -> Result<Vec<Grant>> {
        let trusted = self.read()?;
        let untrusted = grants.iter().filter(|grant| {
            !trusted.contains(&grant.hash()) && !trusted.contains(&grant.as_first_detected().hash())
        });
        Ok(untrusted.cloned().collect())
    }

    /// Trusts these grants, and withdraws the trust in all others.
    pub fn replace(&self, grants: &[Grant]) -> Result<()> {
        store::save(
            &self.file,
            &TrustedHashes(grants.iter().map(Grant::hash).collect()),
        )
    }

    pub fn add(&self, grants: &[Grant]) -> Result<()> {
        let mut hashes = self.read()?;
        hashes.extend(grants.iter().map(Grant::hash));
        store::save(&self.file, &TrustedHashes(hashes))
    }
}

#[test]
fn reruns_do_not_make_stored_trust_lapse() {
    let grant = Grant {
        plugin: "mine.wasm".to_owned(),
        sha256: Some("ab".to_owned()),
        runs: vec!["make".to_owned()],
        reads: Vec::new(),
        reruns: true,
        pack: None,
    };
    let stored = store::digest(br#"["mine.wasm","ab",["make"],[]]"#);
    assert_eq!(grant.hash(), stored);
}

#[test]
fn trust_in_the_vitest_command_of_the_first_release_still_holds() {
    let grant = |run: &str| Grant {
        plugin: "test-count".to_owned(),
        sha256: None,
        runs: vec![format!("npm test -- --run --bail=0 {run}")],
        reads: Vec::new(),
        reruns: false,
        pack: None,
    };
    let folder = tempfile::tempdir().unwrap();
    let store = TrustStore::new(folder.path().join("trust.json"));
    store.add(&[grant("--reporter=json")]).unwrap();
    let grants = [
        grant("--reporter=dot --reporter=json"),
        grant("--reporter=./mine.js"),
    ];
    assert_eq!(store.untrusted(&grants).unwrap(), grants[1..]);
}
