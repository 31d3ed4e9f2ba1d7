//! `plugin build`: each language's stock toolchain, and then a load in the real sandbox.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::Language;
use super::kit::SDK_FOLDER;
use super::project::PluginProject;
use crate::cli::terminal::{print, print_json};
use crate::cli::wording::short;
use crate::hint::hinted;
use crate::notice;
use crate::plan::{Code, Host};
use crate::transcript::decode;

const RUST_TARGET: &str = "wasm32-wasip2";
/// With it the SDK decides whether the check scans, and the project need not say.
const WORLD: &str = "scanning-plugin";

pub fn build(host: &Host, here: &Path, json: bool) -> Result<()> {
    let project = PluginProject::find(here)?;
    let path = project.component();
    project.build()?;
    // Loading it now finds a broken one at once, and spares its first check the compiling.
    let unusable = || format!("{} was built, but is no usable plugin", path.display());
    let loaded = host.plugins.load(Code::of_file(&path)?).with_context(unusable)?;
    let manifest = loaded.manifest().with_context(unusable)?;
    let size = loaded.code.bytes().len() as u64;
    if json {
        print_json(&json!({"path": path.to_string_lossy(), "sha256": loaded.code.digest, "size": size}));
    } else {
        let file = path.file_name().unwrap_or_default().display();
        print(&short(&format!("Built {file} (version {}, {}).", manifest.version, notice::size(size)), 500));
    }
    Ok(())
}

impl PluginProject {
    pub(super) fn build(&self) -> Result<()> {
        self.language.install_sdk(&self.folder)?;
        // Under another name at first, so that a failed build leaves the last good one.
        let built = self.folder.join(SDK_FOLDER).join("built.wasm");
        match self.language {
            Language::Rust => drop(fs_err::copy(self.build_with_cargo()?, &built)?),
            Language::Python => self.build_with_componentize_py(&built)?,
            Language::Js => self.build_with_jco(&built)?,
        }
        Ok(fs_err::rename(built, self.component())?)
    }

    fn build_with_cargo(&self) -> Result<PathBuf> {
        let mut cargo = self.tool("cargo", None, "install Rust from https://rustup.rs")?;
        let mut rustc = self.tool("rustc", None, "install Rust from https://rustup.rs")?;
        let library = run(rustc.args(["--print", "target-libdir", "--target", RUST_TARGET]))?;
        if !Path::new(library.trim()).is_dir() {
            let hint = if which::which("rustup").is_ok() {
                format!("run `rustup target add {RUST_TARGET}`")
            } else {
                format!("install Rust from https://rustup.rs, and run `rustup target add {RUST_TARGET}`")
            };
            return Err(hinted(format!("Rust's {RUST_TARGET} target is not installed"), hint));
        }
        cargo.args(["build", "--lib", "--release", "--target", RUST_TARGET]);
        // Only Cargo knows where its target folder is.
        let messages = run(cargo.arg("--message-format=json-render-diagnostics"))?;
        let mut files =
            messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()).flat_map(|message| {
                serde_json::from_value::<Vec<PathBuf>>(message["filenames"].clone()).unwrap_or_default()
            });
        files.rfind(|file| file.extension().is_some_and(|end| end == "wasm")).context("cargo wrote no .wasm")
    }

    fn build_with_componentize_py(&self, built: &Path) -> Result<()> {
        let install = "run `python3 -m venv .venv && .venv/bin/pip install componentize-py`";
        let mut tool = self.tool("componentize-py", Some(".venv/bin"), install)?;
        tool.args(["-q", "-d", ".goalpost/wit", "-w", WORLD, "componentize", "-p", SDK_FOLDER, "-p", "."]);
        tool.arg("-o").arg(built).arg("goalpost_entry").env("RUST_BACKTRACE", "0").env("PYTHONDONTWRITEBYTECODE", "1");
        // The variable is how it finds the packages that the check imports.
        tool.envs(self.folder.join(".venv").is_dir().then_some(("VIRTUAL_ENV", ".venv")));
        // The SDK's account of a mistake comes wrapped in a traceback of the tool's own.
        run_quietly(&mut tool, |said| said.split_once("AssertionError: ")?.1.split("\nCaused by:").next())
    }

    fn build_with_jco(&self, built: &Path) -> Result<()> {
        let mut tool = self.tool("jco", Some("node_modules/.bin"), "run `npm install`")?;
        tool.args(["componentize", ".goalpost/entry.js", "--bundle", "--bundle-config", ".goalpost/bundle.config.js"]);
        tool.args(["--wit", ".goalpost/wit", "--world-name", WORLD, "--disable", "http", "fetch-event", "--out"]);
        // Its own stack follows the cause.
        run_quietly(tool.arg(built), |said| said.split("\n    at ").next())
    }

    /// The project's own copy, in its folder `local`, comes before the PATH.
    fn tool(&self, name: &str, local: Option<&str>, install: &str) -> Result<Command> {
        let own = local.and_then(|local| which::which(self.folder.join(local).join(name)).ok());
        let program = own.or_else(|| which::which(name).ok());
        let mut command = Command::new(program.ok_or_else(|| hinted(format!("{name} is not installed"), install))?);
        command.current_dir(&self.folder).stdin(Stdio::null()).stderr(Stdio::inherit());
        Ok(command)
    }
}

/// Gives stdout. The tool's own progress and messages go straight to the user.
fn run(command: &mut Command) -> Result<String> {
    let (name, output) = finish(command)?;
    if !output.status.success() {
        return Err(hinted(format!("{name} failed"), "its own message is above"));
    }
    Ok(decode(&output.stdout).into_owned())
}

/// For a tool that shows no progress. `cause` picks the part of a failure's stderr that is worth reading.
fn run_quietly(command: &mut Command, cause: fn(&str) -> Option<&str>) -> Result<()> {
    let _task = notice::begin("Building the component", true);
    let (name, output) = finish(command.stderr(Stdio::piped()))?;
    let said = decode(&output.stderr);
    ensure!(output.status.success(), "{name} failed:\n{}", cause(&said).unwrap_or(&said).trim());
    Ok(())
}

fn finish(command: &mut Command) -> Result<(String, Output)> {
    let name = Path::new(command.get_program()).file_name().unwrap_or_default().to_string_lossy().into_owned();
    let output = command.output().with_context(|| format!("cannot run {name}"))?;
    Ok((name, output))
}
