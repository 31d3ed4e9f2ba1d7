//! Says in plain words why a file is no plugin, and how to make it one.

use anyhow::Result;
use wasmtime::component::Component;

use crate::hint::hinted;

/// The version of `wit/check.wit`.
pub const CONTRACT: &str = "0.1.0";
const CHECKER: &str = "goalpost:check/checker@";
const REBUILD: &str =
    "build it for the `plugin` world of goalpost's check.wit, as `goalpost plugin build` does";

/// What the first bytes can tell, before any time is spent on compiling.
pub fn ensure_component(bytes: &[u8]) -> Result<()> {
    if wasmparser::Parser::is_component(bytes) {
        return Ok(());
    } else if wasmparser::Parser::is_core_wasm(bytes) {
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

/// The version of the contract that `component` was built for.
pub fn contract_of(component: &Component) -> Result<String> {
    let kind = component.component_type();
    let exports: Vec<&str> = kind
        .exports(component.engine())
        .map(|(name, _)| name)
        .collect();
    let Some(version) = exports.iter().find_map(|name| name.strip_prefix(CHECKER)) else {
        let has = if exports.is_empty() {
            "nothing".to_owned()
        } else {
            exports[..exports.len().min(5)].join(", ")
        };
        return Err(hinted(
            format!("it is a component of another world, not a goalpost check: it exports {has}"),
            REBUILD,
        ));
    };
    // A later patch may only add, so it loads for as long as it uses nothing new.
    if numbers(version).get(..2) == numbers(CONTRACT).get(..2) {
        Ok(version.to_owned())
    } else {
        Err(other_contract(version))
    }
}

/// For a component that cannot be linked, or whose exports have other types than the contract's.
pub fn mismatch(contract: &str, error: &wasmtime::Error) -> anyhow::Error {
    let message = error.to_string();
    match message
        .split('`')
        .nth(1)
        .filter(|_| message.contains("imports"))
    {
        Some(import) if import.starts_with("wasi:http") => hinted(
            format!("it imports {import}, which goalpost does not give: a plugin has no network"),
            "fetch in the check's `run` command; with jco, build with `--disable http fetch-event`",
        ),
        Some(import) if !import.starts_with("goalpost:check/") => hinted(
            format!("it imports {import}, which goalpost does not give"),
            "drop that import, or compose it in with `wac plug`; a plugin gets only goalpost:check and an inert WASI 0.2",
        ),
        _ if contract != CONTRACT => other_contract(contract),
        _ => hinted(
            format!("it does not keep to the contract: {error:#}"),
            REBUILD,
        ),
    }
}

fn other_contract(version: &str) -> anyhow::Error {
    let (age, hint) = if numbers(version) > numbers(CONTRACT) {
        (
            "a newer",
            "upgrade goalpost, or use an older release of the plugin",
        )
    } else {
        ("an older", REBUILD)
    };
    hinted(
        format!("it is built for {age} contract, {version}, and this goalpost has {CONTRACT}"),
        hint,
    )
}

fn numbers(version: &str) -> Vec<u32> {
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
