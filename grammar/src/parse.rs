//! Parses one item. There is always a tree, whatever the errors.

use std::sync::Arc;

use crate::ast::{Declaration, Expr, Health, NodeId, Tree};
use crate::builder::Builder;
use crate::token::{Span, Token};
use crate::{brackets, layout, lexer, messages, recovery, syntax};

/// How many tokens may be parsed again after errors: a bound on time.
const REPARSE_BUDGET: usize = 2_000_000;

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

    let (mut earlier_errors, mut earlier_names, mut spent) = (Vec::new(), Vec::new(), 0);
    let (declaration, mut builder) = loop {
        let (declaration, mut builder) = attempt(source, &tokens);
        let Some((at, trusted)) = builder.derailed else { break (declaration, builder) };
        builder.errors.truncate(trusted);
        spent += tokens.len();
        let line = recovery::line_around(&tokens, at);
        let Some(line) = line.filter(|_| !garbled && spent < REPARSE_BUDGET) else {
            builder.is_cut_short = true;
            break (declaration, builder);
        };
        earlier_errors.extend(builder.errors.pop());
        earlier_names.extend(recovery::declared_names(source, &tokens[line.clone()]));
        recovery::blank(&mut tokens, line);
    };
    builder.errors.append(&mut earlier_errors);
    builder.lost_names.append(&mut earlier_names);

    let mut errors = lexed.errors;
    if !garbled {
        errors.append(&mut builder.errors);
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
        _ if garbled || builder.is_cut_short => Health::Garbled,
        true => Health::Sound,
        false => Health::Recovered,
    };
    let Builder { mut exprs, mut spans, raw_strings, lost_names, .. } = builder;
    exprs.shrink_to_fit();
    spans.shrink_to_fit();
    Parsed {
        tree: Arc::new(Tree { declaration, exprs, raw_strings, lost_names, health }),
        spans,
        extent,
        errors,
    }
}

fn attempt<'a>(source: &'a str, tokens: &'a [Token]) -> (Declaration, Builder<'a>) {
    let mut builder = Builder::new(source, tokens);
    let stream = tokens.iter().map(|token| (token.span.start, token.kind, token.span.end));
    match syntax::ItemParser::new().parse(&mut builder, stream) {
        Ok(declaration) => (*declaration, builder),
        Err(error) => {
            if builder.derailed.is_none() {
                builder.errors.extend(messages::describe(source, tokens, &error));
                builder.derailed =
                    Some((messages::fault_index(tokens, &error), builder.errors.len()));
            }
            (Declaration::Missing, builder)
        }
    }
}
