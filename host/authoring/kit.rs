//! Each language's SDK and template, which the binary carries so that nothing has to be published.

use std::path::{Path, PathBuf};

use anyhow::Result;
use include_dir::{Dir, DirEntry, include_dir};
use toml_edit::{DocumentMut, value};

use crate::store::{self, if_present};

/// Where a plugin's project keeps its copy of the SDK.
pub const SDK_FOLDER: &str = ".goalpost";

macro_rules! embedded {
    ($path:tt) => {{
        static FOLDER: Dir<'_> = include_dir!($path);
        &FOLDER
    }};
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Language {
    #[value(alias = "rs")]
    Rust,
    #[value(alias = "py")]
    Python,
    #[value(alias = "javascript")]
    Js,
}

pub type Files = Vec<(PathBuf, String)>;

impl Language {
    /// The file that has the check.
    pub fn source(self) -> &'static str {
        match self {
            Self::Rust => "src/lib.rs",
            Self::Python => "check.py",
            Self::Js => "check.js",
        }
    }

    /// The file that has the plugin's name, version and description.
    pub fn metadata(self) -> &'static str {
        match self {
            Self::Rust => "Cargo.toml",
            Self::Python => "pyproject.toml",
            Self::Js => "package.json",
        }
    }

    pub fn template(self, name: &str) -> Files {
        let template = match self {
            Self::Rust => embedded!("$CARGO_MANIFEST_DIR/sdk/rust/template"),
            Self::Python => embedded!("$CARGO_MANIFEST_DIR/sdk/python/template"),
            Self::Js => embedded!("$CARGO_MANIFEST_DIR/sdk/js/template"),
        };
        let cases = files_of(embedded!("$CARGO_MANIFEST_DIR/sdk/cases"));
        let cases = cases
            .into_iter()
            .map(|(path, text)| (Path::new("cases").join(path), text));
        files_of(template)
            .into_iter()
            .map(|(path, text)| (path, text.replace("PLUGIN-NAME", name)))
            .chain(cases)
            .collect()
    }

    /// Updates the project's copy of the SDK. An equal one is left alone, or Cargo would rebuild
    /// it.
    pub fn install_sdk(self, project: &Path) -> Result<()> {
        let mut files = files_of(match self {
            Self::Rust => embedded!("$CARGO_MANIFEST_DIR/sdk/rust/runtime"),
            Self::Python => embedded!("$CARGO_MANIFEST_DIR/sdk/python/runtime"),
            Self::Js => embedded!("$CARGO_MANIFEST_DIR/sdk/js/runtime"),
        });
        for (_, text) in files
            .iter_mut()
            .filter(|(path, _)| path.ends_with("Cargo.toml"))
        {
            *text = standalone_manifest(text)?;
        }
        files.push((
            "wit/check.wit".into(),
            include_str!("../../wit/check.wit").to_owned(),
        ));
        // The stamp changes when a file is dropped from the SDK, so that the old copy is replaced.
        let stamp = store::digest(&serde_json::to_vec(&files)?);
        files.push((
            ".gitignore".into(),
            format!("# goalpost writes this folder. SDK {}\n*\n", &stamp[..16]),
        ));

        let folder = project.join(SDK_FOLDER);
        if files.iter().all(|(path, text)| {
            std::fs::read_to_string(folder.join(path)).is_ok_and(|found| found == *text)
        }) {
            return Ok(());
        }
        if_present(fs_err::remove_dir_all(&folder))?;
        files
            .iter()
            .try_for_each(|(path, text)| write(&folder.join(path), text))
    }
}

/// `cargo package` drops a folder that has a `Cargo.toml`, and obeys a `.gitignore`. So both are
/// stored under other names, which this changes back.
fn files_of(folder: &Dir<'_>) -> Files {
    let files = |entry: &DirEntry<'_>| match entry {
        DirEntry::Dir(folder) => files_of(folder),
        DirEntry::File(file) => {
            let path = match file.path().file_name().and_then(|name| name.to_str()) {
                Some("gitignore") => file.path().with_file_name(".gitignore"),
                Some("Cargo.toml.tmpl") => file.path().with_file_name("Cargo.toml"),
                _ => file.path().to_owned(),
            };
            Vec::from_iter(file.contents_utf8().map(|text| (path, text.to_owned())))
        }
    };
    folder.entries().iter().flat_map(files).collect()
}

/// The SDK's manifest, without what it inherits from goalpost's workspace.
fn standalone_manifest(text: &str) -> Result<String> {
    let mut manifest: DocumentMut = text.parse()?;
    manifest.remove("lints");
    for (key, inherited) in [
        ("version", env!("CARGO_PKG_VERSION")),
        ("rust-version", env!("CARGO_PKG_RUST_VERSION")),
        ("license", env!("CARGO_PKG_LICENSE")),
        ("edition", "2024"),
    ] {
        manifest["package"][key] = value(inherited);
    }
    Ok(manifest.to_string())
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    path.parent().map(fs_err::create_dir_all).transpose()?;
    Ok(fs_err::write(path, content)?)
}
