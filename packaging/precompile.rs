//! Compiles the bundled plugins into the folder `$GOALPOST_PRECOMPILED`, for goalpost to embed.

#[path = "../host/sandbox/codegen.rs"]
mod codegen;

use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use flate2::{Compression, read::GzDecoder, write::GzEncoder};
use wasmtime::Engine;

fn main() -> Result<()> {
    let target = std::env::args().nth(1).context("name the target")?;
    let mut config = codegen::config();
    // With a target named, the code does not depend on what this machine's processor can do.
    config.target(&target)?;
    if target.starts_with("x86_64") {
        #[expect(
            unsafe_code,
            reason = "Wasmtime refuses to load the code on a processor that lacks these features"
        )]
        unsafe {
            config.cranelift_flag_enable("x86-64-v3")
        };
    }
    let engine = Engine::new(&config)?;

    let dist = Path::new(env!("CARGO_MANIFEST_DIR")).join("plugins/dist");
    for entry in fs_err::read_dir(&dist)? {
        let name = entry?.file_name().display().to_string();
        let Some(plugin) = name.strip_suffix(".sha256") else {
            continue;
        };
        let digest = fs_err::read_to_string(dist.join(&name))?;
        let mut wasm = Vec::new();
        GzDecoder::new(fs_err::File::open(dist.join(format!("{plugin}.wasm.gz")))?)
            .read_to_end(&mut wasm)?;
        let file = Path::new(env!("GOALPOST_PRECOMPILED")).join(digest.trim());
        let mut gzipped = GzEncoder::new(fs_err::File::create(file)?, Compression::best());
        gzipped.write_all(&engine.precompile_component(&wasm)?)?;
        gzipped.finish()?;
    }
    Ok(())
}
