//! Words the parser's errors in the user's terms, and guesses what was meant.

use lalrpop_util::ParseError;

use crate::parse::SyntaxError;
use crate::token::{Kind, Span, Token};

/// Returns nothing for a token that the lexer has reported.
pub(crate) fn describe(
    source: &str,
    tokens: &[Token],
    error: &ParseError<u32, Kind, &'static str>,
) -> Option<SyntaxError> {
    let (at, expected) = match error {
        ParseError::UnrecognizedToken { token: (start, kind, _), expected } => {
            let from = tokens.partition_point(|token| token.span.start < *start);
            (from + tokens[from..].iter().position(|token| token.kind == *kind)?, &expected[..])
        }
        ParseError::UnrecognizedEof { expected, .. } => (tokens.len(), &expected[..]),
        _ => (tokens.len().saturating_sub(1), &[][..]),
    };
    let slip = Slip { source, before: &tokens[..at], found: tokens.get(at).copied(), expected };
    if slip.found_kind() == Kind::Bad || slip.kind_before(1) == Kind::Bad {
        return None;
    }
    Some(slip.guess().unwrap_or_else(|| slip.plain()))
}

struct Slip<'a> {
    source: &'a str,
    before: &'a [Token],
    found: Option<Token>,
    expected: &'a [String],
}

impl Slip<'_> {
    fn found_kind(&self) -> Kind {
        self.found.map_or(Kind::Newline, |token| token.kind)
    }

    fn token_before(&self, distance: usize) -> Option<Token> {
        self.before.iter().rev().nth(distance - 1).copied()
    }

    fn kind_before(&self, distance: usize) -> Kind {
        self.token_before(distance).map_or(Kind::Newline, |token| token.kind)
    }

    fn text(&self, token: Option<Token>) -> &str {
        token.map_or("", |token| &self.source[token.span.range()])
    }

    fn expects(&self, terminal: &str) -> bool {
        self.expected.iter().any(|name| name.trim_matches('"') == terminal)
    }

    fn previous_span(&self) -> Span {
        self.token_before(1).map_or(Span::default(), |token| token.span)
    }

    /// The token at fault, or if the line stopped short, the last one on it.
    fn span(&self) -> Span {
        let previous = self.previous_span();
        match self.found {
            Some(found) if self.before.is_empty() || self.kind_before(1) == Kind::Newline => {
                found.span
            }
            Some(found) if found.kind != Kind::Newline && !self.starts_line(found) => found.span,
            _ => previous,
        }
    }

    fn starts_line(&self, token: Token) -> bool {
        let gap = self.previous_span().end as usize..token.span.start as usize;
        self.source.get(gap).is_some_and(|gap| gap.contains('\n'))
    }

    /// The kind of the first token of the statement at fault.
    fn statement(&self) -> Kind {
        let line = self.before.iter().rev().take(64);
        let line = line.take_while(|token| !matches!(token.kind, Kind::Newline | Kind::OpenBrace));
        line.last().map_or(self.found_kind(), |token| token.kind)
    }

    fn guess(&self) -> Option<SyntaxError> {
        use Kind::*;
        let (found, previous) = (self.found_kind(), self.kind_before(1));
        let word = self.text(self.token_before(1));
        let starts_statement = matches!(self.kind_before(2), Newline | OpenBrace);
        let is_operand = matches!(
            found,
            Word | Int | Float | String | StringStart | True | False | Null | OpenBrace
        );
        let error = |message: &str, help: &str| Some(SyntaxError::new(self.span(), message, help));
        if previous == Word
            && let Some(help) =
                foreign_keyword(word).filter(|_| starts_statement || word.starts_with("el"))
        {
            return Some(SyntaxError::new(
                self.previous_span(),
                format!("`{word}` is not a keyword here"),
                help,
            ));
        }
        match (previous, found) {
            (_, Word) if matches!(self.text(self.found), "elif" | "elsif" | "elseif") => {
                error("this is not a keyword here", "write `else if`")
                    .map(|e| e.fixed_by("else if"))
            }
            (_, Import | Param | Type | Fn | Runner | Once) => error(
                "this can be declared only at the top level of a file",
                "move it out of the braces",
            ),
            (Role | Hook, _) | (Word, Minus | Dot)
                if matches!(self.statement(), Role | Hook) && !self.expects("(") =>
            {
                error(
                    "this is not a name for a role or a hook",
                    "write one word, or put the name in quotes: \"web-1\"",
                )
            }
            (Word, Minus | Dot) if self.expects("=") => error(
                "this name is not one word",
                "names are made of letters, digits and `_`; a record's key may go in quotes: \"log-level\" = …",
            ),
            (Word, OpenParen) if self.statement() == Role => error(
                "a role takes no parameters",
                "declare a `runner` with them, and call it from the role",
            ),
            (Import, _) => error(
                "an import names a file in quotes",
                "write `import \"std/cfn\"` or `import \"./lib.nodecfg\" as lib`",
            ),
            (Word, _) if self.expects(":") && !self.expects("=") => error(
                &format!("`{word}` needs a type"),
                &format!("write it after a colon, as in `{word}: String`"),
            ),
            (Word, Assign) if starts_statement => error(
                "a name cannot be assigned",
                &format!("write `let {word} = …` to declare it; a value never changes after that"),
            ),
            (_, Assign) if self.expects("==") => {
                error("`=` does not compare", "write `==`").map(|e| e.fixed_by("=="))
            }
            (_, Question) if self.expects("??") => {
                error("there is no `? :` operator", "write `if condition { a } else { b }`")
            }
            (_, Less | LessEqual | Greater | GreaterEqual | Equal | NotEqual)
                if self.expects("and") =>
            {
                error("comparisons do not chain", "join them with `and`: `a < b and b < c`")
            }
            (CloseParen, Colon) if self.expects("->") => {
                error("a function's result follows `->`", "write `fn name(…) -> Type {`")
            }
            (_, Newline) if self.expects("{") && !self.expects("word") => {
                error("the `{` is missing from this line", "open the body on the same line")
            }
            (Newline, Plus | Star | Slash) => error(
                "a line cannot start with this operator",
                "end the line before with it, or put the whole expression in brackets",
            ),
            _ if found.is_keyword() && self.expects("word") && !self.expects("string") => error(
                &format!("`{}` is a keyword, not a name", self.text(self.found)),
                "choose another name",
            ),
            (Word, String | StringStart) if starts_statement && !self.expects(",") => {
                error("a call needs brackets", &format!("write `{word}(…)`"))
            }
            (String | StringEnd, _)
                if is_operand && self.found?.span.start == self.previous_span().end =>
            {
                error(
                    "the string ends at this quote",
                    "write `\\\"` for a quote inside it, or use a \"\"\" fence",
                )
            }
            _ if is_operand && self.expects(",") => {
                let fixed = format!("{word},");
                let error = SyntaxError::new(
                    self.previous_span(),
                    "a comma is missing after this",
                    "add `,`",
                );
                Some(error.fixed_by(&fixed))
            }
            _ => None,
        }
    }

    fn plain(&self) -> SyntaxError {
        let found = match self.found_kind() {
            Kind::Newline => "the end of the line".to_owned(),
            Kind::String | Kind::StringStart => "a string".to_owned(),
            _ => format!("`{}`", self.text(self.found)),
        };
        let wanted = if self.expects("int") {
            "a value".to_owned()
        } else if self.expects("word") {
            (if self.expects("(") { "a type" } else { "a name" }).to_owned()
        } else {
            let marks = [
                ("=", "`=`"),
                (":", "`:`"),
                ("=>", "`=>`"),
                ("on", "`on`"),
                (",", "`,`"),
                (")", "`)`"),
                ("]", "`]`"),
                ("{", "`{`"),
                ("type >", "`>`"),
                ("hole end", "`}`"),
                ("newline", "a new line"),
            ];
            let mut wanted: Vec<&str> =
                marks.iter().filter(|(name, _)| self.expects(name)).map(|mark| mark.1).collect();
            if wanted.is_empty() {
                let only = |name: &str| self.expects(name) && self.expected.len() <= 2;
                wanted.push(if only("(") {
                    "`(`"
                } else if only("in") {
                    "`in`"
                } else {
                    "a new line"
                });
            }
            wanted.join(" or ")
        };
        let help = match self.statement() {
            Kind::Hook => "a hook is written `hook name on trigger() { … }`".to_owned(),
            Kind::For => "a loop is written `for item in list { … }`".to_owned(),
            Kind::Param => "a parameter is written `param name: Type = default`".to_owned(),
            Kind::Type => "a type is written `type Name = { field: Type }`".to_owned(),
            _ if self.before.is_empty() => {
                "a file holds `import`, `param`, `let`, `type`, `fn`, `runner` and `role`"
                    .to_owned()
            }
            _ => format!("write {wanted} here"),
        };
        SyntaxError::new(self.span(), format!("expected {wanted}, found {found}"), help)
    }
}

fn foreign_keyword(word: &str) -> Option<&'static str> {
    Some(match word {
        "var" | "const" | "val" | "local" => "write `let name = value`",
        "variable" => "write `param name: Type = default`",
        "def" | "func" | "function" => "write `fn` for a function, or `runner` for a list of steps",
        "return" => "a function's result is its last expression; remove `return`",
        "elif" | "elsif" | "elseif" => "write `else if`",
        "switch" | "case" => "write `match value { \"a\" => … }`",
        "while" => "loop over a list: `for i in range(0, 3) { … }`",
        "include" | "require" | "use" | "from" => "write `import \"./file.nodecfg\" as name`",
        _ => return None,
    })
}
