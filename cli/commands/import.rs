use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nodecfg_compiler::{Database, Disk, Request, Severity};

use crate::inputs::absolute;

/// Print a program for existing user data: MIME, a script or cloud-config, as it is, gzip or base64
#[derive(clap::Args)]
#[command(after_help = "Example:
  nodecfg import user-data.txt > main.nodecfg")]
pub struct Import {
    /// The user data; `-` is standard input
    file: PathBuf,
}

impl Import {
    pub fn run(self) -> Result<()> {
        let mut data = Vec::new();
        let read = if self.file == Path::new("-") {
            std::io::stdin().read_to_end(&mut data)
        } else {
            std::fs::File::open(&self.file).and_then(|mut file| file.read_to_end(&mut data))
        };
        read.with_context(|| format!("cannot read {}", self.file.display()))?;
        let statements = crate::import::statements(data)
            .with_context(|| format!("cannot import {}", self.file.display()))?;
        let program = |allowed: &str| {
            let text = format!("{allowed}role node {{\n{}\n}}\n", statements.join("\n"));
            nodecfg_grammar::format(&text).unwrap_or(text)
        };
        // What was deployed must still build, so what we would refuse in it is allowed, and shown.
        let (mut db, path) = (Database::new(Disk), absolute(Path::new("<imported>")));
        db.set_text(&path, &program(""));
        let reports = nodecfg_compiler::build(
            &db,
            &Request { files: vec![path.clone()], ..Request::default() },
        )
        .reports;
        let codes: std::collections::BTreeSet<&str> = reports
            .iter()
            .filter(|report| report.severity == Severity::Error)
            .map(|report| report.code.name())
            .collect();
        _ = crate::diagnostics::show(&db, &reports, &[]);
        let allowed = codes.iter().map(|code| format!("# allow: {code}\n")).collect::<String>();
        Ok(std::io::stdout().write_all(program(&allowed).as_bytes())?)
    }
}
