//! The walk over simple commands, some of which evaluate their arguments.

use nodecfg_grammar::Span;
use shuck_ast::{
    ArrayElem, Assignment, AssignmentValue, BuiltinCommand, DeclClause, DeclOperand, SimpleCommand,
};

use super::Position;
use super::walk::{Walk, range};

pub(super) const VARIABLE_NAME: Position = Position::Unsafe(
    "where bash takes a variable's name",
    "write the name out; for many names, use an array",
);

impl<'a> Walk<'a> {
    pub(super) fn simple(&mut self, command: &'a SimpleCommand) {
        command.assignments.iter().for_each(|assignment| self.assignment(assignment));
        if self.is_hole(&command.name) {
            let alone = command.args.is_empty() && command.assignments.is_empty();
            self.mark(range(command.name.span), Position::Command { alone });
        }
        let words: Vec<&str> = [&command.name]
            .into_iter()
            .chain(&command.args)
            .map(|word| self.slice(word.span))
            .collect();
        let wrappers =
            words.iter().take_while(|word| matches!(**word, "builtin" | "command")).count();
        for (index, argument) in command.args.iter().enumerate().skip(wrappers) {
            let span = range(argument.span);
            match (words[wrappers], words[index]) {
                ("let", _) => self.arithmetic(argument.span),
                ("test" | "[" | "printf", "-v") | ("unset", _) => self.mark(span, VARIABLE_NAME),
                ("read", flag)
                    if !flag.ends_with(['p', 'd', 't', 'n', 'N', 'u', 'i'])
                        || !flag.starts_with('-') =>
                {
                    self.mark(span, VARIABLE_NAME);
                }
                ("declare" | "typeset" | "local" | "readonly", _) => self.mark(span, VARIABLE_NAME),
                _ => {}
            }
            self.argument(argument);
        }
        self.word(&command.name);
        self.check_words(command);
        self.command_habits(command, &words);
    }

    pub(super) fn control(&mut self, command: &'a BuiltinCommand) {
        let (operand, extra) = match command {
            BuiltinCommand::Break(command) => (&command.depth, &command.extra_args),
            BuiltinCommand::Continue(command) => (&command.depth, &command.extra_args),
            BuiltinCommand::Return(command) => (&command.code, &command.extra_args),
            BuiltinCommand::Exit(command) => (&command.code, &command.extra_args),
        };
        self.habits.may_stop_early |= self.guards > 0;
        operand.iter().chain(extra).for_each(|word| self.word(word));
    }

    pub(super) fn declaration(&mut self, command: &'a DeclClause) {
        let is_export = command.variant.as_str() == "export";
        let flags: String = command
            .operands
            .iter()
            .filter_map(|operand| match operand {
                DeclOperand::Flag(flag) => Some(self.slice(flag.span)),
                _ => None,
            })
            .collect();
        if !flags.is_empty() {
            self.mark(
                range(command.span),
                Position::Unsafe(
                    "in a declaration with flags",
                    "declare the variable on one line, and assign it on the next",
                ),
            );
        }
        command.assignments.iter().for_each(|assignment| self.assignment(assignment));
        for operand in &command.operands {
            let name = match operand {
                DeclOperand::Flag(_) => continue,
                DeclOperand::Dynamic(word) if is_export => {
                    self.argument(word);
                    continue;
                }
                DeclOperand::Dynamic(word) => {
                    self.mark(range(word.span), VARIABLE_NAME);
                    self.word(word);
                    continue;
                }
                DeclOperand::Name(name) => {
                    if is_export {
                        self.mark(range(name.name_span), Position::Word);
                    }
                    name
                }
                DeclOperand::Assignment(assignment) => {
                    if is_export && self.holes_in(range(assignment.target.name_span)).len() == 1 {
                        self.mark(range(assignment.target.name_span), Position::Word);
                    }
                    self.assignment(assignment);
                    &assignment.target
                }
            };
            self.habits.assigned.insert(name.name.as_str());
            if flags.contains('i') {
                self.habits.integers.insert(name.name.as_str());
            }
        }
    }

    fn assignment(&mut self, assignment: &'a Assignment) {
        let name = assignment.target.name.as_str();
        self.habits.assigned.insert(name);
        self.mark(range(assignment.target.name_span), VARIABLE_NAME);
        if self.habits.integers.contains(name) || matches!(name, "RANDOM" | "SECONDS" | "OPTIND") {
            self.mark(range(assignment.span), Position::Evaluated("an integer variable"));
        }
        if let Some(subscript) = &assignment.target.subscript {
            self.subscript(range(subscript.text.span()));
        }
        match &assignment.value {
            AssignmentValue::Scalar(word) => self.word(word),
            AssignmentValue::Compound(array) => {
                self.check_array(assignment);
                for element in &array.elements {
                    match element {
                        ArrayElem::Sequential(value) => self.argument(&value.word),
                        ArrayElem::Keyed { key, value } | ArrayElem::KeyedAppend { key, value } => {
                            self.subscript(range(key.text.span()));
                            self.word(&value.word);
                        }
                    }
                }
            }
        }
    }

    fn subscript(&mut self, span: Span) {
        self.mark(span, Position::Evaluated("a subscript"));
    }
}
