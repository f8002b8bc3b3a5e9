//! Trees as documents. A comment stays with the entry of a list that it stands above or beside;
//! one in the middle of an entry moves above it.

use super::doc::{Brackets, Comment, Doc, Entry, List};
use crate::ast::{self, *};
use crate::token::{Kind, Span};
use crate::{Parsed, lex};

const fn brackets(
    open: &'static str,
    close: &'static str,
    separator: &'static str,
    terminator: &'static str,
) -> Brackets {
    Brackets { open, close, separator, terminator, hugs: false }
}

const ARGUMENTS: Brackets = Brackets { hugs: true, ..brackets("(", ")", ", ", ",") };
const PARAMETERS: Brackets = brackets("(", ")", ", ", ",");
const ITEMS: Brackets = brackets("[", "]", ", ", ",");
const FIELDS: Brackets = brackets("{", "}", ", ", "");
const BLOCK: Brackets = brackets("{", "}", "", "");
const MEMBERS: Brackets = brackets("=", "", " ", "");
const FILE: Brackets = brackets("", "", "", "");

/// Deeper expressions are left as written.
const MAX_NESTING: usize = 120;

macro_rules! join {
    ($($part:expr),* $(,)?) => { Doc::join(vec![$(Doc::from($part)),*]) };
}

impl<'a> From<&'a str> for Doc<'a> {
    fn from(text: &'a str) -> Doc<'a> {
        Doc::text(text)
    }
}

struct Formatter<'a> {
    source: &'a str,
    parsed: &'a Parsed,
    /// Those that have no place yet, last first.
    comments: Vec<Span>,
    /// Those passed over inside the entry that is being made.
    strays: Vec<Span>,
    nesting: usize,
}

pub(super) fn item<'a>(source: &'a str, parsed: &'a Parsed) -> Doc<'a> {
    let comments = lex(source)
        .into_iter()
        .rev()
        .filter(|token| token.kind == Kind::Comment)
        .map(|token| token.span)
        .collect();
    let mut formatter = Formatter { source, parsed, comments, strays: Vec::new(), nesting: 0 };
    let declaration =
        Some(&parsed.tree.declaration).filter(|declaration| **declaration != Declaration::Missing);
    formatter.list(
        FILE,
        Span::new(0, source.len()),
        true,
        declaration,
        |_, _| parsed.extent,
        Formatter::declaration,
    )
}

impl<'a> Formatter<'a> {
    fn span(&self, node: NodeId) -> Span {
        self.parsed.span(node)
    }

    fn between(&self, first: NodeId, last: NodeId) -> Span {
        Span { start: self.span(first).start, end: self.span(last).end }
    }

    fn comments_before(&mut self, offset: u32) -> Vec<Span> {
        std::iter::from_fn(|| self.comments.pop_if(|comment| comment.start < offset)).collect()
    }

    /// The node as it is written, with any comments in it.
    fn written(&mut self, node: NodeId) -> &'a str {
        let span = self.span(node);
        let before = self.comments_before(span.start);
        self.strays.extend(before);
        self.comments_before(span.end);
        &self.source[span.range()]
    }

    fn follows_blank(&self, offset: u32) -> bool {
        let before = &self.source[..offset as usize];
        before[before.trim_end().len()..].matches('\n').count() > 1
    }

    fn comment(&self, span: Span) -> Comment<'a> {
        Comment {
            text: self.source[span.range()].trim_end(),
            follows_blank: self.follows_blank(span.start),
        }
    }

    /// The comment on the line where `offset` is, if it comes before `limit`.
    fn comment_beside(&mut self, offset: u32, limit: u32) -> Option<&'a str> {
        let source = self.source;
        let is_beside = |comment: &mut Span| {
            (offset..limit).contains(&comment.start)
                && !source[offset as usize..comment.start as usize].contains('\n')
        };
        self.comments.pop_if(is_beside).map(|span| self.comment(span).text)
    }

    fn list<T>(
        &mut self,
        brackets: Brackets,
        whole: Span,
        is_broken: bool,
        items: impl IntoIterator<Item = T>,
        span_of: impl Fn(&Self, &T) -> Span,
        mut doc_of: impl FnMut(&mut Self, T) -> Doc<'a>,
    ) -> Doc<'a> {
        let before = self.comments_before(whole.start);
        self.strays.extend(before);
        let outer = std::mem::take(&mut self.strays);
        let mut items = items.into_iter().peekable();
        let next_start = |this: &Self, next: Option<&T>| {
            next.map_or(whole.end, |item| span_of(this, item).start)
        };
        let first_comment = if brackets.open.is_empty() {
            None
        } else {
            self.comment_beside(whole.start, next_start(self, items.peek()))
        };
        let mut entries = Vec::new();
        while let Some(item) = items.next() {
            let span = span_of(self, &item);
            let mut above: Vec<Comment> = self
                .comments_before(span.start)
                .into_iter()
                .map(|span| self.comment(span))
                .collect();
            let mut follows_blank = self.follows_blank(span.start);
            let doc = doc_of(self, item);
            for stray in [std::mem::take(&mut self.strays), self.comments_before(span.end)].concat()
            {
                above.push(Comment {
                    follows_blank: std::mem::take(&mut follows_blank),
                    ..self.comment(stray)
                });
            }
            entries.push(Entry {
                above,
                follows_blank,
                doc,
                beside: self.comment_beside(span.end, next_start(self, items.peek())),
            });
        }
        let last_comments =
            self.comments_before(whole.end).into_iter().map(|span| self.comment(span)).collect();
        self.strays = outer;
        Doc::list(List { brackets, entries, first_comment, last_comments, is_broken })
    }

    /// A union has a line for each member if its author began it so, or put comments in it.
    fn is_column(&self, name: NodeId, members: &[TypeExpr]) -> bool {
        let (Some(first), Some(last)) = (members.first(), members.last()) else { return false };
        let (start, all) = (self.span(name).end, self.between(first.id, last.id));
        self.source[start as usize..all.start as usize].contains('\n')
            || self.comments.iter().any(|comment| (all.start..all.end).contains(&comment.start))
    }

    /// A record stays on several lines if its author began it so.
    fn opens_line(&self, span: Span) -> bool {
        self.source[span.start as usize + 1..].trim_start_matches([' ', '\t']).starts_with('\n')
    }

    fn declaration(&mut self, declaration: &'a Declaration) -> Doc<'a> {
        match declaration {
            Declaration::Import { path, alias: None } => join!["import ", self.written(*path)],
            Declaration::Import { path, alias: Some(alias) } => {
                join!["import ", self.written(*path), " as ", &*alias.text]
            }
            Declaration::Param(field) => join!["param ", self.field(field)],
            Declaration::Let(binding) => self.binding(binding),
            Declaration::Type { name, ty, refinement } => {
                let mut doc = match (&*ty.kind, refinement) {
                    (TypeKind::Union(members), _) if self.is_column(name.id, members) => {
                        let whole = Span { start: self.span(name.id).end, ..self.span(ty.id) };
                        let members = self.list(
                            MEMBERS,
                            whole,
                            true,
                            members,
                            |this, member| this.span(member.id),
                            |this, member| join!["| ", this.ty(member)],
                        );
                        join!["type ", &*name.text, " ", members]
                    }
                    _ => join!["type ", &*name.text, " = ", self.ty(ty)],
                };
                if let Some(Refinement { condition, message }) = refinement {
                    let condition = join!["where ", self.expr(*condition)];
                    doc = if matches!(*ty.kind, TypeKind::Record(_)) {
                        join![doc, " ", condition]
                    } else {
                        Doc::stack(vec![doc, condition])
                    };
                    doc = message.iter().fold(doc, |doc, message| {
                        Doc::stack(vec![doc, join!["else ", self.expr(*message)]])
                    });
                }
                doc
            }
            Declaration::Callable(callable) => self.callable(callable),
            Declaration::Statement(statement) => self.statement(*statement),
            Declaration::Missing => "".into(),
        }
    }

    fn callable(&mut self, callable: &'a Callable) -> Doc<'a> {
        let keyword = match callable.kind {
            CallableKind::Function => "fn ",
            CallableKind::Runner => "runner ",
            CallableKind::OnceRunner => "once runner ",
        };
        let next = callable.returns.as_ref().map(|ty| ty.id).or(callable.body);
        let span = Span {
            start: self.span(callable.name.id).end,
            end: next.map_or(self.parsed.extent.end, |next| self.span(next).start),
        };
        let mut parts = vec![
            keyword.into(),
            Doc::text(&callable.name.text),
            self.fields(PARAMETERS, span, false, &callable.params),
        ];
        parts.extend(callable.returns.as_ref().map(|ty| join![" -> ", self.ty(ty)]));
        parts.extend(callable.body.map(|body| {
            join![" ", self.block(body, Some(callable.kind != CallableKind::Function))]
        }));
        Doc::join(parts)
    }

    fn fields(
        &mut self,
        brackets: Brackets,
        span: Span,
        is_broken: bool,
        fields: &'a [Field],
    ) -> Doc<'a> {
        self.list(
            brackets,
            span,
            is_broken,
            fields,
            |this, field| this.between(field.name.id, field.default.unwrap_or(field.ty.id)),
            Self::field,
        )
    }

    fn field(&mut self, field: &'a Field) -> Doc<'a> {
        let declared = join![self.written(field.name.id), ": ", self.ty(&field.ty)];
        field
            .default
            .into_iter()
            .fold(declared, |declared, default| join![declared, " = ", self.expr(default)])
    }

    fn binding(&mut self, binding: &'a Binding) -> Doc<'a> {
        let ty = binding.ty.as_ref().map_or("".into(), |ty| join![": ", self.ty(ty)]);
        join!["let ", &*binding.name.text, ty, " = ", self.expr(binding.value)]
    }

    fn ty(&mut self, ty: &'a TypeExpr) -> Doc<'a> {
        match &*ty.kind {
            TypeKind::Named { module: Some(module), name, .. } => {
                join![&*module.text, ".", &*name.text]
            }
            TypeKind::Named { name, argument: Some(argument), .. } => {
                join![&*name.text, "<", self.ty(argument), ">"]
            }
            TypeKind::Named { .. } | TypeKind::Literal(_) | TypeKind::Error => {
                self.written(ty.id).into()
            }
            TypeKind::Optional(inner) => join![self.ty(inner), "?"],
            TypeKind::Paren(inner) => join!["(", self.ty(inner), ")"],
            TypeKind::Record(fields) => {
                self.fields(FIELDS, self.span(ty.id), self.opens_line(self.span(ty.id)), fields)
            }
            TypeKind::Union(members) => {
                let bar = |index| if index > 0 || members.len() == 1 { "| " } else { "" };
                Doc::stack(
                    members
                        .iter()
                        .enumerate()
                        .map(|(index, member)| join![bar(index), self.ty(member)])
                        .collect(),
                )
            }
        }
    }

    /// With `Some`, it is broken, and says whether its last line is a statement too.
    fn block(&mut self, node: NodeId, of_statements: Option<bool>) -> Doc<'a> {
        let Expr::Block(lines) = &self.parsed.tree[node] else { return self.expr(node) };
        let is_value = |line: &NodeId| of_statements != Some(true) && Some(line) == lines.last();
        let is_broken = of_statements.is_some() || lines.len() > 1;
        self.list(
            BLOCK,
            self.span(node),
            is_broken,
            lines,
            |this, line| this.span(**line),
            |this, line| if is_value(line) { this.expr(*line) } else { this.statement(*line) },
        )
    }

    fn statement(&mut self, node: NodeId) -> Doc<'a> {
        match &self.parsed.tree[node] {
            Expr::If { .. } => self.choice(node, Some(true)),
            Expr::Match { subject, arms } => self.arms(node, *subject, arms, true),
            Expr::Block(_) => self.block(node, Some(true)),
            _ => self.expr(node),
        }
    }

    fn choice(&mut self, mut node: NodeId, of_statements: Option<bool>) -> Doc<'a> {
        let mut parts = Vec::new();
        while let Expr::If { condition, then, otherwise } = self.parsed.tree[node] {
            parts.extend([
                "if ".into(),
                self.expr(condition),
                " ".into(),
                self.block(then, of_statements),
            ]);
            let Some(otherwise) = otherwise else { return Doc::together(parts) };
            parts.push(" else ".into());
            node = otherwise;
        }
        parts.push(self.block(node, of_statements));
        Doc::together(parts)
    }

    fn arms(
        &mut self,
        node: NodeId,
        subject: NodeId,
        arms: &'a [Arm],
        of_statements: bool,
    ) -> Doc<'a> {
        let span = Span { start: self.span(subject).end, end: self.span(node).end };
        let subject = self.expr(subject);
        let arms = self.list(
            FIELDS,
            span,
            true,
            arms,
            |this, arm| this.between(arm.patterns[0], arm.body),
            |this, arm| {
                let patterns = arm.patterns.iter().enumerate().map(|(index, pattern)| {
                    join![if index > 0 { "| " } else { "" }, this.expr(*pattern)]
                });
                join![
                    Doc::stack(patterns.collect()),
                    " => ",
                    if of_statements { this.statement(arm.body) } else { this.expr(arm.body) }
                ]
            },
        );
        join!["match ", subject, " ", arms]
    }

    fn loop_header(&mut self, header: &'a Loop) -> Doc<'a> {
        let key = header.key.as_ref().map_or("".into(), |key| join![&*key.text, ", "]);
        join!["for ", key, &*header.item.text, " in ", self.expr(header.source)]
    }

    fn expr(&mut self, node: NodeId) -> Doc<'a> {
        self.nesting += 1;
        let doc = if self.nesting > MAX_NESTING {
            self.written(node).into()
        } else {
            self.shallow_expr(node)
        };
        self.nesting -= 1;
        doc
    }

    fn shallow_expr(&mut self, node: NodeId) -> Doc<'a> {
        let span = self.span(node);
        match &self.parsed.tree[node] {
            Expr::String(_) | Expr::Template(_) | Expr::Script(..) => match self.written(node) {
                text if text.trim_start_matches(['r', 's', 'h', 'p']).starts_with("\"\"\"") => {
                    Doc::fence(text)
                }
                text => text.into(),
            },
            Expr::Error
            | Expr::Null
            | Expr::Bool(_)
            | Expr::Int(_)
            | Expr::Float(_)
            | Expr::Name(_)
            | Expr::Hole(_) => self.written(node).into(),
            Expr::Paren(inner) => join!["(", self.expr(*inner), ")"],
            Expr::Spread(inner) => join!["...", self.expr(*inner)],
            Expr::Not(inner) => join!["not ", self.expr(*inner)],
            Expr::Negate(inner) => join!["-", self.expr(*inner)],
            Expr::Target(inner) => join!["target ", self.expr(*inner)],
            Expr::List(items) => self.list(
                ITEMS,
                span,
                false,
                items,
                |this, item| this.span(**item),
                |this, item| this.expr(*item),
            ),
            Expr::Record(entries) => self.list(
                FIELDS,
                span,
                self.opens_line(span),
                entries,
                |this, entry| this.between(entry.key.unwrap_or(entry.value), entry.value),
                |this, entry| this.entry(entry),
            ),
            Expr::Comprehension { key, value, clauses } => {
                self.comprehension(span, ast::Entry { key: *key, value: *value }, clauses)
            }
            Expr::Binary(operator, ..) => self.chain(node, *operator),
            Expr::Field { base, name, optional } => {
                join![self.expr(*base), if *optional { "?." } else { "." }, &*name.text]
            }
            Expr::Index { base, index } => join![self.expr(*base), "[", self.expr(*index), "]"],
            Expr::Call { callee, arguments } => self.call(span, *callee, arguments),
            Expr::If { .. } => self.choice(node, None),
            Expr::Match { subject, arms } => self.arms(node, *subject, arms, false),
            Expr::Block(_) => self.block(node, Some(false)),
            Expr::Let(binding) => self.binding(binding),
            Expr::For { header, body } => {
                join![self.loop_header(header), " ", self.statement(*body)]
            }
            Expr::Role { name, body } => {
                join!["role ", self.expr(*name), " ", self.statement(*body)]
            }
            Expr::Hook { name, trigger, body } => join![
                "hook ",
                self.expr(*name),
                " on ",
                self.expr(*trigger),
                " ",
                self.statement(*body)
            ],
        }
    }

    fn entry(&mut self, entry: &ast::Entry) -> Doc<'a> {
        match entry.key {
            Some(key) => join![self.expr(key), " = ", self.expr(entry.value)],
            None => self.expr(entry.value),
        }
    }

    fn call(&mut self, span: Span, callee: NodeId, arguments: &'a [Argument]) -> Doc<'a> {
        let first =
            |argument: &Argument| argument.name.as_ref().map_or(argument.value, |name| name.id);
        let span = Span { start: self.span(callee).end, end: span.end };
        let callee = self.expr(callee);
        let arguments = self.list(
            ARGUMENTS,
            span,
            false,
            arguments,
            |this, argument| this.between(first(argument), argument.value),
            |this, argument| match &argument.name {
                Some(name) => join![&*name.text, " = ", this.expr(argument.value)],
                None => this.expr(argument.value),
            },
        );
        join![callee, arguments]
    }

    fn comprehension(&mut self, span: Span, entry: ast::Entry, clauses: &'a [Clause]) -> Doc<'a> {
        let brackets = if entry.key.is_some() {
            brackets("{", "}", " ", "")
        } else {
            brackets("[", "]", " ", "")
        };
        // A clause has no span of its own, and its keyword is the first thing on its line.
        let from_keyword = |this: &Self, first: NodeId, last: NodeId| {
            let Span { start, end } = this.between(first, last);
            Span {
                start: this.source[..start as usize]
                    .trim_end_matches([' ', '\t'])
                    .trim_end_matches(char::is_alphabetic)
                    .len() as u32,
                end,
            }
        };
        let span_of = |this: &Self, part: &Option<&Clause>| match part {
            None => this.between(entry.key.unwrap_or(entry.value), entry.value),
            Some(Clause::For(header)) => {
                from_keyword(this, header.key.as_ref().unwrap_or(&header.item).id, header.source)
            }
            Some(Clause::If(condition)) => from_keyword(this, *condition, *condition),
        };
        self.list(
            brackets,
            span,
            false,
            [None].into_iter().chain(clauses.iter().map(Some)),
            span_of,
            |this, part| match part {
                None => this.entry(&entry),
                Some(Clause::For(header)) => this.loop_header(header),
                Some(Clause::If(condition)) => join!["if ", this.expr(*condition)],
            },
        )
    }

    /// A run of one operator. A line may start with `and`, `or` or `??`, and end with `+`.
    fn chain(&mut self, mut node: NodeId, operator: Operator) -> Doc<'a> {
        let mut operands = Vec::new();
        while let Expr::Binary(found, left, right) = self.parsed.tree[node]
            && found == operator
        {
            operands.push(right);
            node = left;
        }
        let (symbol, count) = (operator.symbol(), operands.len());
        let operands = [node]
            .into_iter()
            .chain(operands.into_iter().rev())
            .map(|operand| self.expr(operand))
            .enumerate();
        match operator {
            Operator::And | Operator::Or | Operator::Coalesce => Doc::stack(
                operands
                    .map(|(at, doc)| if at > 0 { join![symbol, " ", doc] } else { doc })
                    .collect(),
            ),
            Operator::Add => Doc::stack(
                operands.map(|(at, doc)| if at < count { join![doc, " +"] } else { doc }).collect(),
            ),
            _ => Doc::join(
                operands
                    .map(|(at, doc)| if at > 0 { join![" ", symbol, " ", doc] } else { doc })
                    .collect(),
            ),
        }
    }
}
