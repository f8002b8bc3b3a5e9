//! What a trial did to the files of its root, read from the overlay's upper layer.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Sandbox;

/// The runtime's own state, which every run changes, and the mount points that an image may lack.
const OURS: [&str; 4] = ["/var/lib/nodecfg", "/dev", "/proc", "/run"];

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

/// The overlay's mark on a folder that was removed and made again.
fn is_remade(folder: &Path) -> bool {
    ["user.overlay.opaque", "trusted.overlay.opaque"].iter().any(|name| {
        let mut value = [0];
        rustix::fs::lgetxattr(folder, *name, &mut value).is_ok() && value == *b"y"
    })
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
        let change = |change: &'static str, relative: &Path, found: &Metadata| {
            let kinds = [
                (found.is_file(), "file"),
                (found.is_dir(), "directory"),
                (found.is_symlink(), "link"),
            ];
            Change {
                change,
                path: Path::new("/").join(relative).to_string_lossy().into_owned(),
                kind: kinds.iter().find(|(is, _)| *is).map_or("other", |(_, kind)| kind),
                mode: format!("{:04o}", found.mode() & 0o7777),
                owner: format!("{}:{}", name(&users, found.uid()), name(&groups, found.gid())),
            }
        };
        let mut changes = Vec::new();
        for entry in walkdir::WalkDir::new(&upper).min_depth(1).into_iter().flatten() {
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
            let is_for = |stub: &PathBuf| *stub == path || stub.starts_with(&path) && old.is_none();
            if OURS.iter().any(|ours| path.starts_with(ours))
                || self.covered.iter().any(|(stub, _)| is_for(stub))
            {
                continue;
            }
            changes.extend(match &old {
                // The overlay marks what is gone with a device.
                Some((_, old)) if new.1.file_type().is_char_device() => {
                    Some(change("removed", relative, old))
                }
                Some(old) if is_same(old, &new) => None,
                Some(_) => Some(change("changed", relative, &new.1)),
                None => Some(change("created", relative, &new.1)),
            });
            // What a remade folder held before has no mark of its own.
            if let Some((folder, _)) = old.filter(|(_, old)| old.is_dir() && new.1.is_dir())
                && relative.ancestors().any(|folder| is_remade(&upper.join(folder)))
            {
                let held = fs::read_dir(folder).into_iter().flatten().flatten();
                changes.extend(held.filter_map(|old| {
                    let relative = relative.join(old.file_name());
                    let is_gone = upper.join(&relative).symlink_metadata().is_err();
                    Some(change("removed", &relative, &old.metadata().ok().filter(|_| is_gone)?))
                }));
            }
        }
        changes.sort_by(|a, b| Path::new(&a.path).cmp(Path::new(&b.path)));
        changes
    }
}
