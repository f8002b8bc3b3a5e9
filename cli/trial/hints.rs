//! What to do about a failure that comes from the throw-away root, and may not happen on a node.

/// Words in a step's output, and what they mean here.
const CAUSES: [(&[&str], &str); 4] = [
    (&["booted with systemd"], "nothing runs systemd here; pass --stub systemctl"),
    (
        &[
            "Could not resolve",
            "failure resolving",
            "failure in name resolution",
            "Network is unreachable",
        ],
        "there is no network here; pass --stub for the command, or --network",
    ),
    (
        &["Read-only file system", "must be superuser", "Operation not permitted"],
        "the kernel and its devices cannot be changed from here; pass --stub for the command",
    ),
    (&["ownership of"], "if you are not root, the only user here is root; run `try` as root"),
];

fn absent_command(line: &str) -> Option<&str> {
    let (_, message) = line.split_once(": line ")?.1.split_once(": ")?;
    let message = message.trim_start_matches("exec: ");
    let (command, reason) = message.split_once(": ")?;
    let is_absent = reason.ends_with("not found")
        || reason == "No such file or directory" && command.starts_with('/');
    is_absent.then_some(command)
}

pub fn hint(output: &str) -> Option<String> {
    if let Some(command) = output.lines().rev().find_map(absent_command) {
        return Some(format!(
            "if the node has a command that this root lacks, pass --stub {command}"
        ));
    }
    let cause = CAUSES.iter().find(|(words, _)| words.iter().any(|words| output.contains(words)));
    cause.map(|(_, hint)| (*hint).to_owned())
}
