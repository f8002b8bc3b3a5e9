//! The walk inside words: quotes, expansions and patterns.

use nodecfg_grammar::Span;
use shuck_ast::{CommandSubstitutionSyntax, StmtSeq, Word, WordPart, WordPartNode};

use super::walk::{Walk, range};
use super::{PLACEHOLDER, Position};

impl<'a> Walk<'a> {
    pub(super) fn is_hole(&self, word: &Word) -> bool {
        self.slice(word.span) == PLACEHOLDER
    }

    /// A word in a list of words.
    pub(super) fn argument(&mut self, word: &'a Word) {
        if self.is_hole(word) {
            self.mark(range(word.span), Position::Words);
        }
        self.word(word);
    }

    pub(super) fn word(&mut self, word: &'a Word) {
        self.parts(&word.parts, Position::Word);
    }

    fn parts(&mut self, parts: &'a [WordPartNode], around: Position) {
        for WordPartNode { kind, span } in parts {
            match kind {
                WordPart::Literal(_) => self.mark(range(*span), around),
                WordPart::SingleQuoted { .. } if around == Position::DoubleQuotes => {}
                WordPart::SingleQuoted { dollar: false, .. } => {
                    self.mark(range(*span), Position::SingleQuotes)
                }
                WordPart::SingleQuoted { dollar: true, .. } => {
                    self.mark(range(*span), Position::AnsiQuotes)
                }
                WordPart::DoubleQuoted { parts, .. } => self.parts(parts, Position::DoubleQuotes),
                WordPart::Variable(name) => self.variable(name.as_str(), *span, around),
                WordPart::CommandSubstitution { body, syntax } => {
                    self.substitution(body, *syntax, *span)
                }
                WordPart::ProcessSubstitution { body, .. } => {
                    self.substitution(body, CommandSubstitutionSyntax::DollarParen, *span);
                }
                WordPart::ArithmeticExpansion { .. } => self.arithmetic(*span),
                WordPart::ZshQualifiedGlob(_) => {}
                _ => self.expansion(*span),
            }
        }
    }

    /// In `$name#{hole}` the placeholder reads as more of the name; its quoting will end the name.
    pub(super) fn variable(&mut self, name: &'a str, span: shuck_ast::Span, around: Position) {
        if self.slice(span).starts_with("${") {
            return self.expansion(span);
        }
        self.habits.reads.push((name, range(span).start));
        self.mark(range(span), around);
    }

    pub(super) fn expansion(&mut self, span: shuck_ast::Span) {
        let written = self.slice(span);
        self.check_expansion(span);
        if let Some(inner) = written.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')) {
            match inner.split_once(":=").or(inner.split_once('=')) {
                Some((name, _)) => _ = self.habits.assigned.insert(name),
                None => self.habits.reads.push((inner, range(span).start)),
            }
        }
        self.mark_with(range(span), |before| match before.split_once('[') {
            Some((name, index)) if !index.contains(']') && nodecfg_grammar::is_identifier(name.trim_start_matches(['$', '{', '#'])) => {
                Position::Evaluated("a subscript")
            }
            _ => Position::Unsafe("inside `${…}`", "assign it to a shell variable first, and use that here: `value=#{…}`, then `${X:-$value}`"),
        });
    }

    pub(super) fn arithmetic(&mut self, span: shuck_ast::Span) {
        let names = self.slice(span).split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        self.habits.assigned.extend(names);
        self.mark(range(span), Position::Evaluated("arithmetic"));
    }

    pub(super) fn substitution(
        &mut self,
        body: &'a StmtSeq,
        syntax: CommandSubstitutionSyntax,
        span: shuck_ast::Span,
    ) {
        if syntax == CommandSubstitutionSyntax::Backtick {
            self.check_backticks(span);
            return self.mark(
                range(span),
                Position::Unsafe("between backticks", "write `$( … )` in their place"),
            );
        }
        if body.stmts.is_empty() || !self.slice(span).ends_with(')') {
            self.check_substitution(span);
        }
        self.sequence(body);
    }

    /// A glob or a regular expression, whose parts the parser does not keep apart.
    pub(super) fn pattern(&mut self, span: shuck_ast::Span) {
        let Span { start, end } = range(span);
        self.mark_with(Span { start, end }, position_in_pattern);
    }
}

fn position_in_pattern(before: &str) -> Position {
    let (mut position, mut in_bracket, mut braces) = (Position::Word, false, 0);
    let mut characters = before.chars().peekable();
    while let Some(character) = characters.next() {
        match (position, character) {
            (Position::SingleQuotes | Position::AnsiQuotes, '\'')
            | (Position::DoubleQuotes, '"') => position = Position::Word,
            (Position::SingleQuotes, _) => {}
            (_, '\\') => _ = characters.next(),
            (Position::AnsiQuotes, _) => {}
            (Position::Word, '$') if characters.next_if_eq(&'\'').is_some() => {
                position = Position::AnsiQuotes
            }
            (_, '$') if characters.next_if_eq(&'{').is_some() => braces += 1,
            (_, '}') if braces > 0 => braces -= 1,
            (_, '`') | (_, '$')
                if character == '`' || matches!(characters.peek(), Some('(' | '[')) =>
            {
                braces = i32::MAX / 2
            }
            (Position::Word, '\'') => position = Position::SingleQuotes,
            (Position::Word, '"') => position = Position::DoubleQuotes,
            // `[:alpha:]` does not end the bracket that holds it.
            (Position::Word, ':') if in_bracket => _ = characters.next_if_eq(&']'),
            (Position::Word, '[') if !in_bracket => {
                in_bracket = true;
                characters.next_if(|next| matches!(next, '^' | '!'));
                characters.next_if_eq(&']');
            }
            (Position::Word, ']') => in_bracket = false,
            _ => {}
        }
    }
    match (in_bracket, braces) {
        (true, _) => Position::Unsafe(
            "in a pattern's `[…]`",
            "build the pattern in a shell variable, and use that",
        ),
        (_, 0) => position,
        _ => Position::Unsafe(
            "after an expansion in a pattern",
            "build the pattern in a shell variable, and use that",
        ),
    }
}
