//! The file of one checkpoint: new contents, then a [`Header`], then the header's hash and offset.
//!
//! It is written under another name, synced and renamed, so it is either whole or missing.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Moment, UserWork};
use crate::store::{BlobFile, Span, create_private_dir, if_present, refuse_newer};
use crate::workspace::paths::path_bytes;
use crate::workspace::{ContentId, Entry, Kind, Snapshot};

const VERSION: u32 = 1;
const TRAILER_BYTES: usize = blake3::OUT_LEN + size_of::<u64>();
const OTHERS_MAY_ENTER: u32 = 0o001;
const DEFAULT_MODES: [u16; 2] = [0o644, 0o755];

/// The encoding is postcard, so the order of the fields is part of the format.
#[derive(Serialize, Deserialize)]
pub struct Header {
    pub moment: Moment,
    /// Each path that differs from the checkpoint before, with its entry and mode unless it is
    /// gone.
    pub files: Vec<(String, Option<(Entry, u16)>)>,
    pub contents: BTreeMap<ContentId, Span>,
    /// A baseline has no modes. The first checkpoint has those of most plain and most executable
    /// files here, and lists the exceptions.
    pub modes: [u16; 2],
    pub empty_folders: Vec<Vec<u8>>,
    /// The first checkpoint lists each folder that others may not enter, with its mode.
    pub private_folders: Vec<(Vec<u8>, u32)>,
    /// This is present at the start of each run.
    pub user_work: Option<UserWork>,
}

impl Header {
    pub fn new(moment: Moment) -> Self {
        Self {
            moment,
            files: Vec::new(),
            contents: BTreeMap::new(),
            modes: DEFAULT_MODES,
            empty_folders: Vec::new(),
            private_folders: Vec::new(),
            user_work: None,
        }
    }

    pub fn usual_mode(&self, kind: Kind) -> u16 {
        match kind {
            Kind::File => self.modes[0],
            Kind::Executable => self.modes[1],
            Kind::Link | Kind::Unreadable => 0,
        }
    }
}

pub fn commonest_modes(files: &Snapshot) -> [u16; 2] {
    let commonest = |kind: Kind, default: u16| {
        let mut counts: HashMap<u16, usize, foldhash::fast::RandomState> = HashMap::default();
        for entry in files.entries().iter().filter(|entry| entry.kind == kind) {
            *counts.entry(entry.mode).or_default() += 1;
        }
        let most = counts
            .into_iter()
            .max_by_key(|(mode, count)| (*count, *mode));
        most.map_or(default, |(mode, _)| mode)
    };
    let [plain, executable] = DEFAULT_MODES;
    [
        commonest(Kind::File, plain),
        commonest(Kind::Executable, executable),
    ]
}

pub fn private_folders(root: &Path, files: &Snapshot) -> Vec<(Vec<u8>, u32)> {
    let mut parents: Vec<&Path> = files
        .entries()
        .iter()
        .filter_map(|entry| entry.disk_path().parent())
        .collect();
    parents.dedup_by_key(|parent| parent.as_os_str());
    let folders: HashSet<&Path> = parents.into_iter().flat_map(Path::ancestors).collect();
    let with_mode = |folder: &Path| {
        let mode = root.join(folder).symlink_metadata().ok()?.mode() & 0o777;
        (mode & OTHERS_MAY_ENTER == 0).then(|| (path_bytes(folder).to_vec(), mode))
    };
    folders.into_par_iter().filter_map(with_mode).collect()
}

pub struct PackWriter {
    blobs: BlobFile,
    partial: PathBuf,
    path: PathBuf,
}

impl PackWriter {
    pub fn create(path: &Path) -> Result<Self> {
        let partial = path.with_file_name("partial");
        create_private_dir(path.parent().context("a file has a folder")?)?;
        if_present(fs_err::remove_file(&partial))?;
        Ok(Self {
            blobs: BlobFile::create(&partial)?,
            partial,
            path: path.to_owned(),
        })
    }

    pub fn size(&self) -> u64 {
        self.blobs.size()
    }

    pub fn add(&mut self, bytes: &[u8]) -> Result<Span> {
        Ok(self.blobs.add(bytes)?.span())
    }

    pub fn finish(mut self, header: &Header) -> Result<()> {
        let encoded = postcard::to_stdvec(&(VERSION, header))?;
        let offset = self.size().to_le_bytes();
        self.add(&[&encoded[..], blake3::hash(&encoded).as_bytes(), &offset].concat())?;
        self.blobs.sync()?;
        Ok(fs_err::rename(&self.partial, &self.path)?)
    }
}

/// Returns `None` if there is no such file.
pub fn read_header(path: &Path) -> Result<Option<Header>> {
    let Some(file) = if_present(fs_err::File::open(path))? else {
        return Ok(None);
    };
    let damaged = || format!("{} is damaged", path.display());
    let encoded = encoded_header(file.file()).with_context(damaged)?;
    let (version, header) = postcard::take_from_bytes(&encoded).with_context(damaged)?;
    refuse_newer(path, version, VERSION)?;
    postcard::from_bytes(header).map(Some).with_context(damaged)
}

fn encoded_header(file: &std::fs::File) -> Result<Vec<u8>> {
    let end = file.metadata()?.len().saturating_sub(TRAILER_BYTES as u64);
    let mut trailer = [0; TRAILER_BYTES];
    file.read_exact_at(&mut trailer, end)?;
    let (hash, offset) = trailer.split_at(blake3::OUT_LEN);
    let offset = u64::from_le_bytes(offset.try_into()?);
    let mut encoded = vec![0; end.saturating_sub(offset).try_into()?];
    file.read_exact_at(&mut encoded, offset)?;
    ensure!(blake3::hash(&encoded) == *hash, "its hash is wrong");
    Ok(encoded)
}
