use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

#[derive(clap::Args)]
#[command(after_help = "Example:
  nodecfg init nodes")]
pub struct Init {
    /// Where to put main.nodecfg
    #[arg(default_value = ".", value_name = "DIR")]
    folder: PathBuf,
}

impl Init {
    pub fn run(self) -> Result<()> {
        let (main, ignored) = (self.folder.join("main.nodecfg"), self.folder.join(".gitignore"));
        let main = main.strip_prefix(".").unwrap_or(&main);
        ensure!(!main.exists(), "{} exists already; name another folder", main.display());
        let write = || {
            fs::create_dir_all(&self.folder)?;
            File::create_new(main)?.write_all(include_bytes!("../starter/main.nodecfg"))?;
            if ignored.exists() { Ok(()) } else { fs::write(&ignored, "/out/\n") }
        };
        write().with_context(|| format!("cannot make {}", main.display()))?;
        eprintln!("made {}; next, run `nodecfg try {0}` or `nodecfg build {0}`", main.display());
        Ok(())
    }
}
