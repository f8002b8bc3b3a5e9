//! The sources that users read are formatted, and the reference matches them.

use std::process::Command;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn nodecfg(arguments: &[&str]) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_nodecfg"));
    let output = command.args(arguments).current_dir(ROOT).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(output.status.success(), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    printed
}

#[test]
fn the_library_and_the_examples_are_formatted() {
    assert_eq!(nodecfg(&["fmt", "--check", "stdlib", "examples", "cli"]), "");
}

#[test]
fn the_reference_is_current() {
    for module in nodecfg_stdlib::modules() {
        let page = format!("docs/library/{}.md", module.trim_start_matches("std/"));
        assert!(
            std::fs::read_to_string(format!("{ROOT}/{page}")).unwrap() == nodecfg(&["doc", module]),
            "run `nodecfg doc {module} > {page}`"
        );
    }
}
