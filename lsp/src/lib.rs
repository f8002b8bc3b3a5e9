//! The language server: the protocol on one side, the compiler's queries on the other.
//!
//! The main loop owns the database. Each request and each check runs on a snapshot in a thread of
//! its own, and an edit cancels them all.

mod completion;
mod diagnostics;
mod document;
mod drafts;
mod expected;
mod hints;
mod navigation;
mod outline;
mod positions;
mod requests;
mod roles;
mod server;
mod signature_help;
mod symbols;
mod transport;

pub use completion::completions_at;

/// Serves one client on standard input and output.
pub fn serve() -> anyhow::Result<()> {
    let (connection, writer) = transport::stdio();
    let (id, parameters) = connection.initialize_start()?;
    connection.initialize_finish(id, requests::capabilities())?;
    server::Server::new(connection, &parameters).run()?;
    Ok(writer.join().unwrap_or(Ok(()))?)
}

/// Runs a query in the background, with room for the deepest source that is allowed.
fn spawn(work: impl FnOnce() + Send + 'static) {
    _ = std::thread::Builder::new().stack_size(64 << 20).spawn(work);
}
