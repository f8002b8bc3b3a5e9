//! Finds the quotes and comments around the holes of a PowerShell script, which is not parsed.

use super::{HoleSite, Position};

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// Inside `( )`, `$( )` or nothing.
    Code,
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
            (Mode::Code, _, '(') | (Mode::Double | Mode::DoubleHere, [_, '$'], '(') => {
                modes.push(Mode::Code)
            }
            (Mode::Code, _, ')')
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

fn position(mode: Mode, previous: char, before: &str, after: &str) -> Position {
    let ends_word = |c: char| c.is_whitespace() || "(){},;|=+[]".contains(c);
    let is_alone = before
        .trim_end_matches([' ', '\t'])
        .chars()
        .next_back()
        .is_none_or(|c| "\n;{".contains(c))
        && after.trim_start_matches([' ', '\t']).chars().next().is_none_or(|c| "\n;}".contains(c));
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
        Mode::Double | Mode::DoubleHere => Position::DoubleQuotes,
        Mode::Code if is_alone => Position::Command { alone: true },
        Mode::Code
            if (ends_word(previous)
                || previous == ':'
                    && before.rsplit(' ').next().is_some_and(|word| word.starts_with('-')))
                && after.chars().next().is_none_or(ends_word) =>
        {
            Position::Words
        }
        Mode::Code => Position::Unsafe(
            "in part of a bare PowerShell word",
            "put the whole word in double quotes",
        ),
    }
}
