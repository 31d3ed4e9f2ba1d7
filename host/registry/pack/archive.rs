//! Reads and writes a pack as a tar archive.

use std::io::{Read, Write};

use anyhow::{Context, Result, bail};
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use tar::EntryType;

use super::{PackFiles, not_a_plain_file};
use crate::hint::hinted;
use crate::registry::MAX_ARTIFACT_BYTES;
use crate::workspace::CONFIG_FILE;

/// Whether `bytes` have the magic number of gzip or of tar.
pub fn is_archive(bytes: &[u8]) -> bool {
    // Tar's magic number is not at the start, so a WebAssembly file could have it by chance.
    let is_tar = bytes.get(257..262) == Some(b"ustar") && !bytes.starts_with(b"\0asm");
    is_tar || is_gzip(bytes)
}

fn is_gzip(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0x1f, 0x8b])
}

pub fn read(bytes: &[u8]) -> Result<PackFiles> {
    let tar: Box<dyn Read> = if is_gzip(bytes) {
        Box::new(GzDecoder::new(bytes))
    } else {
        Box::new(bytes)
    };
    // The limit on a pack's files does not count headers and long names, so the stream has its own.
    let mut archive = tar::Archive::new(tar.take(2 * MAX_ARTIFACT_BYTES));
    let mut pack = PackFiles::default();
    for entry in archive.entries()? {
        let entry = entry.context("the archive is damaged, or is no tar file")?;
        let path = entry.path()?.into_owned();
        let mode = entry.header().mode().unwrap_or_default();
        match entry.header().entry_type() {
            EntryType::Regular => pack.add(&path, entry, mode)?,
            EntryType::Directory | EntryType::XGlobalHeader => {}
            _ => bail!(not_a_plain_file(&path.to_string_lossy())),
        }
    }
    if pack.get(CONFIG_FILE).is_some() {
        return Ok(pack);
    }
    without_top_folder(&pack).ok_or_else(|| {
        hinted(
            format!("the archive has no {CONFIG_FILE} at its top"),
            "make it with `goalpost plugin push FOLDER FILE.tar.gz`",
        )
    })
}

/// Returns the pack inside the one folder that holds every file, as in a download from GitHub.
fn without_top_folder(pack: &PackFiles) -> Option<PackFiles> {
    let first_path = pack.files.keys().next()?;
    let (top, _) = first_path.split_once('/')?;
    let inner = pack.subfolder(top)?;
    (inner.files.len() == pack.files.len()).then_some(inner)
}

pub fn write(pack: &PackFiles) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, file) in &pack.files {
        let mut header = tar::Header::new_gnu();
        header.set_size(file.bytes.len() as u64);
        header.set_mode(file.mode());
        archive
            .append_data(&mut header, path, file.bytes.as_slice())
            .expect("each path was checked on its way in");
    }
    archive.into_inner().expect("writing to memory cannot fail")
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder
        .write_all(bytes)
        .and_then(|()| encoder.finish())
        .expect("writing to memory cannot fail")
}
