//! The walk over a parsed script: statements, and what the walk leaves behind.

use nodecfg_grammar::{ByteSet, Span};
use shuck_ast::{
    BinaryOp, Heredoc, HeredocBodyPart, Redirect, RedirectKind, RedirectTarget, Stmt, StmtSeq,
};
use shuck_ast::{
    Command, CompoundCommand, ConditionalBinaryOp, ConditionalExpr, ConditionalUnaryOp,
};

use super::commands::Variables;
use super::lints::{Habits, lost_export};
use super::scan::{Quoting, scan};
use super::{Analysis, Finding, HoleSite, PLACEHOLDER, Position, strictness};
use crate::diagnostic::Code;

pub(super) struct Walk<'a> {
    pub text: &'a str,
    pub quoting: Vec<Quoting>,
    pub starts: &'a [usize],
    pub sites: Vec<Option<HoleSite>>,
    in_here_document: bool,
    /// Where code cannot be put in: after a redirection, or between `<<` and the text it announces.
    pub no_code: Vec<Span>,
    pub variables: Variables<'a>,
    /// Quoted here-documents with holes: the delimiter's span, its plain form, and the body.
    pub unquoted: Vec<(Span, &'a str, Span)>,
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

/// Words with which bash does more than run a program.
const SPECIAL_WORDS: &[&str] = &[
    "break", "builtin", "case", "command", "continue", "coproc", "declare", "do", "done", "elif",
    "else", "esac", "exit", "export", "fi", "for", "function", "if", "in", "let", "local",
    "readonly", "return", "select", "then", "time", "typeset", "until", "while",
];

pub(super) fn analyse(text: &str, starts: &[usize]) -> Analysis {
    if starts.is_empty()
        && let Some(analysis) = analyse_plain(text)
    {
        return analysis;
    }
    analyse_fully(text, starts)
}

/// One command of bare words, as in `systemctl reload nginx`, has no syntax to parse.
pub(super) fn analyse_plain(text: &str) -> Option<Analysis> {
    static PLAIN: ByteSet = ByteSet::of(b" _-./:,+@").and_alphanumerics();
    let line = text.trim_end_matches([' ', '\n']);
    if PLAIN.run(line.as_bytes()) < line.len() {
        return None;
    }
    let words: Vec<&str> = line.split_ascii_whitespace().collect();
    words.first().filter(|program| !SPECIAL_WORDS.contains(program))?;
    let mut walk = Walk::new(text, &[], Vec::new());
    walk.command_habits(&words, Span::new(line.len() - line.trim_start().len(), line.len()));
    Some(Analysis { warnings: walk.habits.finish().0, ..Analysis::default() })
}

pub(super) fn analyse_fully(text: &str, starts: &[usize]) -> Analysis {
    let scan = scan(text);
    let file = match strictness::parse(text, &scan) {
        Ok(file) => file,
        Err(fault) => return Analysis { fault: Some(fault), ..Analysis::default() },
    };
    let mut walk = Walk::new(text, starts, scan.quoting);
    walk.sequence(&file.body);
    walk.mark_evaluated_assignments();
    let holes = (0..starts.len()).map(|index| walk.site(index)).collect();
    let segments = if walk.unquoted.is_empty() { Vec::new() } else { walk.rewritten_segments() };
    let (mut warnings, unset_reads) = walk.habits.finish();
    warnings.extend(lost_export(text, &file.body));
    Analysis { segments, holes, fault: walk.fault, warnings, unset_reads }
}

impl<'a> Walk<'a> {
    fn new(text: &'a str, starts: &'a [usize], quoting: Vec<Quoting>) -> Walk<'a> {
        Walk {
            text,
            quoting,
            starts,
            sites: vec![None; starts.len()],
            in_here_document: false,
            no_code: Vec::new(),
            variables: Variables::default(),
            unquoted: Vec::new(),
            guards: 0,
            has_input: false,
            habits: Habits::default(),
            fault: None,
        }
    }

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

    pub fn sequence(&mut self, sequence: &'a StmtSeq) {
        sequence.stmts.iter().for_each(|statement| self.statement(statement));
        sequence.stmts.windows(2).for_each(|pair| self.check_separator(&pair[0], &pair[1]));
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
            Command::Simple(command) => {
                let name = range(command.name.span);
                if statement.redirects.iter().any(|first| range(first.span).start < name.start) {
                    self.no_code.push(name);
                }
                self.simple(command);
            }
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
                for name in command.targets.iter().filter_map(|target| target.name.as_ref()) {
                    self.habits.assigned.insert(name.as_str());
                    for word in command.words.iter().flatten() {
                        self.note_assignment(name.as_str(), range(word.span), false);
                    }
                }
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
                    // Errors go to a log.
                    Append if redirect.fd == Some(2) => {}
                    Append => {
                        self.appends(self.slice(word.span), range(redirect.span.merge(word.span)))
                    }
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
        let operator = redirect.span.start.offset();
        self.no_code.push(Span::new(operator, operator.max(body.start as usize)));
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
                && self.holes_in(range(delimiter.span)).is_empty()
                && plain.starts_with(|first| first != '-')
                && plain.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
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
