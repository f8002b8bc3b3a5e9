//! Parses one item. There is always a tree, whatever the errors.

use std::sync::Arc;

use crate::ast::{Expr, Health, NodeId, Tree};
use crate::parser::Parser;
use crate::token::Span;
use crate::{brackets, layout, lexer};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SyntaxError {
    pub span: Span,
    pub message: String,
    pub help: String,
    /// Text that should replace the span.
    pub fix: Option<String>,
    /// The text may be right, but is past what can be read.
    pub is_limit: bool,
}

impl SyntaxError {
    pub(crate) fn new(span: Span, message: impl Into<String>, help: impl Into<String>) -> Self {
        SyntaxError { span, message: message.into(), help: help.into(), fix: None, is_limit: false }
    }

    pub(crate) fn fixed_by(self, text: &str) -> Self {
        SyntaxError { fix: Some(text.to_owned()), ..self }
    }
}

#[derive(Debug, PartialEq)]
pub struct Parsed {
    pub tree: Arc<Tree>,
    spans: Vec<Span>,
    /// The declaration, without the comments around it.
    pub extent: Span,
    pub errors: Vec<SyntaxError>,
}

impl Parsed {
    pub fn span(&self, node: NodeId) -> Span {
        self.spans.get(node.index()).copied().unwrap_or(self.extent)
    }

    /// The statements that hold `offset`.
    pub fn statements_at(&self, offset: u32) -> impl Iterator<Item = Span> {
        let blocks = self.tree.exprs().filter_map(|(_, expr)| match expr {
            Expr::Block(statements) => Some(statements),
            _ => None,
        });
        let inner = blocks.filter_map(move |statements| {
            let after = statements.partition_point(|node| self.span(*node).start <= offset);
            statements[..after].last().map(|node| self.span(*node))
        });
        inner.chain([self.extent]).filter(move |span| span.touches(offset))
    }
}

/// Parses the text of one item, as [`split`](crate::split) cut it.
pub fn parse(source: &str) -> Parsed {
    let mut lexed = lexer::tokenize(source);
    let fault = brackets::balance(source, &mut lexed.tokens);
    let mut tokens = layout::layout(source, lexed.tokens);
    let fault = brackets::limit_angles(&mut tokens).or(fault);
    let garbled = lexed.garbled || fault.is_some();
    let extent = match (tokens.first(), tokens.last()) {
        (Some(first), Some(last)) => Span { start: first.span.start, end: last.span.end },
        _ => Span::default(),
    };

    let mut parser = Parser::new(source, &tokens);
    let declaration = parser.item();

    let mut errors = lexed.errors;
    if !garbled {
        errors.append(&mut parser.errors);
    } else if errors.is_empty() || fault.as_ref().is_some_and(|fault| fault.is_limit) {
        errors.extend(fault);
    }
    // One slip often trips the parser again on the same line.
    errors.sort_by_key(|error| (!error.is_limit, error.span.start));
    errors.dedup_by(|next, kept| {
        source
            .get(kept.span.start as usize..next.span.start as usize)
            .is_none_or(|gap| !gap.contains('\n'))
    });
    let health = match errors.is_empty() {
        _ if garbled || parser.is_cut_short => Health::Garbled,
        true => Health::Sound,
        false => Health::Recovered,
    };
    let Parser { mut exprs, mut spans, raw_strings, lost_names, .. } = parser;
    exprs.shrink_to_fit();
    spans.shrink_to_fit();
    Parsed {
        tree: Arc::new(Tree { declaration, exprs, raw_strings, lost_names, health }),
        spans,
        extent,
        errors,
    }
}
