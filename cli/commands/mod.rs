//! One file for each command.

mod build;
mod check;
mod completions;
mod diff;
mod doc;
mod eval;
mod explain;
mod fmt;
mod import;
mod init;
mod lsp;
mod push;
pub mod render;
mod repl;
pub mod show;
mod terraform;
mod try_role;

use anyhow::Result;
use clap::Subcommand;

#[derive(Subcommand)]
pub enum Command {
    Init(init::Init),
    Build(build::Build),
    Check(check::Check),
    Try(try_role::Try),
    Show(show::Show),
    Diff(diff::Diff),
    Render(render::Render),
    Eval(eval::Eval),
    Push(push::Push),
    Import(import::Import),
    Terraform(terraform::Terraform),
    Fmt(fmt::Fmt),
    Repl(repl::Repl),
    Lsp(lsp::Lsp),
    Explain(explain::Explain),
    Doc(doc::Doc),
    Completions(completions::Completions),
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Command::Init(command) => command.run(),
            Command::Build(command) => command.run(),
            Command::Check(command) => command.run(),
            Command::Try(command) => command.run(),
            Command::Show(command) => command.run(),
            Command::Diff(command) => command.run(),
            Command::Render(command) => command.run(),
            Command::Eval(command) => command.run(),
            Command::Push(command) => command.run(),
            Command::Import(command) => command.run(),
            Command::Terraform(command) => command.run(),
            Command::Fmt(command) => command.run(),
            Command::Repl(command) => command.run(),
            Command::Lsp(command) => command.run(),
            Command::Explain(command) => command.run(),
            Command::Doc(command) => command.run(),
            Command::Completions(command) => command.run(),
        }
    }
}
