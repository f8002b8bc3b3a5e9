//! Finds the quotes and comments around the holes of a PowerShell script, which is not parsed.

use super::{HoleSite, Position};

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// Inside `( )`, `$( )`, `{ }` or nothing.
    Code,
    /// Directly inside `@{ }`.
    Table,
    Double,
    Single,
    DoubleHere,
    SingleHere,
    LineComment,
    BlockComment,
}

/// PowerShell reads curly quotes as straight ones.
fn straight(character: char) -> char {
    match character {
        '‘' | '’' | '‚' | '‛' => '\'',
        '“' | '”' | '„' => '"',
        other => other,
    }
}

pub(super) fn sites(text: &str, holes: &[usize]) -> Vec<HoleSite> {
    let mut modes = Vec::new();
    let mut positions = Vec::new();
    // The two characters before, oldest first; a backtick makes the next one plain.
    let mut before = ['\n', '\n'];
    for (at, character) in text.char_indices() {
        let mode = modes.last().copied().unwrap_or(Mode::Code);
        if holes.get(positions.len()) == Some(&at) {
            positions.push(position(
                mode,
                before[1],
                &text[..at],
                &text[at + super::PLACEHOLDER.len()..],
            ));
        }
        let mode = if mode == Mode::Table { Mode::Code } else { mode };
        let escapes = matches!(mode, Mode::Code | Mode::Double | Mode::DoubleHere);
        let character = if escapes && before[1] == '`' { '_' } else { straight(character) };
        match (mode, before, character) {
            (Mode::Code, [_, '@'], '"') => modes.push(Mode::DoubleHere),
            (Mode::Code, [_, '@'], '\'') => modes.push(Mode::SingleHere),
            (Mode::Code, _, '"') => modes.push(Mode::Double),
            (Mode::Code, _, '\'') => modes.push(Mode::Single),
            (Mode::Code, [_, '<'], '#') => modes.push(Mode::BlockComment),
            (Mode::Code, [_, last], '#') if last.is_whitespace() || ";(){}|".contains(last) => {
                modes.push(Mode::LineComment)
            }
            (Mode::Code, [_, '@'], '{') => modes.push(Mode::Table),
            (Mode::Code, _, '(' | '{') | (Mode::Double | Mode::DoubleHere, [_, '$'], '(') => {
                modes.push(Mode::Code)
            }
            (Mode::Code, _, ')' | '}')
            | (Mode::Double, _, '"')
            | (Mode::Single, _, '\'')
            | (Mode::DoubleHere, ['\n', '"'], '@')
            | (Mode::SingleHere, ['\n', '\''], '@')
            | (Mode::LineComment, _, '\n')
            | (Mode::BlockComment, [_, '#'], '>') => _ = modes.pop(),
            _ => {}
        }
        before = [before[1], character];
    }
    positions.into_iter().map(|position| HoleSite { position, in_here_document: false }).collect()
}

const IN_A_WORD: Position =
    Position::Unsafe("in part of a bare PowerShell word", "put the whole word in double quotes");

fn position(mode: Mode, previous: char, before: &str, after: &str) -> Position {
    match mode {
        Mode::Single | Mode::SingleHere => {
            Position::Unsafe("in PowerShell's single quotes", "use double quotes, or none")
        }
        Mode::LineComment | Mode::BlockComment => {
            Position::Unsafe("in a comment", "remove it from the comment")
        }
        _ if matches!(previous, '$' | '`') => Position::Unsafe(
            "after `$` or a backtick",
            "remove that character; the hole is a variable already",
        ),
        _ if before.rsplit('\n').next().is_some_and(|line| line.contains(" --% ")) => {
            Position::Unsafe("after `--%`, where PowerShell expands nothing", "remove the `--%`")
        }
        Mode::Double | Mode::DoubleHere => Position::DoubleQuotes,
        Mode::Code | Mode::Table => bare(mode, before, after),
    }
}

fn bare(mode: Mode, before: &str, after: &str) -> Position {
    let ends_word = |c: char| c.is_whitespace() || "({,;|".contains(c);
    let (lead, next) =
        (before.trim_end_matches([' ', '\t']), after.trim_start_matches([' ', '\t']));
    let starts_statement =
        lead.is_empty() || lead.ends_with(['\n', ';', '{']) && !lead.ends_with("`\n");
    let is_argument = |c: char| c.is_alphanumeric() || "_\"'$/".contains(c);
    // What stands in the same word, before the hole.
    let word = before.rsplit(ends_word).next().unwrap_or("");
    let is_expression = mode == Mode::Table
        || word.starts_with(|c: char| "$[=+".contains(c) || c.is_ascii_digit())
        || word.contains(')')
        || word.starts_with(super::PLACEHOLDER) && !word.ends_with('=');
    if starts_statement && (next.is_empty() || next.starts_with(['\n', ';', '}'])) {
        Position::Command { alone: true }
    } else if !after.chars().next().is_none_or(|c| ends_word(c) || ")}=+[]".contains(c)) {
        IN_A_WORD
    } else if starts_statement
        && !lead.trim_end().ends_with(',')
        && (next.starts_with(is_argument) || next.starts_with("--"))
    {
        Position::Unsafe("where PowerShell expects a command's name", "put `&` before it")
    } else if word.is_empty()
        || word.starts_with('-') && word.ends_with(':')
        || is_expression && word.ends_with(['=', '+', '[', ']'])
    {
        Position::Words
    } else if word.ends_with('=')
        && !word.contains(['"', '\''])
        && (word.starts_with("--") || !word.starts_with('-'))
    {
        // PowerShell expands `--name=$value` as if it were quoted, but not `-name=$value`.
        Position::DoubleQuotes
    } else {
        IN_A_WORD
    }
}
