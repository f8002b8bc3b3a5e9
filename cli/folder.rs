//! The output folder. A manifest lists what nodecfg wrote there, and nothing else is ever touched.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, OpenOptions};
use std::io::{ErrorKind, Read, Write};
use std::path::{Component, Path};

use anyhow::{Context, Result, bail, ensure};
use nodecfg_compiler::{Build, Output};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

const MANIFEST: &str = ".nodecfg-manifest.json";
const MANIFEST_VERSION: u32 = 1;

#[derive(Serialize, Deserialize, Default, PartialEq)]
pub struct Manifest {
    version: u32,
    /// Paths below the folder.
    pub files: BTreeSet<String>,
    #[serde(default)]
    pub uploads: Uploads,
}

/// For each staged file, the URLs that nodes fetch it from.
type Uploads = BTreeMap<String, Vec<String>>;

impl Manifest {
    pub fn read(folder: &Path) -> Result<Manifest> {
        let path = folder.join(MANIFEST);
        let manifest: Manifest = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Manifest::default()),
            read => serde_json::from_slice(
                &read.with_context(|| format!("cannot read {}", path.display()))?,
            )
            .with_context(|| {
                format!("{} is damaged; remove the folder, and build again", path.display())
            })?,
        };
        ensure!(
            manifest.version <= MANIFEST_VERSION,
            "{} was written by a newer nodecfg",
            path.display()
        );
        let is_inside = |name: &String| {
            Path::new(name).components().all(|part| matches!(part, Component::Normal(_)))
        };
        ensure!(
            manifest.files.iter().all(is_inside),
            "{} names a file outside its folder; remove the folder, and build again",
            path.display()
        );
        Ok(manifest)
    }

    fn write(folder: &Path, files: &BTreeSet<String>, uploads: &Uploads) -> Result<()> {
        let manifest =
            serde_json::json!({ "version": MANIFEST_VERSION, "files": files, "uploads": uploads });
        replace(&folder.join(MANIFEST), format!("{manifest:#}\n").as_bytes(), false)
    }
}

/// How a folder differs from a build.
pub struct Changes<'a> {
    folder: &'a Path,
    known: BTreeSet<String>,
    wanted: BTreeSet<String>,
    uploads: Uploads,
    has_new_uploads: bool,
    writes: Vec<(String, &'a Output, Found)>,
    stale: Vec<String>,
}

#[derive(PartialEq)]
enum Found {
    Nothing,
    Same,
    Other,
}

/// Threads are not worth starting for a few files.
fn each<T: Sync, R: Send>(
    jobs: &[T],
    work: impl Fn(&T) -> Result<R> + Sync + Send,
) -> Result<Vec<R>> {
    if jobs.len() < 64 {
        jobs.iter().map(work).collect()
    } else {
        jobs.par_iter().with_min_len(16).map(work).collect()
    }
}

impl<'a> Changes<'a> {
    /// With `is_partial`, the files of other roles are left alone.
    pub fn find(folder: &'a Path, build: &'a Build, is_partial: bool) -> Result<Changes<'a>> {
        let Manifest { files: known, uploads: known_uploads, .. } = Manifest::read(folder)?;
        let outputs: Vec<(String, &Output)> = build.outputs().collect();
        let is_new = !folder.exists();
        let found = each(&outputs, |(name, output)| {
            if is_new { Ok(Found::Nothing) } else { compare(&folder.join(name), output) }
        })?;
        let is_built =
            |name: &str| build.roles.iter().any(|role| name.split('/').next() == Some(role.name));
        let kept = known.iter().filter(|name| is_partial && !is_built(name));
        let wanted: BTreeSet<String> =
            outputs.iter().map(|(name, _)| name).chain(kept).cloned().collect();
        let staged = outputs
            .iter()
            .filter(|(_, output)| !output.destinations.is_empty())
            .map(|(name, output)| (name.clone(), output.destinations.clone()));
        let kept_uploads =
            known_uploads.clone().into_iter().filter(|(name, _)| is_partial && !is_built(name));
        let uploads: Uploads = staged.chain(kept_uploads).collect();
        let has_new_uploads = uploads != known_uploads;
        let stale = known.difference(&wanted).cloned().collect();
        let writes = outputs.into_iter().zip(found).filter(|(_, found)| *found != Found::Same);
        Ok(Changes {
            folder,
            known,
            wanted,
            uploads,
            has_new_uploads,
            writes: writes.map(|((name, output), found)| (name, output, found)).collect(),
            stale,
        })
    }

    /// Each file that differs, and how.
    pub fn differences(&self) -> impl Iterator<Item = (&str, &'static str)> {
        let writes = self.writes.iter().map(|(name, _, found)| {
            (name.as_str(), if *found == Found::Nothing { "is missing" } else { "differs" })
        });
        let stale = self.stale.iter().filter(|name| self.folder.join(name).exists());
        writes.chain(stale.map(|name| (name.as_str(), "is stale")))
    }

    pub fn apply(&self) -> Result<()> {
        // A stale file may stand where a folder is wanted now, or the other way round.
        let is_ours = |name: &str| {
            let overlaps = |stale: &String| {
                [(stale.as_str(), name), (name, stale)]
                    .iter()
                    .any(|(a, b)| a.eq_ignore_ascii_case(b) || Path::new(a).starts_with(b))
            };
            self.known.contains(name) || self.stale.iter().any(overlaps)
        };
        if let Some((name, ..)) =
            self.writes.iter().find(|(name, _, found)| *found == Found::Other && !is_ours(name))
        {
            bail!(
                "{} is in the way, and nodecfg did not write it; move it, or choose another folder with -o",
                self.folder.join(name).display()
            );
        }
        fs::create_dir_all(self.folder)
            .with_context(|| format!("cannot make {}", self.folder.display()))?;
        // Listed before they are written, so that an interrupted build leaves no strangers.
        if !self.wanted.is_subset(&self.known) || self.has_new_uploads {
            Manifest::write(
                self.folder,
                &self.known.union(&self.wanted).cloned().collect(),
                &self.uploads,
            )?;
        }
        self.stale.iter().try_for_each(|name| self.remove(name))?;
        each(&self.writes, |(name, output, found)| match (self.folder.join(name), found) {
            (path, Found::Nothing) => {
                create(&path, output).with_context(|| format!("cannot write {}", path.display()))
            }
            (path, _) => replace(&path, &output.bytes(), output.is_executable),
        })?;
        if self.stale.is_empty() {
            Ok(())
        } else {
            Manifest::write(self.folder, &self.wanted, &self.uploads)
        }
    }

    fn remove(&self, name: &str) -> Result<()> {
        let path = self.folder.join(name);
        match fs::remove_file(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                return Err(error).with_context(|| format!("cannot remove {}", path.display()));
            }
            _ => {}
        }
        // This fails, as it should, at the first folder that holds anything else.
        _ = path
            .ancestors()
            .skip(1)
            .take_while(|folder| *folder != self.folder)
            .try_for_each(fs::remove_dir);
        Ok(())
    }
}

fn compare(path: &Path, output: &Output) -> Result<Found> {
    let read = || -> std::io::Result<bool> {
        let mut file = File::open(path)?;
        let metadata = file.metadata()?;
        if !metadata.is_file()
            || metadata.len() != output.size() as u64
            || is_executable(&metadata).is_some_and(|is| is != output.is_executable)
        {
            return Ok(false);
        }
        let mut buffer = vec![0; output.size().min(1 << 20)];
        for chunk in output.bytes().chunks(1 << 20) {
            file.read_exact(&mut buffer[..chunk.len()])?;
            if buffer[..chunk.len()] != *chunk {
                return Ok(false);
            }
        }
        Ok(true)
    };
    match read() {
        Ok(true) => Ok(Found::Same),
        Ok(false) => Ok(Found::Other),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Found::Nothing),
        Err(error) if error.kind() == ErrorKind::NotADirectory => Ok(Found::Other),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

#[cfg(unix)]
fn is_executable(metadata: &fs::Metadata) -> Option<bool> {
    Some(std::os::unix::fs::MetadataExt::mode(metadata) & 0o100 != 0)
}

#[cfg(not(unix))]
fn is_executable(_: &fs::Metadata) -> Option<bool> {
    None
}

#[cfg_attr(not(unix), expect(unused_variables))]
fn open_new(path: &Path, is_executable: bool) -> std::io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(
        &mut options,
        if is_executable { 0o777 } else { 0o666 },
    );
    options.write(true).create_new(true).open(path)
}

fn create(path: &Path, output: &Output) -> std::io::Result<()> {
    let mut file = open_new(path, output.is_executable).or_else(|_| {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        open_new(path, output.is_executable)
    })?;
    file.write_all(&output.bytes())
}

/// Replaces a file atomically.
pub fn replace(path: &Path, bytes: &[u8], is_executable: bool) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut new = tempfile::Builder::new()
            .prefix(".nodecfg")
            .make_in(folder, |path| open_new(path, is_executable))?;
        new.write_all(bytes)?;
        new.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
