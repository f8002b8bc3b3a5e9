//! Running a user's script: as a step, as a condition, or for its output.

use std::fmt::Write;

use sha2::{Digest, Sha256};

use super::Writer;
use super::late::Code;
use super::steps::Form;
use crate::emit::runtime;
use crate::formats::json;
use crate::plan::{Content, Shell};
use crate::shell::is_shell;
use crate::value::Script;

const NEXT_LINE: &str = "\n  ";

impl<'a> Writer<'a> {
    fn script_source(&mut self, script: &Script, code: &mut Code<'a>) {
        let mut source = script.source();
        // A here-document reads better than escapes do, and it needs a final newline.
        let text = source.known_part();
        if !self.is_reprinted
            && !text.ends_with(['\n', '\\'])
            && memchr::memchr(b'\'', text.as_bytes()).is_some()
        {
            source.push("\n");
        }
        self.source(&Content::Text(source), code);
    }

    /// Appends the words that run the saved script. No file system has to allow execution.
    fn interpreter(script: &Script, is_strict: bool, traces: bool, code: &mut Code) {
        match script.shebang() {
            None => code.push(" \"$BASH\"").push(if is_strict { " -euo pipefail" } else { "" }),
            // As the kernel does it: all that follows the program is one argument.
            Some(line) => match line.split_once([' ', '\t']) {
                None => code.word(line),
                Some((program, argument)) => code.word(program).word(argument.trim()),
            },
        };
        let takes_options = |line: &str| is_shell(line) && !line.ends_with(['o', '-']);
        code.push(if traces && script.shebang().is_none_or(takes_options) { " -x" } else { "" })
            .push(" \"$script\"");
    }

    /// Runs a script with nothing special, and ends the subshell that it is in.
    pub(super) fn run_plainly(&mut self, script: &Script, code: &mut Code<'a>) -> Form {
        if script.shebang().is_none() {
            code.push(self.call(if self.has_environment {
                &runtime::WITH_ENV
            } else {
                &runtime::RUN_BASH
            }));
            self.script_source(script, code);
            return Form::Command;
        }
        self.save(script, code);
        code.push(self.call(&runtime::LAUNCH));
        Self::interpreter(script, true, false, code);
        Form::Lines
    }

    fn save(&mut self, script: &Script, code: &mut Code<'a>) {
        code.push(self.call(&runtime::SAVE_SCRIPT));
        self.script_source(script, code);
        code.push(NEXT_LINE);
    }

    pub(super) fn condition(&mut self, script: &Script, code: &mut Code<'a>) {
        self.save(script, code);
        code.push("if (").push(self.call(&runtime::LAUNCH));
        Self::interpreter(script, true, self.verbose && !script.is_secret(), code);
        code.push("); then : >\"$run/held\"; fi");
    }

    pub(super) fn shell(&mut self, shell: &Shell, code: &mut Code<'a>) -> Form {
        code.holder = shell.script_origin;
        let is_marked = shell.once || !shell.if_changed.items().is_empty();
        let is_retried = shell.retries > 0 || shell.timeout.is_some();
        let has_context = shell.user.is_some()
            || shell.cwd.is_some()
            || !shell.args.items().is_empty()
            || shell.env.entries().next().is_some();
        let form = if is_marked || is_retried || has_context || self.verbose || !shell.is_strict {
            self.run_fully(shell, is_marked, is_retried, code);
            Form::Lines
        } else {
            self.run_plainly(&shell.script, code)
        };
        if shell.ignores_failure { Form::Forgiven } else { form }
    }

    fn run_fully(&mut self, shell: &Shell, is_marked: bool, is_retried: bool, code: &mut Code<'a>) {
        let mut mark = Code::new(code.step);
        if is_marked {
            mark.word(&self.done_key(shell));
            shell.if_changed.items().iter().for_each(|path| _ = mark.path(path.str()));
            // First of all, so that a step that is skipped computes no late value.
            code.setup.insert(format!(
                "if {}{}; then return; fi",
                self.call(&runtime::IS_DONE),
                mark.text
            ));
        }
        self.save(&shell.script, code);
        if let Some(user) = &shell.user {
            code.push(self.call(&runtime::AS_USER)).word(user).push(NEXT_LINE);
        }
        if let Some(cwd) = &shell.cwd {
            code.push("cd").path(cwd.str()).push(NEXT_LINE);
        }
        code.push("(");
        if is_retried {
            _ = write!(
                code.text,
                "{} {} {} ",
                self.call(&runtime::RETRYING),
                shell.retries,
                shell.retry_delay
            );
        }
        code.push(self.call(&runtime::LAUNCH));
        self.assignments(&shell.env, code);
        if let Some(seconds) = shell.timeout {
            _ = write!(code.text, " \"$(type -P timeout)\" -k 10 {seconds}");
        }
        if shell.user.is_some() {
            code.push(" \"$(type -P runuser)\" -m -u \"$user\" --");
        }
        Self::interpreter(
            &shell.script,
            shell.is_strict,
            self.verbose && !shell.script.is_secret() && !shell.env.is_secret(),
            code,
        );
        for argument in shell.args.items() {
            code.holder = argument.origin;
            self.text_word(&argument.text(), code);
        }
        code.push(")");
        if is_marked {
            code.push(NEXT_LINE).push(self.call(&runtime::MARK_DONE)).push(&mark.text);
        }
    }

    /// Names the step as it is written. Nodes keep these keys, so what goes into them cannot change.
    fn done_key(&mut self, shell: &Shell) -> String {
        let mut digest = Sha256::new();
        let context = [
            self.hook_name,
            shell.user.as_deref().unwrap_or(""),
            shell.cwd.as_ref().map_or("", |cwd| cwd.str()),
        ]
        .join("\n");
        let texts = [
            context.into(),
            shell.script.source(),
            json::write(&shell.args),
            json::write(&shell.env),
            json::write(&shell.if_changed),
        ];
        texts.iter().for_each(|text| text.hash_into(&mut digest));
        let digest: [u8; 32] = digest.finalize().into();
        let twins = self.done_keys.entry(digest).or_default();
        *twins += 1;
        format!("{}.{twins}", crate::hex(&digest[..8]))
    }
}
