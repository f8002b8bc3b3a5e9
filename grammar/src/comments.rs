//! What the comments above a line say: documentation, and warnings to allow.

use crate::token::line_start;

/// The text of the comment lines directly above the line at `offset`, nearest first.
fn above(source: &str, offset: usize) -> impl Iterator<Item = &str> {
    let before = &source[..line_start(source, offset)];
    let comments = before.lines().rev().map_while(|line| line.trim().strip_prefix('#'));
    comments.map(|text| text.strip_prefix(' ').unwrap_or(text))
}

fn allowed_codes(comment: &str) -> Option<&str> {
    comment.trim_start().strip_prefix("allow:")
}

/// The documentation of what is declared at `offset`.
pub fn documentation(source: &str, offset: usize) -> String {
    let mut lines: Vec<&str> =
        above(source, offset).filter(|line| allowed_codes(line).is_none()).collect();
    lines.reverse();
    lines.join("\n")
}

/// Whether `# allow: code` stands above the line at `offset`.
pub fn allows(source: &str, offset: usize, code: &str) -> bool {
    above(source, offset)
        .filter_map(allowed_codes)
        .any(|codes| codes.split([',', ' ']).any(|c| c == code))
}
