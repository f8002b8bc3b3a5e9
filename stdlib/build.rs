//! Lists the files under `std/`, so that adding one takes nothing more.

use std::fmt::Write;
use std::path::Path;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=std");
    let mut entries = String::new();
    for entry in walkdir::WalkDir::new("std").sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            let name = entry.path().to_string_lossy().replace('\\', "/");
            writeln!(
                entries,
                "({name:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/{name}\"))),"
            )?;
        }
    }
    Ok(std::fs::write(
        Path::new(&std::env::var("OUT_DIR")?).join("files.rs"),
        format!("&[{entries}]"),
    )?)
}
