//! Files as they were in a git revision.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use nodecfg_compiler::{Disk, Files, Parameter};

use crate::inputs::Parameters;

pub struct Revision {
    commit: String,
    /// The top of the checkout.
    root: PathBuf,
    parameter_files: Vec<PathBuf>,
}

fn git(folder: &Path, arguments: &[&str]) -> io::Result<Vec<u8>> {
    let output = Command::new("git").current_dir(folder).args(arguments).output()?;
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned()))
    }
}

impl Revision {
    pub fn find(name: &str, file: &Path, parameters: &Parameters) -> Result<Revision> {
        let folder = file.parent().unwrap_or(file);
        let line = |arguments: &[&str]| {
            git(folder, arguments).map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned())
        };
        let commit =
            line(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]);
        let commit =
            commit.with_context(|| format!("`{name}` is neither a folder nor a git revision"))?;
        let root = nodecfg_compiler::normalized(&folder.join(line(&["rev-parse", "--show-cdup"])?));
        let files = parameters.0.iter().filter_map(|parameter| {
            if let Parameter::File(path) = parameter { Some(path.clone()) } else { None }
        });
        Ok(Revision { commit, root, parameter_files: files.collect() })
    }

    pub fn has(&self, path: &Path) -> bool {
        self.read(path, u64::MAX).is_ok()
    }
}

impl Files for Revision {
    fn read(&self, path: &Path, limit: u64) -> io::Result<Vec<u8>> {
        let Ok(inside) = path.strip_prefix(&self.root) else { return Disk.read(path, limit) };
        let name = inside.to_string_lossy().replace('\\', "/");
        // With filters, a file has the line endings that a checkout would give it.
        match git(&self.root, &["cat-file", "--filters", &format!("{}:{name}", self.commit)]) {
            Ok(target) if path.is_symlink() => self.read(
                &nodecfg_compiler::normalized(
                    &path.with_file_name(&*String::from_utf8_lossy(&target)),
                ),
                limit,
            ),
            Ok(bytes) => Ok(bytes),
            // What git does not keep is the same on both sides.
            Err(_)
                if self.parameter_files.iter().any(|file| file == path)
                    || git(&self.root, &["check-ignore", "--", &name]).is_ok() =>
            {
                Disk.read(path, limit)
            }
            Err(_) => Err(io::ErrorKind::NotFound.into()),
        }
    }
}
