//! YAML: read as 1.2, and written so that 1.1 readers agree.

mod read;
mod write;

pub(crate) use read::{Reading, read, read_documents};
pub(crate) use write::{escaped_to_ascii, write, write_template};
