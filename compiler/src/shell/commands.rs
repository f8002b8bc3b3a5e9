//! The walk over simple commands, some of which evaluate their arguments.

use nodecfg_grammar::Span;
use rustc_hash::FxHashSet;
use shuck_ast::{
    ArrayElem, Assignment, AssignmentValue, BuiltinCommand, DeclClause, DeclOperand, SimpleCommand,
};

use super::walk::{Walk, range};
use super::{HoleSite, Position};

pub(super) const VARIABLE_NAME: Position = Position::Unsafe(
    "where bash takes a variable's name",
    "write the name out; for many names, use an array",
);

const INTEGER: Position = Position::Evaluated("an integer variable");

const ARRAY: Position = Position::Unsafe(
    "in a declaration of an array, where bash would parse the value again",
    "assign it without `declare` or `local`, as in `name=(#{…})`",
);

/// What an assignment does depends on attributes that the script may give anywhere.
#[derive(Default)]
pub(super) struct Variables<'a> {
    integers: FxHashSet<&'a str>,
    arrays: FxHashSet<&'a str>,
    /// Those with holes: the name, the value, and whether `declare` or its kin assigns it.
    assignments: Vec<(&'a str, Span, bool)>,
}

/// A command's name or option as bash sees it: `\let` and `"let"` are `let`.
fn plain(word: &str) -> &str {
    word.trim_matches(['\\', '"', '\''])
}

/// Whether a built-in command takes `word`, which follows `previous`, for a variable's name.
fn takes_name(program: &str, previous: &str, word: &str) -> bool {
    let follows = |options: &[char]| previous.starts_with('-') && previous.ends_with(options);
    match program {
        "test" | "[" => previous == "-v",
        "printf" => previous == "-v" || (previous == program && word.starts_with("-v")),
        "wait" => follows(&['p']),
        "read" => !follows(&['p', 'd', 't', 'n', 'N', 'u', 'i']),
        "mapfile" | "readarray" => !follows(&['d', 'n', 'O', 's', 'u', 'c']),
        "unset" | "declare" | "typeset" | "local" | "readonly" | "export" => true,
        _ => false,
    }
}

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
        let is_wrapper = |word: &&&str| matches!(plain(word), "builtin" | "command" | "-p" | "--");
        let wrappers = words.iter().take_while(is_wrapper).count();
        for (index, argument) in command.args.iter().enumerate() {
            if index >= wrappers {
                let program = plain(words[wrappers]);
                if program == "let" {
                    self.arithmetic(argument.span);
                } else if takes_name(program, plain(words[index]), plain(words[index + 1])) {
                    self.mark(range(argument.span), VARIABLE_NAME);
                }
            }
            self.argument(argument);
        }
        if matches!(words[0], "mapfile" | "readarray" | "read") {
            self.variables.arrays.extend(&words[1..]);
        }
        self.word(&command.name);
        self.check_words(command);
        let last = command.args.last().unwrap_or(&command.name);
        self.command_habits(&words, range(command.name.span.merge(last.span)));
    }

    pub(super) fn control(&mut self, command: &'a BuiltinCommand) {
        let (assignments, operand, extra) = match command {
            BuiltinCommand::Break(command) => {
                (&command.assignments, &command.depth, &command.extra_args)
            }
            BuiltinCommand::Continue(command) => {
                (&command.assignments, &command.depth, &command.extra_args)
            }
            BuiltinCommand::Return(command) => {
                (&command.assignments, &command.code, &command.extra_args)
            }
            BuiltinCommand::Exit(command) => {
                (&command.assignments, &command.code, &command.extra_args)
            }
        };
        assignments.iter().for_each(|assignment| self.assignment(assignment));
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
                // `"-i"` is a flag, and `$x` may be one.
                DeclOperand::Dynamic(word) => Some(plain(self.slice(word.span)))
                    .filter(|word| word.starts_with('-') || (word.starts_with('$') && !is_export)),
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
                    if !is_export && let AssignmentValue::Scalar(word) = &assignment.value {
                        self.note_assignment(
                            assignment.target.name.as_str(),
                            range(word.span),
                            true,
                        );
                    }
                    self.assignment(assignment);
                    &assignment.target
                }
            };
            self.habits.assigned.insert(name.name.as_str());
            if flags.contains('i') {
                self.variables.integers.insert(name.name.as_str());
            }
            if flags.contains(['a', 'A']) {
                self.variables.arrays.insert(name.name.as_str());
            }
        }
    }

    fn assignment(&mut self, assignment: &'a Assignment) {
        let name = assignment.target.name.as_str();
        self.habits.assigned.insert(name);
        self.mark(range(assignment.target.name_span), VARIABLE_NAME);
        self.note_assignment(name, range(assignment.span), false);
        if assignment.target.subscript.is_some()
            || matches!(assignment.value, AssignmentValue::Compound(_))
        {
            self.variables.arrays.insert(name);
        }
        if let Some(subscript) = &assignment.target.subscript {
            self.subscript(range(subscript.text.span()));
        }
        match &assignment.value {
            AssignmentValue::Scalar(word) => {
                self.check_parentheses(word);
                self.word(word);
            }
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

    pub(super) fn note_assignment(&mut self, name: &'a str, value: Span, is_declared: bool) {
        if !self.holes_in(value).is_empty() {
            self.variables.assignments.push((name, value, is_declared));
        }
    }

    pub(super) fn mark_evaluated_assignments(&mut self) {
        let Variables { integers, arrays, assignments } = std::mem::take(&mut self.variables);
        for (name, value, is_declared) in assignments {
            let position = match name {
                "RANDOM" | "SRANDOM" | "SECONDS" | "OPTIND" | "HISTCMD" => INTEGER,
                _ if integers.contains(name) => INTEGER,
                _ if is_declared && arrays.contains(name) => ARRAY,
                _ => continue,
            };
            let holes = self.holes_in(value);
            for site in self.sites[holes].iter_mut().flatten() {
                if !matches!(site.position, Position::Unsafe(..)) {
                    *site = HoleSite { position, ..*site };
                }
            }
        }
    }

    fn subscript(&mut self, span: Span) {
        self.mark(span, Position::Evaluated("a subscript"));
    }
}
