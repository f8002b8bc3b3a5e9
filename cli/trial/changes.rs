//! What a trial did to the files of its root, read from the overlay's upper layer.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Sandbox;

/// The runtime's own state, which every run changes.
const STATE: &str = "/var/lib/nodecfg";

#[derive(Serialize)]
pub struct Change {
    /// `created`, `changed` or `removed`.
    pub change: &'static str,
    pub path: String,
    /// `file`, `directory`, `link` or `other`.
    pub kind: &'static str,
    pub mode: String,
    pub owner: String,
}

/// A path below `root`, unless a link is on the way: the role may have aimed one at this machine.
fn inside(root: &Path, path: &Path) -> Option<(PathBuf, Metadata)> {
    let full = root.join(path);
    let is_direct = full
        .ancestors()
        .skip(1)
        .take_while(|folder| folder.starts_with(root))
        .all(|folder| folder.symlink_metadata().is_ok_and(|found| found.is_dir()));
    Some((full.clone(), full.symlink_metadata().ok().filter(|_| is_direct)?))
}

fn is_same(old: &(PathBuf, Metadata), new: &(PathBuf, Metadata)) -> bool {
    let about = |found: &Metadata| (found.mode(), found.uid(), found.gid());
    about(&old.1) == about(&new.1)
        && fs::read_link(&old.0).ok() == fs::read_link(&new.0).ok()
        && (!new.1.is_file()
            || old.1.len() == new.1.len() && fs::read(&old.0).ok() == fs::read(&new.0).ok())
}

impl Sandbox {
    /// Names by number, from the root's `passwd` or `group`.
    fn names(&self, file: &str) -> HashMap<u32, String> {
        let found = [self.changes_path(), self.base.clone()]
            .iter()
            .find_map(|root| inside(root, Path::new(file)).filter(|(_, found)| found.is_file()));
        let text = found.and_then(|(path, _)| fs::read_to_string(path).ok()).unwrap_or_default();
        text.lines()
            .rev()
            .filter_map(|line| {
                Some((line.split(':').nth(2)?.parse().ok()?, line.split(':').next()?.to_owned()))
            })
            .collect()
    }

    pub fn changes(&self) -> Vec<Change> {
        let (upper, users, groups) =
            (self.changes_path(), self.names("etc/passwd"), self.names("etc/group"));
        // Without privileges, the user is the root's only one.
        let name = |names: &HashMap<u32, String>, id: u32| {
            if self.is_privileged {
                names.get(&id).cloned().unwrap_or(id.to_string())
            } else {
                "root".into()
            }
        };
        let mut changes = Vec::new();
        for entry in
            walkdir::WalkDir::new(&upper).min_depth(1).sort_by_file_name().into_iter().flatten()
        {
            let (Ok(relative), Ok(metadata)) =
                (entry.path().strip_prefix(&upper), entry.path().symlink_metadata())
            else {
                continue;
            };
            let (path, old, new) = (
                Path::new("/").join(relative),
                inside(&self.base, relative),
                (entry.path().to_owned(), metadata),
            );
            let is_ours = path.starts_with(STATE)
                || self.covered.iter().any(|(stub, _)| stub.starts_with(&path) && old.is_none());
            let (change, found) = match &old {
                _ if is_ours => continue,
                // The overlay marks what is gone with a device.
                Some((_, old)) if new.1.file_type().is_char_device() => ("removed", old),
                Some(old) if is_same(old, &new) => continue,
                Some(_) => ("changed", &new.1),
                None => ("created", &new.1),
            };
            let kinds = [
                (found.is_file(), "file"),
                (found.is_dir(), "directory"),
                (found.is_symlink(), "link"),
            ];
            changes.push(Change {
                change,
                path: path.to_string_lossy().into_owned(),
                kind: kinds.iter().find(|(is, _)| *is).map_or("other", |(_, kind)| kind),
                mode: format!("{:04o}", found.mode() & 0o7777),
                owner: format!("{}:{}", name(&users, found.uid()), name(&groups, found.gid())),
            });
        }
        changes
    }
}
