//! What the grammar's actions call to make nodes.

use ecow::EcoString;
use lalrpop_util::ErrorRecovery;

use crate::ast::{Clause, Entry, Expr, Name, NodeId, TypeExpr, TypeKind};
use crate::parse::SyntaxError;
use crate::strings::{Cook, Flavor};
use crate::token::{Kind, Span, Token};
use crate::{messages, recovery};

pub(crate) struct Builder<'a> {
    source: &'a str,
    tokens: &'a [Token],
    pub exprs: Vec<Expr>,
    pub spans: Vec<Span>,
    pub raw_strings: Vec<NodeId>,
    pub errors: Vec<SyntaxError>,
    /// The first recovery that lost its place among the brackets: the token at fault, and how many
    /// of the errors can be trusted.
    pub derailed: Option<(usize, usize)>,
    /// What follows the declaration could not be read, so it may be a part of something else.
    pub is_cut_short: bool,
    pub lost_names: Vec<EcoString>,
}

pub(crate) enum Piece {
    Text(Span),
    Hole(NodeId),
}

impl<'a> Builder<'a> {
    pub fn new(source: &'a str, tokens: &'a [Token]) -> Self {
        let (exprs, spans) = (Vec::with_capacity(tokens.len()), Vec::with_capacity(tokens.len()));
        Builder {
            source,
            tokens,
            exprs,
            spans,
            raw_strings: Vec::new(),
            errors: Vec::new(),
            derailed: None,
            is_cut_short: false,
            lost_names: Vec::new(),
        }
    }

    pub fn expr(&mut self, start: u32, expr: Expr, end: u32) -> NodeId {
        self.exprs.push(expr);
        self.spans.push(Span { start, end: end.max(start) });
        NodeId(self.exprs.len() as u32 - 1)
    }

    pub fn text(&self, start: u32, end: u32) -> EcoString {
        self.source[Span { start, end }.range()].into()
    }

    pub fn name(&mut self, start: u32, end: u32) -> Name {
        Name { id: self.expr(start, Expr::Error, end), text: self.text(start, end) }
    }

    pub fn ty(&mut self, start: u32, kind: TypeKind, end: u32) -> TypeExpr {
        TypeExpr { id: self.expr(start, Expr::Error, end), kind: Box::new(kind) }
    }

    pub fn recover(&mut self, recovery: ErrorRecovery<u32, Kind, &'static str>, skipped: Span) {
        if self.derailed.is_some() {
            return;
        }
        self.errors.extend(messages::describe(self.source, self.tokens, &recovery.error));
        let index = |offset: u32| self.tokens.partition_point(|token| token.span.start < offset);
        let skipped = index(skipped.start)..index(skipped.end.max(skipped.start));
        self.lost_names
            .extend(recovery::declared_names(self.source, &self.tokens[skipped.clone()]));
        if !recovery::is_clean(self.tokens, skipped) {
            self.derailed =
                Some((messages::fault_index(self.tokens, &recovery.error), self.errors.len()));
        }
    }

    pub fn report(&mut self, error: SyntaxError) -> Expr {
        self.errors.push(error);
        Expr::Error
    }

    pub fn colon_for_assign(&mut self, start: u32, end: u32) {
        let message = "a name and its value are joined by `=`, not `:`";
        self.report(
            SyntaxError::new(Span { start, end }, message, "write `name = value`").fixed_by(" ="),
        );
    }

    pub fn number(&mut self, start: u32, end: u32) -> Expr {
        let span = Span { start, end };
        let written = &self.source[span.range()];
        if let Ok(number) = written.parse()
            && !written.starts_with('0')
        {
            return Expr::Int(number);
        }
        let digits = written.replace('_', "");
        let as_string = |message: String| {
            let quoted = format!("\"{written}\"");
            SyntaxError::new(span, message, format!("write it as a string: {quoted}"))
                .fixed_by(&quoted)
        };
        if matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..]) {
            self.report(as_string("a number cannot start with a zero".into()))
        } else if digits.bytes().all(|byte| byte.is_ascii_digit()) {
            digits.parse().map(Expr::Int).unwrap_or_else(|_| {
                self.report(as_string(format!("this number is larger than {}", i64::MAX)))
            })
        } else {
            match digits.parse::<f64>() {
                Ok(number) if number.is_finite() => Expr::Float(number),
                _ => self.report(as_string(format!("`{written}` is not a number"))),
            }
        }
    }

    /// A literal; `pieces` is `None` if it has no holes.
    pub fn string(&mut self, start: u32, pieces: Option<Vec<Piece>>, end: u32) -> NodeId {
        let expr =
            self.cook(Span { start, end }, pieces).unwrap_or_else(|error| self.report(error));
        let node = self.expr(start, expr, end);
        if self.source[start as usize..].starts_with('r') {
            self.raw_strings.push(node);
        }
        node
    }

    fn cook(&mut self, literal: Span, pieces: Option<Vec<Piece>>) -> Result<Expr, SyntaxError> {
        let cook = Cook::new(self.source, literal)?;
        if pieces.is_none() && !matches!(cook.quote.flavor, Flavor::Script(_)) {
            return Ok(Expr::String(cook.text(cook.body)?));
        }
        let mut parts = Vec::new();
        for piece in pieces.unwrap_or_else(|| vec![Piece::Text(cook.body)]) {
            match piece {
                Piece::Hole(hole) => parts.push(hole),
                Piece::Text(span) => {
                    let span = cook.clip(span);
                    let text = cook.text(span)?;
                    if !text.is_empty() {
                        parts.push(self.expr(span.start, Expr::String(text), span.end));
                    }
                }
            }
        }
        Ok(match cook.quote.flavor {
            Flavor::Script(dialect) => Expr::Script(dialect, parts),
            _ => Expr::Template(parts),
        })
    }

    /// The text of a literal that may have no holes, such as a type's member.
    pub fn constant(&mut self, node: NodeId) -> Option<EcoString> {
        match &self.exprs[node.index()] {
            Expr::String(text) => return Some(text.clone()),
            Expr::Error => {}
            _ => self.errors.push(SyntaxError::new(
                self.spans[node.index()],
                "only a plain string can stand here",
                "write the text out, without holes or a prefix",
            )),
        }
        None
    }

    pub fn map_comprehension(&mut self, entry: Entry, clauses: Vec<Clause>) -> Expr {
        let span = self.spans[entry.key.unwrap_or(entry.value).index()];
        let written = &self.source[span.range()];
        if entry.key.is_none() {
            let help = "write `\"#{key}\" = value for …`";
            self.report(SyntaxError::new(span, "a comprehension cannot spread", help))
        } else if crate::is_identifier(written) {
            let fixed = format!("\"#{{{written}}}\"");
            let message = format!("the key `{written}` would be the same word in every entry");
            self.report(
                SyntaxError::new(span, message, format!("for its value, write {fixed}"))
                    .fixed_by(&fixed),
            )
        } else {
            Expr::Comprehension { key: entry.key, value: entry.value, clauses: clauses.into() }
        }
    }
}
