//! A script whose holes have been filled.

use std::borrow::Cow;

use ecow::EcoVec;
use nodecfg_grammar::ast::Dialect;

use super::{Encoding, Text};
use crate::shell::{self, Lint};

#[derive(Clone, Debug)]
pub(crate) struct Script {
    pub dialect: Dialect,
    /// The first is always code.
    pub fragments: Vec<Fragment>,
    pub lints: EcoVec<Lint>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fragment {
    Code(Text),
    /// Expands a variable that is set to this at the script's top. They are numbered last, so that
    /// scripts can nest.
    Variable(Text),
}

impl PartialEq for Script {
    fn eq(&self, other: &Script) -> bool {
        self.dialect == other.dialect && self.fragments == other.fragments
    }
}

impl Script {
    fn texts(&self) -> impl Iterator<Item = &Text> {
        self.fragments.iter().map(|(Fragment::Code(text) | Fragment::Variable(text))| text)
    }

    pub fn weight(&self) -> usize {
        self.texts().map(|text| text.weight() + 32).sum()
    }

    pub fn is_secret(&self) -> bool {
        self.texts().any(Text::is_secret)
    }

    pub fn shebang(&self) -> Option<&str> {
        shell::shebang(self.texts().next()?.known_part()).filter(|_| self.dialect == Dialect::Bash)
    }

    /// The script as its author would read it, with the values of its variables in place.
    pub fn outline(&self) -> Cow<'_, str> {
        match &self.fragments[..] {
            [Fragment::Code(code)] if code.known().is_some() => code.known_part().into(),
            _ => self.texts().map(Text::outline).collect::<String>().into(),
        }
    }

    /// The text that the shell reads.
    pub fn source(&self) -> Text {
        if let [Fragment::Code(code)] = &self.fragments[..] {
            return code.clone();
        }
        let (sigil, encoding) = match self.dialect {
            Dialect::Bash => ("", Encoding::Shell),
            Dialect::PowerShell => ("$", Encoding::PowerShell),
        };
        let (mut source, mut body) = (Text::default(), Text::default());
        let mut count = 0;
        for fragment in &self.fragments {
            match fragment {
                Fragment::Code(code)
                    if body.is_empty() && count == 0 && self.shebang().is_some() =>
                {
                    let (first, rest) = code.split_first_line();
                    source.push(first);
                    body = rest;
                }
                Fragment::Code(code) => body.append(code),
                Fragment::Variable(value) => {
                    count += 1;
                    source.push(&format!("{sigil}_nodecfg_{count}="));
                    source.append_quoted(value, encoding);
                    source.push("\n");
                    body.push(&format!("${{_nodecfg_{count}}}"));
                }
            }
        }
        source.append(&body);
        source
    }

    /// The script as a file that can be run.
    pub fn program(&self) -> Text {
        if self.dialect == Dialect::PowerShell || self.shebang().is_some() {
            return self.source();
        }
        let mut program = Text::from("#!/bin/bash\nset -euo pipefail\n");
        program.append(&self.source());
        if !program.ends_with_newline() {
            program.push("\n");
        }
        program
    }
}
