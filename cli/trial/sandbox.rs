//! The throw-away root: bubblewrap, over a copy-on-write view of a folder.

use std::ffi::OsString;
use std::fs;
use std::io::{IsTerminal, Read};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail};
use tempfile::TempDir;

use super::HERE;

const NEEDS: &str =
    "`try` needs bubblewrap 0.11 or later, and either root or unprivileged user namespaces";
const CAPABILITIES: [&str; 7] = [
    "CAP_CHOWN",
    "CAP_DAC_OVERRIDE",
    "CAP_FOWNER",
    "CAP_FSETID",
    "CAP_SETUID",
    "CAP_SETGID",
    "CAP_KILL",
];
const SYSTEM_FOLDERS: [&str; 6] =
    ["usr/bin", "usr/sbin", "usr/lib", "usr/lib64", "usr/libexec", "usr/share"];
/// A longer console keeps its end, where a failure is.
const MAX_CONSOLE_BYTES: usize = 16 << 20;

pub struct Sandbox {
    folder: TempDir,
    /// What the root is a view of.
    pub(super) base: PathBuf,
    pub is_privileged: bool,
    /// The base is a skeleton, with this machine's programs laid over it.
    borrows_programs: bool,
    has_network: bool,
    /// Paths in the root that a stub lies over, each with the stub's name.
    pub(super) covered: Vec<(PathBuf, String)>,
}

impl Sandbox {
    pub fn new(root: Option<&Path>, has_network: bool) -> Result<Sandbox> {
        // Ctrl-C ends bubblewrap, and leaves this process to report and to clean up.
        ctrlc::set_handler(|| {})?;
        let folder = tempfile::Builder::new()
            .prefix("nodecfg-try-")
            .permissions(fs::Permissions::from_mode(0o700))
            .tempdir()?;
        let is_privileged = folder.path().metadata()?.uid() == 0;
        let base = match root {
            Some(root) => {
                root.canonicalize().with_context(|| format!("cannot read {}", root.display()))?
            }
            None if is_privileged => PathBuf::from("/"),
            None => skeleton(&folder.path().join("base"))?,
        };
        let has = |path: &&str| base.join(path).symlink_metadata().is_ok();
        if root.is_some() && !["bin/bash", "usr/bin/bash"].iter().any(has) {
            bail!("{} has no /bin/bash; --root takes an unpacked Linux image", base.display());
        }
        if !is_privileged && base.metadata()?.uid() != folder.path().metadata()?.uid() {
            bail!(
                "{} is not yours, so no step could write there; unpack the image as yourself, or run as root",
                base.display()
            );
        }
        let sandbox = Sandbox {
            folder,
            base,
            is_privileged,
            borrows_programs: root.is_none() && !is_privileged,
            has_network,
            covered: Vec::new(),
        };
        for name in ["changes", "work", "given"] {
            open_folder(&sandbox.folder.path().join(name))?;
        }
        sandbox.provide("events", "")?;
        sandbox.provide("empty", "")?;
        fs::set_permissions(sandbox.events_path(), fs::Permissions::from_mode(0o666))?;
        Ok(sandbox)
    }

    pub(super) fn changes_path(&self) -> PathBuf {
        self.folder.path().join("changes")
    }

    fn given(&self, name: &str) -> PathBuf {
        self.folder.path().join("given").join(name)
    }

    pub(super) fn events_path(&self) -> PathBuf {
        self.given("events")
    }

    /// Puts a file below [`HERE`], where the root can read it and run it.
    pub(super) fn provide(&self, name: &str, text: &str) -> Result<()> {
        let path = self.given(name);
        path.parent().map_or(Ok(()), open_folder)?;
        fs::write(&path, text)?;
        Ok(fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?)
    }

    /// Nothing can be mounted on a link, and its target may be other commands too, so it goes.
    pub(super) fn cover(&mut self, path: &Path, with: &str) -> Result<()> {
        let script = r#"[[ ! -L $1 ]] || rm "$1" && realpath -m "$1""#;
        let output = self.run(&["bash", "-c", script, "bash", &path.to_string_lossy()])?;
        match output.trim_end() {
            real if real.starts_with('/') => self.covered.push((real.into(), with.to_owned())),
            refusal if refusal.starts_with("bwrap") => return Err(self.refusal(refusal)),
            error => {
                bail!("cannot stub {}, so name it without its folder: {error}", path.display())
            }
        }
        Ok(())
    }

    /// Why bubblewrap ran nothing, given what it printed.
    pub(super) fn refusal(&self, output: &str) -> anyhow::Error {
        let scratch = self.folder.path().parent().unwrap_or(Path::new("/")).display();
        let help = if output.contains("overlay") && !output.contains("Unknown option") {
            format!(
                "\nif {scratch} is an overlay itself, as in a container, set TMPDIR to a volume or a tmpfs"
            )
        } else {
            String::new()
        };
        anyhow!(
            "cannot make a throw-away root here, so nothing was run: {}\n{NEEDS}{help}",
            output.trim()
        )
    }

    /// Each call is a new boot: the files last, and nothing else does.
    fn command(&self, words: &[&str]) -> Result<Command> {
        self.provide("boot_id", &fs::read_to_string("/proc/sys/kernel/random/uuid")?)?;
        let mut arguments: Vec<OsString> = Vec::new();
        let mut add = |words: &[&dyn AsRef<std::ffi::OsStr>]| {
            arguments.extend(words.iter().map(|word| word.as_ref().to_owned()))
        };
        add(&[
            &"--die-with-parent",
            &"--new-session",
            &"--unshare-pid",
            &"--unshare-ipc",
            &"--unshare-uts",
            &"--unshare-cgroup-try",
            &"--hostname",
            &"node",
        ]);
        if !self.has_network {
            add(&[&"--unshare-net"]);
        }
        if !self.is_privileged {
            add(&[&"--unshare-user", &"--uid", &"0", &"--gid", &"0"]);
        }
        add(&[
            &"--overlay-src",
            &self.base,
            &"--overlay",
            &self.changes_path(),
            &self.folder.path().join("work"),
            &"/",
        ]);
        for path in SYSTEM_FOLDERS
            .iter()
            .filter(|_| self.borrows_programs)
            .map(|name| Path::new("/").join(name))
        {
            add(&[&"--ro-bind-try", &path, &path]);
        }
        add(&[
            &"--dev",
            &"/dev",
            &"--proc",
            &"/proc",
            &"--tmpfs",
            &"/run",
            &"--perms",
            &"1777",
            &"--dir",
            &"/run/lock",
        ]);
        add(&[
            &"--ro-bind",
            &self.given("empty"),
            &"/proc/cmdline",
            &"--ro-bind",
            &self.given("boot_id"),
            &"/proc/sys/kernel/random/boot_id",
            &"--remount-ro",
            &"/proc",
        ]);
        // The events are one file, not a folder, so that nothing can put a link in their place.
        add(&[
            &"--ro-bind",
            &self.given(""),
            &HERE,
            &"--bind",
            &self.events_path(),
            &format!("{HERE}/events"),
        ]);
        for (path, stub) in &self.covered {
            add(&[&"--ro-bind", &self.given(stub), path]);
        }
        if let Some(resolver) = Path::new("/etc/resolv.conf")
            .canonicalize()
            .ok()
            .filter(|path| self.has_network && path.starts_with("/run"))
        {
            add(&[&"--ro-bind", &resolver, &resolver]);
        }
        add(&[&"--chdir", &"/", &"--cap-drop", &"ALL", &"--clearenv"]);
        CAPABILITIES.iter().for_each(|capability| add(&[&"--cap-add", capability]));
        add(&[
            &"--setenv",
            &"PATH",
            &format!(
                "{HERE}/cloud:{HERE}/stubs:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
            ),
        ]);
        add(&[&"--setenv", &"GCE_METADATA_HOST", &"nodecfg-try.invalid"]);
        for name in
            ["AWS_EC2_METADATA_SERVICE_ENDPOINT", "CLOUDSDK_API_ENDPOINT_OVERRIDES_SECRETMANAGER"]
        {
            add(&[&"--setenv", &name, &"http://nodecfg-try.invalid"]);
        }
        let mut command = Command::new("bwrap");
        command.args(arguments).arg("--").args(words);
        Ok(command)
    }

    /// Runs a command in the root, and gives all that it printed.
    pub(super) fn run(&self, words: &[&str]) -> Result<String> {
        let (mut reader, writer) = std::io::pipe()?;
        let spawned = self
            .command(words)?
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn();
        let mut child =
            spawned.with_context(|| format!("cannot start bwrap, so nothing was run; {NEEDS}"))?;
        let mut console = Vec::new();
        while (&mut reader).take(MAX_CONSOLE_BYTES as u64).read_to_end(&mut console)? > 0 {
            console.drain(..console.len().saturating_sub(MAX_CONSOLE_BYTES));
        }
        child.wait()?;
        Ok(String::from_utf8_lossy(&console).into_owned())
    }

    pub fn shell(&self) -> Result<()> {
        let term = format!("TERM={}", std::env::var("TERM").unwrap_or_default());
        // The root is cut off from this terminal, so job control and Ctrl-C need one of its own.
        let shell = if std::io::stdin().is_terminal() {
            "type script &>/dev/null && exec script -qc bash /dev/null; exec bash -i"
        } else {
            "exec bash"
        };
        let words = ["env", "HOME=/root", "SHELL=/bin/bash", &term, "bash", "-c", shell];
        self.command(&words)?.status().context(NEEDS).map(drop)
    }
}

impl Drop for Sandbox {
    /// The overlay's own folder, and any that the role closed, must be opened to be removed.
    fn drop(&mut self) {
        let mut folders = vec![self.folder.path().to_owned()];
        while let Some(folder) = folders.pop().filter(|_| !self.is_privileged) {
            _ = fs::set_permissions(&folder, fs::Permissions::from_mode(0o700));
            let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
            folders.extend(
                entries
                    .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
                    .map(|entry| entry.path()),
            );
        }
    }
}

fn open_folder(path: &Path) -> std::io::Result<()> {
    fs::create_dir_all(path)?;
    fs::set_permissions(path, fs::Permissions::from_mode(0o755))
}

/// A user cannot write to a view of what root owns, so they get a root of their own: a copy of what
/// they can read of `/etc`, and empty folders.
fn skeleton(base: &Path) -> Result<PathBuf> {
    let empty = [
        "dev",
        "home",
        "mnt",
        "opt",
        "proc",
        "root",
        "run",
        "srv",
        "tmp",
        "usr/local/bin",
        "usr/local/sbin",
        "var/lib",
        "var/log",
        "var/tmp",
    ];
    let system = SYSTEM_FOLDERS.iter().filter(|name| Path::new("/").join(name).exists());
    empty.iter().chain(system).try_for_each(|name| open_folder(&base.join(name)))?;
    for name in ["tmp", "var/tmp"] {
        fs::set_permissions(base.join(name), fs::Permissions::from_mode(0o1777))?;
    }
    for name in ["bin", "sbin", "lib", "lib64"] {
        std::os::unix::fs::symlink(format!("usr/{name}"), base.join(name))?;
    }
    // It fails on what only root may read, and copies the rest.
    Command::new("cp")
        .args(["-RP", "--preserve=mode", "/etc"])
        .arg(base)
        .stderr(Stdio::null())
        .status()?;
    Ok(base.to_owned())
}
