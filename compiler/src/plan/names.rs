//! What a step is called in the node's log, and in messages.

use super::{Action, Step};
use crate::value::{Kind, Script};

const QUOTING: [char; 3] = ['\'', '"', '\\'];

impl Step {
    pub fn name(&self) -> String {
        let name = match &self.action {
            Action::File(file) => ["file ", file.path.str()].concat(),
            Action::Block(block) => format!("block {} in {}", block.name, block.path.str()),
            Action::Directory(directory) => ["directory ", directory.path.str()].concat(),
            Action::Link { path, .. } => ["link ", path.str()].concat(),
            Action::Shell(shell) => shell
                .name
                .as_ref()
                .map_or_else(|| headline("shell ", &shell.script), |name| name.to_string()),
            Action::Environment(_) => "environment".to_owned(),
            Action::Branch { condition, .. } => match &condition.kind {
                Kind::Script(script) => headline("if ", script),
                _ => "if".to_owned(),
            },
            Action::Hook(hook) => ["hook ", &hook.name].concat(),
            Action::Reboot => "reboot".to_owned(),
            Action::PowerShell { name: Some(name), .. } => name.to_string(),
            Action::PowerShell { script, .. } => {
                script.script().map_or(String::new(), |script| headline("powershell ", script))
            }
            Action::Document(_) => "settings".to_owned(),
            Action::CloudConfig(_) => "cloud_config".to_owned(),
            Action::Part(part) => {
                ["part ", part.filename.as_ref().unwrap_or(&part.content_type).str()].concat()
            }
        };
        // The name stands on one line of the log, and in status.json.
        if name.bytes().min() >= Some(b' ') { name } else { name.replace(char::is_control, " ") }
    }
}

/// The start of the first line that does more than prepare.
fn headline(prefix: &str, script: &Script) -> String {
    let outline = script.outline();
    let mut start = 0;
    let ends = memchr::memchr_iter(b'\n', outline.as_bytes()).chain([outline.len()]);
    let (text, mut first) = (&*outline, None);
    let mut lines = ends
        .map(|end| text[std::mem::replace(&mut start, end + 1)..end].trim())
        .map(|line| if line.starts_with('{') { line.trim_start_matches("{ ") } else { line })
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .inspect(|line| _ = first.get_or_insert(*line));
    let prepares = |line: &str| {
        let first = &line
            [..line.bytes().position(|byte| matches!(byte, b' ' | b'=')).unwrap_or(line.len())];
        line[first.len()..].starts_with('=')
            || first.ends_with("()")
            || matches!(first, "set" | "export" | "cd" | "}")
    };
    let line = lines.find(|line| !prepares(line)).or(first).unwrap_or("");
    let mut name = String::with_capacity(64);
    name.push_str(prefix);
    let (mut rest, mut room) = (line.trim_start_matches(QUOTING), 48);
    while room > 0
        && let Some(first) = rest.chars().next()
    {
        let is_plain = |byte: &u8| byte.is_ascii() && !QUOTING.contains(&char::from(*byte));
        let plain = rest.bytes().take(room).take_while(is_plain).count();
        let (taken, after) = rest.split_at(plain.max(first.len_utf8()));
        name.push_str(if first == '…' { "_" } else { taken });
        (rest, room) = (after.trim_start_matches(QUOTING), room - plain.max(1));
    }
    name.truncate(name.trim_end().len());
    name.push_str(if rest.is_empty() { "" } else { "..." });
    name
}
