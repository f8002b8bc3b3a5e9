#[derive(clap::Args)]
pub struct Lsp {
    /// Accepted, since editors pass it
    #[arg(long)]
    stdio: bool,
}

impl Lsp {
    pub fn run(self) -> anyhow::Result<()> {
        nodecfg_lsp::serve()
    }
}
