//! The walk over a parsed script: statements, and what the walk leaves behind.

use ecow::EcoString;
use nodecfg_grammar::Span;
use shuck_ast::{
    BinaryOp, Heredoc, HeredocBodyPart, Redirect, RedirectKind, RedirectTarget, Stmt, StmtSeq,
};
use shuck_ast::{
    Command, CompoundCommand, ConditionalBinaryOp, ConditionalExpr, ConditionalUnaryOp,
};

use super::lints::Habits;
use super::{Analysis, Finding, HoleSite, PLACEHOLDER, Position, strictness};
use crate::diagnostic::Code;

const UNKNOWN: Position = Position::Unsafe(
    "in a place where it cannot be quoted",
    "assign it to a shell variable first, and use that here",
);

pub(super) struct Walk<'a> {
    pub text: &'a str,
    starts: &'a [usize],
    sites: Vec<Option<HoleSite>>,
    in_here_document: bool,
    /// Where here-documents start: code that is put in before their line ends would become text.
    here_operators: Vec<usize>,
    /// Quoted here-documents with holes: the delimiter's span, its plain form, and the body.
    unquoted: Vec<(Span, &'a str, Span)>,
    /// Inside a condition, a branch or a function, so the author has thought of when it runs.
    pub guards: usize,
    /// Standard input is a pipe or a file.
    pub has_input: bool,
    pub habits: Habits<'a>,
    fault: Option<Finding>,
}

pub(super) fn range(span: shuck_ast::Span) -> Span {
    Span::new(span.start.offset(), span.end.offset().max(span.start.offset()))
}

pub(super) fn analyse(text: &str, starts: &[usize]) -> Analysis {
    let file = match strictness::parse(text) {
        Ok(file) => file,
        Err(fault) => return Analysis { fault: Some(fault), ..Analysis::default() },
    };
    let mut walk = Walk {
        text,
        starts,
        sites: vec![None; starts.len()],
        in_here_document: false,
        here_operators: Vec::new(),
        unquoted: Vec::new(),
        guards: 0,
        has_input: false,
        habits: Habits::default(),
        fault: None,
    };
    walk.sequence(&file.body);
    let holes = (0..starts.len()).map(|index| walk.site(index)).collect();
    let segments = if walk.unquoted.is_empty() { Vec::new() } else { walk.rewritten_segments() };
    let (warnings, unset_reads) = walk.habits.finish(text, &file.body);
    Analysis { segments, holes, fault: walk.fault, warnings, unset_reads }
}

impl<'a> Walk<'a> {
    pub fn slice(&self, span: shuck_ast::Span) -> &'a str {
        self.text.get(range(span).range()).unwrap_or("")
    }

    pub fn reject(&mut self, span: Span, message: impl Into<String>, help: impl Into<String>) {
        self.fail(Finding::new(Code::ShellSyntax, span, message, help));
    }

    pub fn fail(&mut self, fault: Finding) {
        self.fault.get_or_insert(fault);
    }

    pub fn holes_in(&self, span: Span) -> std::ops::Range<usize> {
        let first = self.starts.partition_point(|start| *start < span.start as usize);
        first
            ..self
                .starts
                .partition_point(|start| start + PLACEHOLDER.len() <= span.end as usize)
                .max(first)
    }

    /// Says where the holes in `span` stand, unless that has been said.
    pub fn mark(&mut self, span: Span, position: Position) {
        self.mark_with(span, |_| position);
    }

    /// As `mark`, with a position that depends on the text between the span's start and the hole.
    pub fn mark_with(&mut self, span: Span, position: impl Fn(&str) -> Position) {
        for index in self.holes_in(span) {
            let before = self.text.get(span.start as usize..self.starts[index]).unwrap_or("");
            let in_here_document = self.in_here_document;
            self.sites[index]
                .get_or_insert_with(|| HoleSite { position: position(before), in_here_document });
        }
    }

    fn site(&self, index: usize) -> HoleSite {
        let start = self.starts[index];
        let before = &self.text[..start];
        let line = || &before[before.rfind('\n').map_or(0, |at| at + 1)..];
        let Some(mut site) = self.sites[index] else {
            let position = if before.ends_with('$') {
                Position::Unsafe("after `$`", "remove the `$`: the hole is the value")
            } else if line().trim_start().starts_with('#') || line().contains(" #") {
                Position::Unsafe("in a comment", "remove it from the comment")
            } else {
                UNKNOWN
            };
            return HoleSite { position, in_here_document: false };
        };
        let is_unquoted =
            |at: usize| self.unquoted.iter().any(|(_, _, body)| body.range().contains(&at));
        let is_literal = site.position == Position::SingleQuotes || is_unquoted(start);
        let unescaped =
            |text: &str| (text.len() - text.trim_end_matches('\\').len()).is_multiple_of(2);
        if !is_literal && !unescaped(before) {
            site.position =
                Position::Unsafe("after a backslash", "remove the backslash, or double it");
        } else if !is_literal
            && site.position != Position::AnsiQuotes
            && before.strip_suffix('$').is_some_and(unescaped)
        {
            site.position =
                Position::Unsafe("after `$`", "remove the `$`, or write `\\$` for a dollar sign");
        } else if site.position == (Position::Command { alone: true }) {
            let after_operator =
                self.here_operators.iter().any(|at| (start - line().len()..start).contains(at));
            site.position = Position::Command { alone: !after_operator && !site.in_here_document };
        }
        site
    }

    /// A quoted here-document expands no variable, so one with holes is unquoted and escaped.
    fn rewritten_segments(&self) -> Vec<EcoString> {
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

    pub fn sequence(&mut self, sequence: &'a StmtSeq) {
        sequence.stmts.iter().for_each(|statement| self.statement(statement));
    }

    fn guarded(&mut self, walk: impl FnOnce(&mut Self)) {
        self.guards += 1;
        walk(self);
        self.guards -= 1;
    }

    fn body(&mut self, sequence: &'a StmtSeq, keyword: shuck_ast::Span) {
        if sequence.stmts.is_empty() {
            self.reject(
                range(keyword),
                "bash needs at least one command in each part of this",
                "add one; `:` does nothing",
            );
        }
        self.sequence(sequence);
    }

    fn statement(&mut self, statement: &'a Stmt) {
        let had_input = self.has_input;
        self.check_start(statement);
        statement.redirects.iter().for_each(|redirect| self.redirect(redirect));
        crate::with_stack(|| match &statement.command {
            Command::Simple(command) => self.simple(command),
            Command::Builtin(command) => self.control(command),
            Command::Decl(command) => self.declaration(command),
            Command::Binary(command)
                if matches!(command.op, BinaryOp::Pipe | BinaryOp::PipeAll) =>
            {
                self.statement(&command.left);
                self.has_input = true;
                self.statement(&command.right);
            }
            Command::Binary(command) => {
                let handles_failure = usize::from(command.op == BinaryOp::Or);
                self.guards += handles_failure;
                self.statement(&command.left);
                self.guards -= handles_failure;
                self.guarded(|this| this.statement(&command.right));
            }
            Command::Compound(command) => self.compound(command, statement.span),
            Command::Function(function) => self.guarded(|this| this.statement(&function.body)),
            Command::AnonymousFunction(_) => self.reject(
                range(statement.span),
                "a function needs a name",
                "write `name() { … }`",
            ),
        });
        self.has_input = had_input;
        self.check_end(statement);
    }

    fn compound(&mut self, command: &'a CompoundCommand, span: shuck_ast::Span) {
        match command {
            CompoundCommand::If(command) => self.guarded(|this| {
                let branches =
                    command.elif_branches.iter().flat_map(|(condition, then)| [condition, then]);
                let parts = [&command.condition, &command.then_branch].into_iter().chain(branches);
                parts.chain(&command.else_branch).for_each(|part| this.body(part, span));
            }),
            CompoundCommand::For(command) => {
                self.habits.assigned.extend(
                    command
                        .targets
                        .iter()
                        .filter_map(|target| Some(target.name.as_ref()?.as_str())),
                );
                command.words.iter().flatten().for_each(|word| self.argument(word));
                self.body(&command.body, span);
            }
            CompoundCommand::Select(command) => {
                self.habits.assigned.insert(command.variable.as_str());
                command.words.iter().for_each(|word| self.argument(word));
                self.body(&command.body, span);
            }
            CompoundCommand::ArithmeticFor(command) => {
                self.arithmetic(command.left_paren_span.merge(command.right_paren_span));
                self.body(&command.body, span);
            }
            CompoundCommand::While(command) => self.guarded(|this| {
                [&command.condition, &command.body]
                    .into_iter()
                    .for_each(|part| this.body(part, span))
            }),
            CompoundCommand::Until(command) => self.guarded(|this| {
                [&command.condition, &command.body]
                    .into_iter()
                    .for_each(|part| this.body(part, span))
            }),
            CompoundCommand::Case(command) => self.guarded(|this| {
                this.word(&command.word);
                for case in &command.cases {
                    case.patterns.iter().for_each(|pattern| this.pattern(pattern.span));
                    this.sequence(&case.body);
                }
            }),
            CompoundCommand::Subshell(body) | CompoundCommand::BraceGroup(body) => {
                self.body(body, span)
            }
            CompoundCommand::Arithmetic(command) => self.arithmetic(command.span),
            CompoundCommand::Time(command) => {
                command.command.iter().for_each(|timed| self.statement(timed))
            }
            CompoundCommand::Coproc(command) => self.statement(&command.body),
            CompoundCommand::Conditional(command) => self.condition(&command.expression),
            CompoundCommand::Repeat(_)
            | CompoundCommand::Foreach(_)
            | CompoundCommand::Always(_) => {}
        }
    }

    fn condition(&mut self, condition: &'a ConditionalExpr) {
        use ConditionalBinaryOp::*;
        match condition {
            ConditionalExpr::Binary(test) => {
                if matches!(
                    test.op,
                    ArithmeticEq
                        | ArithmeticNe
                        | ArithmeticLe
                        | ArithmeticGe
                        | ArithmeticLt
                        | ArithmeticGt
                ) {
                    self.mark(
                        range(condition.span()),
                        Position::Evaluated("a numeric test in `[[ ]]`"),
                    );
                }
                crate::with_stack(|| self.condition(&test.left));
                self.condition(&test.right);
            }
            ConditionalExpr::Unary(test) => {
                if matches!(
                    test.op,
                    ConditionalUnaryOp::VariableSet | ConditionalUnaryOp::ReferenceVariable
                ) {
                    self.mark(range(test.expr.span()), super::commands::VARIABLE_NAME);
                }
                self.condition(&test.expr);
            }
            ConditionalExpr::Parenthesized(inner) => self.condition(&inner.expr),
            ConditionalExpr::Word(word) => self.word(word),
            ConditionalExpr::Pattern(pattern) => self.pattern(pattern.span),
            ConditionalExpr::Regex(word) => self.pattern(word.span),
            ConditionalExpr::VarRef(_) => {}
        }
    }

    fn redirect(&mut self, redirect: &'a Redirect) {
        use RedirectKind::*;
        self.has_input |=
            matches!(redirect.kind, Input | HereDoc | HereDocStrip | HereString | DupInput);
        match &redirect.target {
            RedirectTarget::Heredoc(document) => self.here_document(redirect, document),
            RedirectTarget::Word(word) => {
                match redirect.kind {
                    DupOutput | DupInput => self
                        .mark(range(word.span), Position::Evaluated("the target of `>&` or `<&`")),
                    Append => self.appends(word, range(redirect.span.merge(word.span))),
                    Output | Clobber | OutputBoth => {
                        self.habits.rewritten.push(self.slice(word.span))
                    }
                    _ => {}
                }
                self.word(word);
            }
        }
    }

    fn here_document(&mut self, redirect: &Redirect, document: &'a Heredoc) {
        let (delimiter, body) = (&document.delimiter, range(document.body.span));
        self.check_terminator(redirect, document);
        self.here_operators.push(redirect.span.start.offset());
        let outer = std::mem::replace(&mut self.in_here_document, true);
        if !delimiter.quoted {
            for part in &document.body.parts {
                match &part.kind {
                    HeredocBodyPart::Literal(_) => {
                        self.mark(range(part.span), Position::HereDocument)
                    }
                    HeredocBodyPart::Variable(name) => {
                        self.variable(name.as_str(), part.span, Position::HereDocument)
                    }
                    HeredocBodyPart::CommandSubstitution { body, syntax } => {
                        self.substitution(body, *syntax, part.span)
                    }
                    HeredocBodyPart::ArithmeticExpansion { .. } => self.arithmetic(part.span),
                    HeredocBodyPart::Parameter(_) => self.expansion(part.span),
                }
            }
        } else if !self.holes_in(body).is_empty() {
            let plain = delimiter.cooked.as_str();
            if !outer
                && !plain.is_empty()
                && plain.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.".contains(&byte))
            {
                self.unquoted.push((range(delimiter.span), plain, body));
                self.mark(body, Position::HereDocument);
            } else {
                self.mark(
                    body,
                    Position::Unsafe(
                        "in this here-document",
                        "end it with one plain word, such as EOF",
                    ),
                );
            }
        }
        self.in_here_document = outer;
    }
}
