//! Steps as a bash script: the helpers that they use, a function for each step that takes more
//! than one command, and the steps in order.

mod late;
mod shell;
mod steps;

use std::fmt::Write;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::runtime::Helpers;
use crate::diagnostic::Origin;
use crate::plan::{Action, Hook, Plan, Step, each_step};
use crate::value::{Hole, Late, Text};

const PREAMBLE: &str = "#!/bin/bash\n# shellcheck disable=SC1003,SC1091,SC2016,SC2088,SC2317,SC2329\nset -euo pipefail\n";

pub(crate) struct Program<'a> {
    /// All but the preamble and the deploy-time values.
    pub body: String,
    pub deployed: Vec<Deployed<'a>>,
}

/// A deploy-time value, at its first use.
pub(crate) struct Deployed<'a> {
    pub late: Arc<Late>,
    pub holder: Origin,
    pub step: &'a Step,
}

/// What some code calls, so that a hook's program can be put together from it on the node.
#[derive(Clone, Default)]
struct Needs {
    helpers: Helpers,
    functions: IndexSet<String>,
}

struct Writer<'a> {
    plan: &'a Plan,
    verbose: bool,
    has_environment: bool,
    /// The code will be printed by `declare -f`, which garbles some here-documents.
    is_reprinted: bool,
    needs: Needs,
    definitions: String,
    function_count: usize,
    late: late::Table<'a>,
    /// How many steps have had each key, so that twins are marked apart.
    done_keys: FxHashMap<[u8; 32], usize>,
    /// Of the hook being written, or empty.
    hook_name: &'a str,
    exit_hooks: Vec<String>,
}

impl Program<'_> {
    /// The first lines, which bind the deploy-time values; `hole` gives the base64 of each.
    pub fn header(&self, hole: impl Fn(&Arc<Late>) -> Hole) -> Text {
        let mut header = Text::from(PREAMBLE);
        if !self.deployed.is_empty() {
            header.push("deploy=(\n");
            for value in &self.deployed {
                header.push("  '");
                header.push_hole(hole(&value.late));
                header.push("'\n");
            }
            header.push(")\n");
        }
        header
    }
}

/// The role's script.
pub(crate) fn boot(plan: &Plan, verbose: bool) -> Program<'_> {
    let mut writer = Writer::new(plan, verbose);
    let mut steps = String::with_capacity(plan.steps.iter().map(|step| step.weight() + 80).sum());
    writer.steps(&plan.steps, 0, &mut steps);
    let mut start = format!("{} {} boot\n", writer.call("begin"), Plan::state_folder(&plan.name));
    if !writer.exit_hooks.is_empty() {
        let on_exit = writer.call("on_exit");
        let calls: String =
            writer.exit_hooks.iter().map(|function| format!("  {on_exit} {function}\n")).collect();
        writer.define("exit_hooks", &calls);
        start.push_str("ending=exit_hooks\n");
    }
    writer.finish(&[&start, &steps])
}

/// A hook's program, as a file of its own.
pub(crate) fn hook<'a>(plan: &'a Plan, hook: &'a Hook) -> Program<'a> {
    let mut writer = Writer::new(plan, false);
    let mut code = String::new();
    writer.hook_body(hook, 0, &mut code);
    writer.finish(&[&code])
}

impl<'a> Writer<'a> {
    fn new(plan: &'a Plan, verbose: bool) -> Writer<'a> {
        let (mut has_environment, mut has_secret_environment) = (false, false);
        each_step(&plan.steps, &mut |step| {
            if let Action::Environment(variables) = &step.action {
                has_environment = true;
                has_secret_environment |= variables.is_secret();
            }
        });
        Writer {
            plan,
            verbose: verbose && !has_secret_environment,
            has_environment,
            is_reprinted: false,
            needs: Needs::default(),
            definitions: String::new(),
            function_count: 0,
            late: late::Table::default(),
            done_keys: FxHashMap::default(),
            hook_name: "",
            exit_hooks: Vec::new(),
        }
    }

    fn finish(self, code: &[&str]) -> Program<'a> {
        let parts = || {
            ["\n"]
                .into_iter()
                .chain(self.needs.helpers.code())
                .chain([self.definitions.as_str()])
                .chain(code.iter().copied())
        };
        let mut body = String::with_capacity(parts().map(str::len).sum());
        body.extend(parts());
        Program { body, deployed: self.late.deployed }
    }

    fn call(&mut self, helper: &'static str) -> &'static str {
        self.needs.helpers.call(helper)
    }

    fn define(&mut self, name: &str, body: &str) {
        self.definitions.extend([
            name,
            "() {\n",
            if body.is_empty() { "  :\n" } else { body },
            "}\n\n",
        ]);
        self.needs.functions.insert(name.to_owned());
    }

    fn define_numbered(&mut self, prefix: &str, body: &str) -> String {
        self.function_count += 1;
        let name = format!("{prefix}_{}", self.function_count);
        self.define(&name, body);
        name
    }

    /// Writes code that a hook's program may hold, and gives what that code alone needs.
    fn apart(&mut self, write: impl FnOnce(&mut Self)) -> Needs {
        let outer = std::mem::take(&mut self.needs);
        let was_reprinted = std::mem::replace(&mut self.is_reprinted, true);
        write(self);
        self.is_reprinted = was_reprinted;
        let inner = std::mem::replace(&mut self.needs, outer);
        self.needs.helpers.include(inner.helpers);
        inner
    }

    fn hook_body(&mut self, hook: &'a Hook, depth: usize, out: &mut String) {
        let margin = "  ".repeat(depth);
        _ = writeln!(
            out,
            "{margin}{} {} {}",
            self.call("begin_hook"),
            Plan::state_folder(&self.plan.name),
            hook.name
        );
        if self.has_environment {
            _ = writeln!(out, "{margin}{}", self.call("load_env"));
        }
        self.hook_steps(hook, depth, out);
    }

    fn hook_steps(&mut self, hook: &'a Hook, depth: usize, out: &mut String) {
        let outer = (
            std::mem::take(&mut self.done_keys),
            std::mem::replace(&mut self.hook_name, &hook.name),
        );
        self.steps(&hook.steps, depth, out);
        (self.done_keys, self.hook_name) = outer;
    }
}
