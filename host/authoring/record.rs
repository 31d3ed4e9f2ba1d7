//! `plugin test --record`: a case from what one check sees in a real workspace.

use std::borrow::Cow;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::case::{self, Settings};
use super::expected::Expected;
use super::kit;
use super::project::CASES_FOLDER;
use super::reruns::{self, Undone};
use crate::checks::{CheckPlan, PluginInputs, Recording, Rerun};
use crate::hint::hinted;
use crate::plan::LoadedPlugin;
use crate::sandbox::{Inputs, Output, Reruns, Revision};
use crate::secrets::{Secrets, is_env_file};
use crate::store::Blob;
use crate::workspace::{Entry, Kind, is_secret};

/// A case has to be small enough to commit, and to read when it fails.
const MAX_FILES: usize = 10_000;
const MAX_BYTES: u64 = 100 << 20;
const MAX_CASES_PER_CHECK: u32 = 1000;

/// Where a new case is going to be written.
pub struct CaseDestination {
    cases_folder: PathBuf,
    folder: PathBuf,
}

pub struct Recorded {
    pub folder: PathBuf,
    pub expected: Expected,
    /// The case's files in which a secret was masked.
    pub masked: Vec<String>,
}

impl CaseDestination {
    /// By default the case goes beside the plugin, and is named after the check.
    pub fn choose(
        check: &CheckPlan,
        plugin: &LoadedPlugin,
        cases_folder: Option<&Path>,
        case_name: Option<&str>,
    ) -> Result<Self> {
        let beside_plugin = || Some(plugin.code.path.as_ref()?.parent()?.join(CASES_FOLDER));
        let Some(cases_folder) = cases_folder.map(Path::to_owned).or_else(beside_plugin) else {
            return Err(hinted(
                format!(
                    "the plugin `{}` has no folder to keep a case in",
                    check.plugin
                ),
                "name one with --cases DIR",
            ));
        };
        let name = case_name.unwrap_or(&check.name);
        if name.is_empty() || name.contains('/') || name.starts_with('.') {
            return Err(hinted(
                format!("`{name}` cannot be a case's name"),
                "give a plain folder name with --case NAME",
            ));
        }

        let mut names = vec![name.to_owned()];
        if case_name.is_none() {
            names.extend((2..MAX_CASES_PER_CHECK).map(|number| format!("{name}-{number}")));
        }
        let mut folders = names.iter().map(|name| cases_folder.join(name));
        let Some(folder) = folders.find(|folder| folder.symlink_metadata().is_err()) else {
            return Err(hinted(
                format!("the case `{name}` exists already"),
                "choose another name, or delete it first",
            ));
        };
        Ok(Self {
            cases_folder,
            folder,
        })
    }

    pub fn record(
        self,
        check: &CheckPlan,
        plugin: &LoadedPlugin,
        recording: &Recording,
        secrets: &Secrets,
    ) -> Result<Recorded> {
        // The case has a temporary name until it is whole.
        fs_err::create_dir_all(&self.cases_folder)?;
        let draft = tempfile::Builder::new()
            .permissions(PermissionsExt::from_mode(0o777))
            .tempdir_in(&self.cases_folder)?;
        let mut writer = CaseWriter {
            case: draft.path(),
            secrets,
            masked: Vec::new(),
        };
        write_inputs(&mut writer, &recording.inputs)?;
        for (index, rerun) in recording.reruns.iter().enumerate() {
            write_rerun(&mut writer, Path::new(&reruns::folder_name(index)), rerun)?;
        }
        let allowed_tests = recording.inputs.allowed_tests();
        let settings = Settings {
            allow_tests: (!allowed_tests.is_empty()).then(|| allowed_tests.to_vec()),
            files: Some(check.files.clone()),
            with: toml::Table::try_from(&check.options)?,
        };
        writer.write(
            Path::new(case::SETTINGS),
            toml::to_string(&settings)?.as_bytes(),
        )?;

        // The plugin runs on the masked copy, so that the case passes as it is committed.
        let expected =
            case::run(draft.path(), plugin).context("the recorded case cannot be played")?;
        kit::write(&draft.path().join(case::EXPECTED), expected.to_toml())?;
        fs_err::rename(draft.path(), &self.folder)?;
        Ok(Recorded {
            folder: self.folder,
            expected,
            masked: writer.masked,
        })
    }
}

/// Writes the files of a case with their secrets masked, since a case is made to be committed.
struct CaseWriter<'a> {
    case: &'a Path,
    secrets: &'a Secrets,
    /// The files that differ from their originals.
    masked: Vec<String>,
}

impl CaseWriter<'_> {
    /// `path` starts at the case's folder.
    fn write(&mut self, path: &Path, bytes: &[u8]) -> Result<()> {
        let name = path.to_string_lossy();
        let refusal = |why: &str| {
            hinted(
                format!("{} {why}", self.secrets.mask(&name)),
                "leave it out of the check's `files`, or write this case by hand with made-up values",
            )
        };
        if self.secrets.mask(&name) != name {
            return Err(refusal("has a secret in its name"));
        }
        let (text, encoding, is_malformed) = UTF_8.decode(bytes);
        let Cow::Owned(masked) = self.secrets.mask_file(&name, &text) else {
            return kit::write(&self.case.join(path), bytes);
        };
        if is_malformed || text.contains('\0') {
            return Err(refusal(
                "holds a secret, and cannot be masked because it is not text",
            ));
        }
        let has_byte_order_mark = Encoding::for_bom(bytes).is_some();
        let masked = if has_byte_order_mark {
            format!("\u{feff}{masked}")
        } else {
            masked
        };
        self.masked.push(name.into_owned());
        kit::write(&self.case.join(path), encode(masked, encoding))
    }
}

fn encode(text: String, encoding: &'static Encoding) -> Vec<u8> {
    if encoding == UTF_16LE {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    } else if encoding == UTF_16BE {
        text.encode_utf16().flat_map(u16::to_be_bytes).collect()
    } else {
        text.into_bytes()
    }
}

/// Returns the granted files, and the changed ones that the plugin may read through its reruns.
fn readable_files(inputs: &PluginInputs, at: Revision) -> Result<Vec<&Entry>> {
    let mut entries = inputs.files(at)?;
    let changes = inputs.reruns().map(Reruns::changes).unwrap_or_default();
    entries.extend(changes.iter().filter_map(|change| match at {
        Revision::Baseline => change.before,
        Revision::Current => change.after(),
    }));
    entries.sort_by_key(|entry| &entry.path);
    entries.dedup_by(|a, b| a.path == b.path);
    Ok(entries)
}

fn write_inputs(writer: &mut CaseWriter<'_>, inputs: &PluginInputs) -> Result<()> {
    let current = readable_files(inputs, Revision::Current)?;
    writer
        .secrets
        .scan_paths(current.iter().map(|entry| &*entry.path));
    writer.secrets.refresh();
    if current.len() > MAX_FILES || current.iter().map(|entry| entry.size).sum::<u64>() > MAX_BYTES
    {
        return Err(hinted(
            format!("the check can read more than a case may hold: {MAX_FILES} files, or 100 MiB"),
            "narrow its `files`, or record it in a smaller workspace",
        ));
    }
    let baseline = readable_files(inputs, Revision::Baseline)?;
    let holds_secrets = |path: &str| is_secret(path) || is_env_file(path);
    if let Some(secret) = current
        .iter()
        .chain(&baseline)
        .find(|entry| holds_secrets(&entry.path))
    {
        return Err(hinted(
            format!("the check can read {}, which may hold secrets", secret.path),
            "write this case by hand, with a file of made-up values",
        ));
    }
    write_files(writer, case::CURRENT, inputs, Revision::Current, &current)?;
    let has_undoable_changes = inputs
        .reruns()
        .is_ok_and(|reruns| !reruns.changes().is_empty());
    if has_undoable_changes || !Inputs::changes(inputs)?.is_empty() {
        writer.write(&Path::new(case::BASELINE).join(case::PLACEHOLDER), b"")?;
        write_files(
            writer,
            case::BASELINE,
            inputs,
            Revision::Baseline,
            &baseline,
        )?;
    }
    for (kind, at) in [
        (case::OUTPUT, Revision::Current),
        (case::BASELINE_OUTPUT, Revision::Baseline),
    ] {
        for output in inputs.outputs(at).unwrap_or_default() {
            write_output(writer, Path::new(kind), output)?;
        }
    }
    Ok(())
}

fn write_rerun(writer: &mut CaseWriter<'_>, folder: &Path, rerun: &Rerun) -> Result<()> {
    let undone = toml::to_string(&Undone {
        undo: rerun.undone.clone(),
    })?;
    writer.write(&folder.join(reruns::UNDONE), undone.as_bytes())?;
    match &rerun.outputs {
        Ok(outputs) => outputs
            .iter()
            .try_for_each(|output| write_output(writer, &folder.join(case::OUTPUT), output)),
        Err(cause) => writer.write(&folder.join(reruns::ERROR), format!("{cause}\n").as_bytes()),
    }
}

fn write_files(
    writer: &mut CaseWriter<'_>,
    folder: &str,
    inputs: &PluginInputs,
    at: Revision,
    entries: &[&Entry],
) -> Result<()> {
    for entry in entries {
        let path = Path::new(folder).join(&*entry.path);
        writer.write(&path, &inputs.content(at, entry)?)?;
        if entry.kind == Kind::Executable {
            fs_err::set_permissions(writer.case.join(path), PermissionsExt::from_mode(0o755))?;
        }
    }
    Ok(())
}

/// `unnamed` is the folder that the output would have if its command had no name.
fn write_output(writer: &mut CaseWriter<'_>, unnamed: &Path, output: &Output) -> Result<()> {
    ensure!(
        !output.name.contains('/'),
        "the command's name `{}` cannot be a folder's: rename it",
        output.name
    );
    let folder = unnamed.with_added_extension(&output.name);
    writer.write(
        &folder.join(case::EXIT_CODE),
        format!("{}\n", output.exit_code).as_bytes(),
    )?;
    let mut write = |path: PathBuf, blob: &Blob| {
        ensure!(
            blob.size() <= MAX_BYTES,
            "the command's output is more than a case may hold, 100 MiB"
        );
        writer.write(&path, &blob.read(0, usize::MAX)?)
    };
    for (name, blob) in [
        (case::STDOUT, &output.stdout),
        (case::STDERR, &output.stderr),
    ] {
        if blob.size() > 0 {
            write(folder.join(name), blob)?;
        }
    }
    for (path, blob) in &output.reports {
        let place = case::REPORT_FOLDERS
            .iter()
            .find_map(|(sub, prefix)| Some(Path::new(sub).join(path.strip_prefix(prefix)?)));
        write(folder.join(place.unwrap_or_default()), blob)?;
    }
    Ok(())
}
