//! The language server: the protocol on one side, the compiler's queries on the other.
//!
//! The main loop owns the database. Each request and each check runs on a snapshot in a thread of
//! its own, and an edit cancels them all.

mod completion;
mod diagnostics;
mod document;
mod expected;
mod hints;
mod navigation;
mod outline;
mod positions;
mod requests;
mod roles;
mod server;
mod symbols;

pub use completion::completions_at;

/// Serves one client on standard input and output.
pub fn serve() -> anyhow::Result<()> {
    let (connection, threads) = lsp_server::Connection::stdio();
    let (id, parameters) = connection.initialize_start()?;
    connection.initialize_finish(id, requests::capabilities())?;
    server::Server::new(connection, &parameters).run()?;
    Ok(threads.join()?)
}
