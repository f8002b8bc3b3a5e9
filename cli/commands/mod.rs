//! One file for each command.

mod build;
mod check;
mod eval;
mod explain;
mod render;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    Build(build::Build),
    Check(check::Check),
    Render(render::Render),
    Eval(eval::Eval),
    Explain(explain::Explain),
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Command::Build(command) => command.run(),
            Command::Check(command) => command.run(),
            Command::Render(command) => command.run(),
            Command::Eval(command) => command.run(),
            Command::Explain(command) => command.run(),
        }
    }
}
