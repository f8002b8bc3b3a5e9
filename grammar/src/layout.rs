//! Settles what depends on neighbours, so that the grammar needs one token of lookahead: which
//! newlines end a statement, which words are keywords, and which `<` and `{` mean what.

use crate::token::{Kind, Span, Token};

#[derive(Clone, Copy, PartialEq)]
enum Context {
    /// Newlines separate statements, arms or the fields of a type.
    Lines,
    /// As `Lines`, but `for` and `if` go on with a comprehension.
    Record,
    Brackets,
    Angles,
}

pub(crate) fn layout(source: &str, mut tokens: Vec<Token>) -> Vec<Token> {
    let mut previous = Kind::Comment;
    tokens.retain(|token| {
        token.kind != Kind::Comment
            && (std::mem::replace(&mut previous, token.kind), token.kind)
                != (Kind::Newline, Kind::Newline)
    });
    keywords_as_names(&mut tokens);

    let mut out: Vec<Token> = Vec::with_capacity(tokens.len());
    let mut contexts = Vec::new();
    let mut at = 0;
    while let Some(&(mut token)) = tokens.get(at) {
        at += 1;
        if matches!(token.kind, Kind::Assign | Kind::Comma | Kind::Dot | Kind::String) {
            out.push(token);
            continue;
        }
        let rest = &tokens[at..];
        let previous = out.last().map_or(Kind::Newline, |last| last.kind);
        let context = contexts.last().copied().unwrap_or(Context::Lines);
        match token.kind {
            Kind::Newline if !separates(source, context, previous, rest) => continue,
            Kind::Word => token.kind = contextual(source, token, previous, rest),
            Kind::Not if kind_at(rest, 0) == Kind::In => {
                token =
                    Token { kind: Kind::NotIn, span: Span { end: rest[0].span.end, ..token.span } };
                at += 1;
            }
            Kind::Else if kind_at(skip_newline(rest), 0).starts_string() => {
                token.kind = Kind::ElseMessage;
            }
            Kind::Less if out.last().is_some_and(|last| is_generic(source, *last, token)) => {
                token.kind = Kind::OpenAngle;
                contexts.push(Context::Angles);
            }
            Kind::Greater | Kind::GreaterEqual if context == Context::Angles => {
                contexts.pop();
                let middle = token.span.start + 1;
                out.push(Token {
                    kind: Kind::CloseAngle,
                    span: Span { end: middle, ..token.span },
                });
                if token.kind == Kind::Greater {
                    continue;
                }
                token = Token { kind: Kind::Assign, span: Span { start: middle, ..token.span } };
            }
            Kind::OpenBrace if opens_record(skip_newline(rest)) => contexts.push(Context::Record),
            Kind::OpenBrace => {
                // `=> {}` is the empty record, which as a statement does nothing.
                if previous == Kind::FatArrow && kind_at(rest, 0) != Kind::CloseBrace {
                    token.kind = Kind::ArmBlock;
                }
                contexts.push(Context::Lines);
            }
            kind if kind.closer().is_some() => contexts.push(Context::Brackets),
            kind if kind.is_closer() => while contexts.pop() == Some(Context::Angles) {},
            _ => {}
        }
        out.push(token);
    }
    out
}

fn kind_at(tokens: &[Token], index: usize) -> Kind {
    tokens.get(index).map_or(Kind::Newline, |token| token.kind)
}

fn skip_newline(tokens: &[Token]) -> &[Token] {
    match tokens {
        [Token { kind: Kind::Newline, .. }, rest @ ..] => rest,
        _ => tokens,
    }
}

/// Any word may name a field.
fn keywords_as_names(tokens: &mut [Token]) {
    for at in 1..tokens.len() {
        if !tokens[at].kind.is_keyword() {
            continue;
        }
        let named = matches!(kind_at(tokens, at + 1), Kind::Assign | Kind::Colon);
        match tokens[at - 1].kind {
            Kind::Dot | Kind::QuestionDot => tokens[at].kind = Kind::Word,
            Kind::OpenBrace | Kind::OpenParen | Kind::Comma | Kind::Newline if named => {
                tokens[at].kind = Kind::Word;
            }
            _ => {}
        }
    }
}

/// Two operands never stand side by side, so a word that would be the second is a keyword.
fn contextual(source: &str, token: Token, previous: Kind, rest: &[Token]) -> Kind {
    let next = kind_at(rest, 0);
    let declares =
        matches!(
            previous,
            Kind::Newline | Kind::OpenBrace | Kind::ArmBlock | Kind::Once | Kind::FatArrow
        ) && (next == Kind::Word || next == Kind::Bad || next == Kind::Int || next.starts_string());
    let follows = previous.ends_operand();
    if !declares && !follows && !matches!(next, Kind::OpenBrace | Kind::If | Kind::Match) {
        return Kind::Word;
    }
    match &source[token.span.range()] {
        "import" if declares => Kind::Import,
        "param" if declares => Kind::Param,
        "type" if declares => Kind::Type,
        "once" if declares => Kind::Once,
        "runner" if declares => Kind::Runner,
        "role" if declares || previous == Kind::Newline && next == Kind::OpenBrace => Kind::Role,
        "hook" if declares => Kind::Hook,
        "target"
            if declares || matches!(next, Kind::If | Kind::Match) && previous == Kind::Newline =>
        {
            Kind::Target
        }
        "as" if follows => Kind::As,
        "on" if follows => Kind::On,
        "where" if follows => Kind::Where,
        _ => Kind::Word,
    }
}

/// Whether `angle` opens a type's argument. Type names start with a capital.
fn is_generic(source: &str, name: Token, angle: Token) -> bool {
    let text = &source[name.span.range()];
    name.kind == Kind::Word
        && (matches!(text, "List" | "Map")
            || name.span.end == angle.span.start
                && matches!(text, "Array" | "Vec" | "Set" | "Dict" | "Option" | "Optional"))
}

/// Whether these tokens, which follow a `{`, start with a key or a spread.
fn opens_record(tokens: &[Token]) -> bool {
    match kind_at(tokens, 0) {
        Kind::Spread => true,
        Kind::Word | Kind::String => kind_at(tokens, 1) == Kind::Assign,
        Kind::StringStart => {
            let mut depth = 0;
            let end = tokens.iter().position(|token| {
                depth += i32::from(token.kind == Kind::StringStart);
                depth -= i32::from(token.kind == Kind::StringEnd);
                depth == 0
            });
            end.is_some_and(|end| kind_at(tokens, end + 1) == Kind::Assign)
        }
        _ => false,
    }
}

/// Whether a newline here ends something.
fn separates(source: &str, context: Context, previous: Kind, rest: &[Token]) -> bool {
    use Kind::*;
    let Some(next) = rest.first() else { return false };
    let goes_on = match next.kind {
        Dot | QuestionDot | Coalesce | Bar | And | Or | Else | CloseBrace => true,
        For | If => context == Context::Record,
        Word => {
            &source[next.span.range()] == "where"
                && !matches!(kind_at(rest, 1), Assign | Colon | Newline)
        }
        _ => false,
    };
    let is_complete = previous.ends_operand() || matches!(previous, Bad | Dot | QuestionDot);
    // A line that starts a `let` is never the rest of the one before.
    let is_cut_short = next.kind == Let && !matches!(previous, Newline | OpenBrace | ArmBlock);
    // Two lists on two lines lack a comma; read as one, they would be an index.
    let lacks_comma = previous == CloseBracket && next.kind == OpenBracket;
    (context != Context::Brackets || lacks_comma) && !goes_on && (is_complete || is_cut_short)
}
