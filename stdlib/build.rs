//! Lists the files under `std/`, so that adding one takes nothing more, and cuts each module into
//! items, so that no build has to.

use std::fmt::Write;
use std::path::Path;

use nodecfg_grammar::{ItemRange, split};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=std");
    let mut files = String::new();
    for entry in walkdir::WalkDir::new("std").sort_by_file_name() {
        let entry = entry?;
        if entry.file_type().is_file() {
            let path = entry.path().to_string_lossy().replace('\\', "/");
            let text = std::fs::read_to_string(&path)?;
            let items = if path.ends_with(".nodecfg") { split(&text) } else { Vec::new() };
            let items: String = items.iter().map(as_rust).collect();
            writeln!(files, "File {{ path: {path:?}, text: {text:?}, items: &[{items}] }},")?;
        }
    }
    let list = Path::new(&std::env::var("OUT_DIR")?).join("files.rs");
    Ok(std::fs::write(list, format!("&[{files}]"))?)
}

fn as_rust(ItemRange { kind, name, span }: &ItemRange) -> String {
    format!("ItemRange {{ kind: ItemKind::{kind:?}, name: {name:?}, span: {span:?} }},")
}
