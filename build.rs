//! Links the command so that it starts quickly, since loading would be half of a small build. If
//! this machine cannot do that, it is linked as usual. docs/performance.md has the figures.

use std::env::var;
use std::error::Error;
use std::path::Path;
use std::process::Command;

const SCRIPTS: [&str; 2] = ["cli/link.ld", "cli/order.ld"];

/// Only LLD knows this flag. GNU ld would take many minutes over the patterns of `order.ld`.
const ONLY_LLD: &str = "-Wl,--no-call-graph-profile-sort";

/// A program that the linker has written through a mapping runs a tenth slower than a copy of it.
const PLAIN_WRITE: &str = "-Wl,--no-mmap-output-file";

/// What Rust's standard library links with, and the archives to use instead. `+crt-static` does the
/// same, but Cargo cannot pass it to one binary, and procedural macros refuse it.
const ARCHIVES: [(&str, &[&str]); 7] = [
    ("c", &["c", "gcc_eh", "gcc"]),
    ("dl", &["dl"]),
    ("gcc_s", &["gcc_eh", "gcc"]),
    ("m", &["m"]),
    ("pthread", &["pthread"]),
    ("rt", &["rt"]),
    ("util", &["util"]),
];

fn main() -> Result<(), Box<dyn Error>> {
    SCRIPTS.iter().for_each(|script| println!("cargo::rerun-if-changed={script}"));
    println!("cargo::rustc-check-cfg=cfg(static_glibc)");
    let target = var("TARGET")?;
    if !target.ends_with("-linux-gnu") || target != var("HOST")? {
        return Ok(());
    }
    let folder = var("OUT_DIR")?;
    for (library, archives) in ARCHIVES {
        let inputs: Vec<String> = archives.iter().map(|name| format!("-l:lib{name}.a")).collect();
        std::fs::write(
            format!("{folder}/lib{library}.so"),
            format!("GROUP({})", inputs.join(" ")),
        )?;
    }
    let root = var("CARGO_MANIFEST_DIR")?;
    let [link, order] = SCRIPTS.map(|script| format!("-T{root}/{script}"));
    let least = ["-static", "-no-pie", &format!("-L{folder}"), &link];
    let plainly_written = [&least[..], &[PLAIN_WRITE]].concat();
    let ordered = [&plainly_written[..], &[ONLY_LLD, &order]].concat();
    // Ordering adds seconds to a link, and an older GNU ld lacks `PLAIN_WRITE`.
    let best = (var("PROFILE")? == "release").then_some(&ordered[..]);
    for arguments in best.into_iter().chain([&plainly_written[..], &least]) {
        if makes_a_working_program(arguments, Path::new(&folder))? {
            println!("cargo::rustc-cfg=static_glibc");
            arguments.iter().for_each(|argument| println!("cargo::rustc-link-arg-bins={argument}"));
            break;
        }
    }
    Ok(())
}

/// The archives may not be installed, and not every linker reads such scripts.
fn makes_a_working_program(arguments: &[&str], folder: &Path) -> Result<bool, Box<dyn Error>> {
    let (source, program) = (folder.join("probe.rs"), folder.join("probe"));
    let unwinds_in_a_thread = "std::thread::spawn(|| panic!()).join().unwrap_err();";
    std::fs::write(&source, format!("fn main() {{ {unwinds_in_a_thread} }}"))?;
    let mut rustc = Command::new(var("RUSTC")?);
    rustc.arg(&source).arg("-o").arg(&program);
    rustc.args(var("CARGO_ENCODED_RUSTFLAGS")?.split_terminator('\x1f'));
    rustc.args(var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(arguments.iter().map(|argument| format!("-Clink-arg={argument}")));
    let succeeds = |command: &mut Command| command.output().is_ok_and(|done| done.status.success());
    Ok(succeeds(&mut rustc) && succeeds(&mut Command::new(&program)))
}
