use std::io::Write;

use anyhow::{Context, Result};
use base64::prelude::*;
use nodecfg_compiler::{Output, Role, choices};

use crate::inputs::OneRole;

/// Print one output of one role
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
        let bytes = output(&self.role.build(&db)?, self.output.as_deref())?.bytes();
        let mut out = std::io::stdout().lock();
        if self.base64 {
            writeln!(out, "{}", BASE64_STANDARD.encode(bytes))?
        } else {
            out.write_all(bytes)?
        }
        Ok(out.flush()?)
    }
}

/// The role's output of that name, or its first.
pub fn output<'db>(role: &Role<'db>, name: Option<&str>) -> Result<&'db Output> {
    role.outputs.iter().find(|output| name.is_none_or(|name| output.name == name)).with_context(
        || {
            let name = name.unwrap_or("");
            format!(
                "the role `{}` has no output `{name}`; {}",
                role.name,
                choices(name, role.outputs.iter().map(|output| output.name.as_str()))
            )
        },
    )
}
