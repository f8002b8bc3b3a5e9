use std::io::Write;

use anyhow::{Context, Result};
use nodecfg_compiler::{Code, choices};

#[derive(clap::Args)]
#[command(after_help = "Example:
  nodecfg explain unsafe-hole")]
pub struct Explain {
    /// The code; without one, all are listed
    code: Option<String>,
}

impl Explain {
    pub fn run(self) -> Result<()> {
        let names = || Code::ALL.iter().map(|code| code.name());
        let text = match self.code {
            None => names().collect::<Vec<_>>().join("\n"),
            Some(name) => {
                let code = Code::named(&name).with_context(|| {
                    format!("there is no code `{name}`; {}", choices(&name, names()))
                })?;
                format!("# {name}\n\n{}", code.explanation())
            }
        };
        Ok(writeln!(std::io::stdout(), "{text}")?)
    }
}
