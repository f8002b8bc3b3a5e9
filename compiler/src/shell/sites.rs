//! The last word on where each hole stands, once the walk is over.

use ecow::EcoString;

use super::scan::Quoting;
use super::walk::Walk;
use super::{HoleSite, PLACEHOLDER, Position};

const UNKNOWN: Position = Position::Unsafe(
    "in a place where it cannot be quoted",
    "assign it to a shell variable first, and use that here",
);

fn is_unescaped(before: &str) -> bool {
    (before.len() - before.trim_end_matches('\\').len()).is_multiple_of(2)
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// What the characters just before a hole, outside single quotes, would make of its value.
fn trap_before(before: &str, position: Position) -> Option<Position> {
    let expands = |text: &str| text.strip_suffix('$').is_some_and(is_unescaped);
    let joined = before.trim_end_matches("\\\n");
    if !is_unescaped(before) {
        Some(Position::Unsafe("after a backslash", "remove the backslash, or double it"))
    } else if position == Position::AnsiQuotes {
        None
    } else if expands(joined) {
        Some(Position::Unsafe("after `$`", "remove the `$`, or write `\\$` for a dollar sign"))
    } else if joined.len() < before.len() && expands(joined.trim_end_matches(is_name_character)) {
        Some(Position::Unsafe("after a variable's name and `\\`", "write the name as `${name}`"))
    } else {
        None
    }
}

/// Quoting a value there would turn off the expansion that the author means.
fn expansion_around(before: &str, after: &str) -> Option<Position> {
    let in_range = |c: char| is_name_character(c) || matches!(c, '.' | '-');
    let (head, tail) = (before.trim_end_matches(in_range), after.trim_start_matches(in_range));
    let is_range = head.ends_with('{')
        && tail.starts_with('}')
        && (before[head.len()..].contains("..")
            || after[..after.len() - tail.len()].contains(".."));
    if is_range {
        return Some(Position::Evaluated("a range such as `{1..9}`"));
    }
    let starts_word =
        |text: &str| text.is_empty() || text.ends_with([' ', '\t', '\n', '=', '>', '<']);
    before.strip_suffix('~').is_some_and(starts_word).then_some(Position::Unsafe(
        "after `~`",
        "for a user's home, write `\"$(getent passwd #{…} | cut -d: -f6)\"`; for a tilde, `\\~`",
    ))
}

impl Walk<'_> {
    pub fn site(&self, index: usize) -> HoleSite {
        let start = self.starts[index];
        let (before, after) = (&self.text[..start], &self.text[start + PLACEHOLDER.len()..]);
        let Some(site) = self.sites[index] else {
            let line = &before[before.rfind('\n').map_or(0, |at| at + 1)..];
            let position = if before.ends_with('$') {
                Position::Unsafe("after `$`", "remove the `$`: the hole is the value")
            } else if line.trim_start().starts_with('#')
                || line.contains(" #")
                || line.contains(";#")
            {
                Position::Unsafe("in a comment", "remove it from the comment")
            } else {
                UNKNOWN
            };
            return HoleSite { position, in_here_document: false };
        };
        let is_literal = site.position == Position::SingleQuotes
            || self.unquoted.iter().any(|(_, _, body)| body.range().contains(&start));
        if !is_literal && let Some(position) = trap_before(before, site.position) {
            return HoleSite { position, ..site };
        }
        let position = match site.position {
            Position::Evaluated(_) | Position::Unsafe(..) => site.position,
            _ if self.quoting[start] != expected_quoting(site) => UNKNOWN,
            Position::Word => expansion_around(before, after).unwrap_or(Position::Word),
            Position::Command { alone: true } => {
                let takes_code = !self.no_code.iter().any(|span| span.range().contains(&start));
                Position::Command { alone: takes_code && !site.in_here_document }
            }
            position => position,
        };
        HoleSite { position, ..site }
    }

    /// A quoted here-document expands no variable, so one with holes is unquoted and escaped.
    pub fn rewritten_segments(&self) -> Vec<EcoString> {
        let mut segments = vec![EcoString::new()];
        let mut skip_to = 0;
        for (at, character) in self.text.char_indices() {
            let count = segments.len();
            if at < skip_to {
                continue;
            } else if self.starts.get(count - 1) == Some(&at) {
                skip_to = at + PLACEHOLDER.len();
                segments.push(EcoString::new());
            } else if let Some((span, plain, _)) =
                self.unquoted.iter().find(|(span, ..)| span.start as usize == at)
            {
                skip_to = span.end as usize;
                segments[count - 1].push_str(plain);
            } else {
                if matches!(character, '\\' | '$' | '`')
                    && self.unquoted.iter().any(|(.., body)| body.range().contains(&at))
                {
                    segments[count - 1].push('\\');
                }
                segments[count - 1].push(character);
            }
        }
        segments
    }
}

fn expected_quoting(site: HoleSite) -> Quoting {
    match site.position {
        _ if site.in_here_document => Quoting::HereDocument,
        Position::DoubleQuotes => Quoting::Double,
        Position::SingleQuotes => Quoting::Single,
        Position::AnsiQuotes => Quoting::Ansi,
        _ => Quoting::None,
    }
}
