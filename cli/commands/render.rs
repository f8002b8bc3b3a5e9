use std::io::Write;

use anyhow::{Context, Result};
use base64::prelude::*;
use nodecfg_compiler::{Build, Output, choices};

use crate::inputs::OneRole;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  nodecfg render main.nodecfg --role web
  nodecfg render main.nodecfg --role web --output user-data --base64")]
pub struct Render {
    #[command(flatten)]
    role: OneRole,
    /// The output; the role's first, if left out
    #[arg(long, value_name = "NAME")]
    output: Option<String>,
    /// Print it as base64, on one line
    #[arg(long)]
    base64: bool,
}

impl Render {
    pub fn run(self) -> Result<()> {
        let db = self.role.parameters.database();
        let build = self.role.build(&db)?;
        let bytes = output(&build, self.output.as_deref())?.bytes();
        let mut out = std::io::stdout().lock();
        if self.base64 {
            writeln!(out, "{}", BASE64_STANDARD.encode(bytes))?
        } else {
            out.write_all(&bytes)?
        }
        Ok(out.flush()?)
    }
}

/// The output of that name, or the first, of a build with one role.
pub fn output<'a>(build: &'a Build, name: Option<&str>) -> Result<&'a Output> {
    let outputs = || build.roles.iter().flat_map(|role| role.outputs).chain(&build.shared);
    outputs()
        .find(|output| name.map_or(output.destinations.is_empty(), |name| output.name == name))
        .with_context(|| {
            let name = name.unwrap_or("");
            format!(
                "the role has no output `{name}`; {}",
                choices(name, outputs().map(|output| output.name.as_str()))
            )
        })
}
