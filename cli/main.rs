//! The `nodecfg` command.

#![cfg_attr(all(static_glibc, not(test)), no_main)]

#[cfg(target_os = "linux")]
mod allocator;
mod commands;
mod compare;
mod diagnostics;
#[cfg(all(static_glibc, not(test)))]
mod entry;
mod folder;
mod import;
mod inputs;
mod json_map;
mod progress;
mod repl;
#[cfg(target_os = "linux")]
mod trial;
#[cfg(feature = "push")]
mod upload;

use std::io::ErrorKind;

use anstream::{ColorChoice, eprintln};
use clap::Parser;

#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

#[cfg(not(target_os = "linux"))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A typed language for node roles: if it builds, it boots.
#[derive(Parser)]
#[command(
    version,
    after_help = "Examples:
  nodecfg init                  start a project
  nodecfg try main.nodecfg      boot its role here, in a throw-away root
  nodecfg build                 write each role's outputs to out/"
)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    color: clap::ColorChoice,
}

/// The command has said what is wrong with the user's input.
#[derive(Debug)]
struct Reported;

impl std::fmt::Display for Reported {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("there are errors")
    }
}

impl std::error::Error for Reported {}

#[cfg(not(all(static_glibc, not(test))))]
fn main() -> std::process::ExitCode {
    run().into()
}

/// Gives the exit status.
fn run() -> u8 {
    inputs::begin_database();
    #[cfg(target_os = "linux")]
    allocator::prepare_huge_page();
    let cli = Cli::parse();
    match cli.color {
        clap::ColorChoice::Always => ColorChoice::Always.write_global(),
        clap::ColorChoice::Never => ColorChoice::Never.write_global(),
        clap::ColorChoice::Auto => {}
    }
    match cli.command.run() {
        Ok(()) => 0,
        Err(error)
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) =>
        {
            0
        }
        Err(error) => {
            complain(&error);
            1
        }
    }
}

fn complain(error: &anyhow::Error) {
    if !error.is::<Reported>() {
        eprintln!("{}: {error:#}", diagnostics::paint(diagnostics::RED, "error"));
    }
}
