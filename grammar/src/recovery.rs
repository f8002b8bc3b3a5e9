//! Keeps one slip from becoming several. The parser recovers by skipping tokens, and knows nothing
//! of brackets: if it skips a `{`, it takes the `}` for the end of the block outside. The statement
//! is then blanked out, and the item is parsed again.

use std::ops::Range;

use ecow::EcoString;

use crate::token::{Kind, Span, Token};

/// Whether the parser, having skipped these tokens, goes on at the start of something.
pub(crate) fn is_clean(tokens: &[Token], skipped: Range<usize>) -> bool {
    let depth = tokens[skipped.clone()].iter().try_fold(0_usize, |depth, token| match token.kind {
        kind if is_opener(kind) => Some(depth + 1),
        kind if kind.is_closer() => depth.checked_sub(1),
        _ => Some(depth),
    });
    depth == Some(0) && !is_before_body(tokens, skipped.end)
}

fn is_opener(kind: Kind) -> bool {
    kind == Kind::ArmBlock || kind.closer().is_some()
}

/// Whether this is a newline before a `{` that belongs to the line above.
fn is_before_body(tokens: &[Token], at: usize) -> bool {
    tokens[at..].iter().map(|token| token.kind).take(2).eq([Kind::Newline, Kind::OpenBrace])
}

/// The names that these tokens look as if they declare.
pub(crate) fn declared_names(source: &str, tokens: &[Token]) -> Vec<EcoString> {
    let head = tokens.windows(2).take(4);
    let names = head.filter_map(|pair| match (pair[0].kind, pair[1].kind) {
        (Kind::Word, Kind::Assign | Kind::Colon) => Some(pair[0]),
        (Kind::Let | Kind::Fn | Kind::Runner | Kind::Import | Kind::Type, Kind::Word) => {
            Some(pair[1])
        }
        _ => None,
    });
    names.map(|token| source[token.span.range()].into()).collect()
}

/// The innermost line between braces that holds the token, and is not yet blank.
pub(crate) fn line_around(tokens: &[Token], at: usize) -> Option<Range<usize>> {
    // For each open bracket, where its current line starts, if it is a brace.
    let mut open: Vec<Option<usize>> = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let ends_line = token.kind == Kind::Newline && !is_before_body(tokens, index);
        if let Some(Some(start)) = open.last_mut().filter(|_| ends_line || token.kind.is_closer()) {
            if (*start..=index).contains(&at) && index > *start + 1 {
                return Some(*start..index);
            }
            *start = index + 1;
        }
        if is_opener(token.kind) {
            open.push(matches!(token.kind, Kind::OpenBrace | Kind::ArmBlock).then_some(index + 1));
        } else if token.kind.is_closer() {
            open.pop();
        }
    }
    None
}

pub(crate) fn blank(tokens: &mut Vec<Token>, line: Range<usize>) {
    let span = Span { end: tokens[line.end - 1].span.end, ..tokens[line.start].span };
    tokens.splice(line, [Token { kind: Kind::Bad, span }]);
}
