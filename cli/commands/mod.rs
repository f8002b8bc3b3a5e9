//! One file for each command.

mod build;
mod check;
mod eval;
mod explain;
mod fmt;
mod lsp;
pub mod render;
mod repl;
pub mod show;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    Build(build::Build),
    Check(check::Check),
    Render(render::Render),
    Eval(eval::Eval),
    Show(show::Show),
    Fmt(fmt::Fmt),
    Repl(repl::Repl),
    Lsp(lsp::Lsp),
    Explain(explain::Explain),
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Command::Build(command) => command.run(),
            Command::Check(command) => command.run(),
            Command::Render(command) => command.run(),
            Command::Eval(command) => command.run(),
            Command::Show(command) => command.run(),
            Command::Fmt(command) => command.run(),
            Command::Repl(command) => command.run(),
            Command::Lsp(command) => command.run(),
            Command::Explain(command) => command.run(),
        }
    }
}
