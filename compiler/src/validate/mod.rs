//! What can be known of a plan as a whole, before anything is emitted.

mod cloud_config;
mod content;
pub(crate) mod parts;
mod paths;
mod scripts;
pub(crate) mod shape;

use crate::db::Db;
use crate::diagnostic::{Code, Diagnostic, Origin};
use crate::plan::{Plan, Step};
use crate::value::{Hole, Source, Value};

pub(crate) struct Findings<'db> {
    pub db: &'db dyn Db,
    pub diagnostics: Vec<Diagnostic>,
}

/// Also merges what the plan says twice. If `is_complete` is false, steps are missing from it.
pub(crate) fn validate(plan: &mut Plan, is_complete: bool, findings: &mut Findings) {
    paths::check_and_merge(&mut plan.steps, findings);
    plan.cloud_config = cloud_config::check_and_merge(&plan.steps, findings);
    parts::check(plan, findings);
    content::check(&plan.steps, findings);
    scripts::check(plan, is_complete, findings);
}

impl Findings<'_> {
    pub fn add(&mut self, step: &Step, diagnostic: Diagnostic) {
        self.diagnostics.push(diagnostic.via(&step.trace));
    }

    fn invalid(&mut self, step: &Step, origin: Origin, message: impl Into<String>, help: &str) {
        self.add(step, Diagnostic::error(Code::InvalidValue, origin, message, help));
    }

    /// Whether there is an error that no comment can override.
    pub fn has_errors(&self) -> bool {
        self.diagnostics.iter().any(|diagnostic| !diagnostic.allowable)
    }

    /// The error for a late value that `output` cannot resolve; `holder` is the text that it is in.
    pub fn unresolved(&self, hole: &Hole, holder: Origin, output: &str) -> Diagnostic {
        let (what, help) = match &hole.late.source {
            Source::Boot(_) => (
                "a boot-time value".to_owned(),
                "only steps can use what the node finds out: write it with `file` or `shell`",
            ),
            Source::Deploy(intrinsic) => (
                intrinsic.get("Ref").map_or("a deploy-time value".to_owned(), |name| {
                    format!("the deploy-time value `{}`", name.str())
                }),
                "only CloudFormation can fill it in: add `target cfn.template(…)` or `cfn.user_data()`, or give the value itself",
            ),
        };
        let error = |origin| {
            Diagnostic::error(Code::LateValue, origin, format!("{output} cannot hold {what}"), help)
        };
        match (holder.is_std(self.db), hole.late.origin.is_std(self.db)) {
            (true, false) => error(hole.late.origin),
            (false, false) if hole.late.origin != holder => {
                error(holder).also(hole.late.origin, "the value")
            }
            _ => error(holder),
        }
    }

    fn refuse_boot_values(&mut self, step: &Step, value: &Value, output: &str) {
        value.each_hole(&mut |hole, holder| {
            if matches!(hole.late.source, Source::Boot(_)) {
                self.add(step, self.unresolved(hole, holder, output));
            }
        });
    }
}
