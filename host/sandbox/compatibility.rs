//! Checks that a file is a plugin for this version of the contract. If it is not, the error says
//! what the file is instead, and how to fix that.

use anyhow::Result;
use wasmtime::component::Component;

use super::wasmtime_errors::unresolved_import;
use crate::hint::hinted;

/// The version of the contract, which `wit/check.wit` also states.
const CONTRACT: &str = "0.1.1";
/// Every plugin has an export of this name, which ends with the version of its contract.
const CHECKER_EXPORT: &str = "goalpost:check/checker@";
const REBUILD_HINT: &str =
    "build it for the `plugin` world of goalpost's check.wit, as `goalpost plugin build` does";

/// Rejects a file by its magic number, before any time is spent on compiling it.
pub fn ensure_component(bytes: &[u8]) -> Result<()> {
    if wasmparser::Parser::is_component(bytes) {
        return Ok(());
    }
    if wasmparser::Parser::is_core_wasm(bytes) {
        return Err(hinted(
            "it is a core WebAssembly module, and a plugin is a component",
            "build it for the target wasm32-wasip2, or wrap it with `wasm-tools component new`",
        ));
    }
    let (what, hint) = match bytes.trim_ascii_start() {
        [] => ("empty", "build or download it again"),
        [b'<', ..] => (
            "a web page",
            "use the address of the raw file, and check whether it needs a login",
        ),
        [0x1f, 0x8b, ..] | [b'P', b'K', 3, 4, ..] => (
            "a compressed archive",
            "unpack it, and name the .wasm inside",
        ),
        [b'(', ..] | [b';', b';', ..] => (
            "text",
            "turn WebAssembly text into a binary with `wasm-tools parse`",
        ),
        start if start.starts_with(b"version https://git-lfs") => {
            ("a Git LFS pointer", "run `git lfs pull`")
        }
        _ => (
            "some other kind of file",
            "name the .wasm file that `goalpost plugin build` writes",
        ),
    };
    Err(hinted(
        format!("it is {what}, not a WebAssembly binary"),
        hint,
    ))
}

/// Returns the version of the contract that `component` was built for, if this host supports it.
pub fn contract_version(component: &Component) -> Result<String> {
    let component_type = component.component_type();
    let exports: Vec<&str> = component_type
        .exports(component.engine())
        .map(|(name, _)| name)
        .collect();
    let version = exports
        .iter()
        .find_map(|name| name.strip_prefix(CHECKER_EXPORT))
        .ok_or_else(|| not_a_check(&exports))?;
    // Only the major and minor numbers must match. A later patch version may only add to the
    // contract, so a plugin built for one still links unless it uses what was added.
    if version_numbers(version).get(..2) != version_numbers(CONTRACT).get(..2) {
        return Err(version_mismatch(version));
    }
    Ok(version.to_owned())
}

/// Explains why a component built for `contract` could not be linked. Either it imports something
/// that the host lacks, or its exports do not have the types that the contract gives them.
pub fn explain_link_error(contract: &str, error: &wasmtime::Error) -> anyhow::Error {
    match unresolved_import(error) {
        Some(import) if import.starts_with("wasi:http") => hinted(
            format!("it imports {import}, which goalpost does not give: a plugin has no network"),
            "fetch in the check's `run` command; with jco, build with `--disable http fetch-event`",
        ),
        Some(import) if !import.starts_with("goalpost:check/") => hinted(
            format!("it imports {import}, which goalpost does not give"),
            "drop that import, or compose it in with `wac plug`; a plugin gets only \
             goalpost:check and an inert WASI 0.2",
        ),
        _ if version_numbers(contract) > version_numbers(CONTRACT) => version_mismatch(contract),
        _ => hinted(
            format!("it does not keep to the contract: {error:#}"),
            REBUILD_HINT,
        ),
    }
}

fn not_a_check(exports: &[&str]) -> anyhow::Error {
    let listed = if exports.is_empty() {
        "nothing".to_owned()
    } else {
        exports[..exports.len().min(5)].join(", ")
    };
    hinted(
        format!("it is a component of another world, not a goalpost check: it exports {listed}"),
        REBUILD_HINT,
    )
}

fn version_mismatch(version: &str) -> anyhow::Error {
    let (age, hint) = if version_numbers(version) > version_numbers(CONTRACT) {
        (
            "a newer",
            "upgrade goalpost, or use an older release of the plugin",
        )
    } else {
        ("an older", REBUILD_HINT)
    };
    hinted(
        format!("it is built for {age} contract, {version}, and this goalpost has {CONTRACT}"),
        hint,
    )
}

fn version_numbers(version: &str) -> Vec<u32> {
    version
        .split(['.', '-', '+'])
        .map_while(|part| part.parse().ok())
        .collect()
}

#[test]
fn the_version_is_the_contracts() {
    assert!(
        include_str!("../../wit/check.wit")
            .contains(&format!("package goalpost:check@{CONTRACT};"))
    );
}
