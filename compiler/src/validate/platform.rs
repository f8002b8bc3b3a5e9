//! Whether the role's platform can run its steps, and run them where they are written.

use super::{Findings, parts};
use crate::diagnostic::words::excerpt;
use crate::diagnostic::{Code, Diagnostic};
use crate::plan::{Access, Action, Plan, Step, TargetKind, each_step};

pub(super) fn check(plan: &Plan, is_complete: bool, findings: &mut Findings) {
    each_step(&plan.steps, &mut |step| match &step.action {
        _ if plan.is_windows() => on_windows(step, findings),
        Action::PowerShell { .. } if is_complete => {
            findings.add(
                step,
                Diagnostic::error(
                    Code::DroppedStep,
                    step.site(),
                    "only a Windows role runs PowerShell",
                    "call `windows()` in the role",
                ),
            );
        }
        Action::Document(content) => {
            findings.refuse_boot_values(step, content, "user data that is not a script")
        }
        Action::Reboot => reboot(plan, step, findings),
        _ => {}
    });
    warn_of_later_steps(plan, findings);
}

fn on_windows(step: &Step, findings: &mut Findings) {
    let has_owner = |access: &Access| access.owner != "root" || access.group.is_some();
    let values = match &step.action {
        Action::File(file) if file.has_default_mode && !has_owner(&file.access) => &file.content,
        Action::Directory(directory)
            if directory.access.mode == "0755" && !has_owner(&directory.access) =>
        {
            return;
        }
        Action::File(_) | Action::Directory(_) => {
            return findings.invalid(
                step,
                step.site(),
                "Windows has no modes, owners or groups of this kind",
                "leave them out, and run `icacls` in a `powershell` step",
            );
        }
        Action::PowerShell { script: values, .. } | Action::Environment(values) => values,
        Action::Hook(hook) if !hook.is_installed && hook.runs_on_exit => return,
        _ => {
            let message = format!("a Windows role cannot run the step `{}`", excerpt(&step.name()));
            let help =
                "it can hold `powershell`, `file`, `directory`, `environment` and `exit()` hooks";
            return findings
                .add(step, Diagnostic::error(Code::DroppedStep, step.site(), message, help));
        }
    };
    values.each_hole(&mut |hole, holder| {
        if matches!(hole.late.source, crate::value::Source::Boot(_)) {
            let mut error = super::unresolved(findings.db, &hole.late, holder, "a Windows script");
            error.help =
                "bash works such values out; find it out inside the `powershell` step".into();
            findings.add(step, error);
        }
    });
}

fn reboot(plan: &Plan, step: &Step, findings: &mut Findings) {
    let error =
        |message: &str, help: &str| Diagnostic::error(Code::Misplaced, step.site(), message, help);
    if plan
        .targets
        .iter()
        .any(|target| matches!(target.kind, TargetKind::Template { in_place: true, .. }))
    {
        findings.add(
            step,
            error(
                "a role that is updated in place cannot reboot",
                "remove the reboot, or `in_place`",
            ),
        );
    } else if plan.platform.is_merged {
        findings.add(
            step,
            error(
                "a reboot would cut off the bootstrap that EKS adds to a managed group",
                "pass a `cluster`, and so join it yourself",
            ),
        );
    } else if let Some(later) = parts::script_after_steps(plan) {
        let error = error(
            "cloud-init would start a later script while the node goes down",
            "make that a `shell` step, or move it above the steps",
        );
        findings.add(step, error.also_via(later.site(), &later.trace, "the later script"));
    }
}

/// The standard library notes where steps cannot run in the order written.
fn warn_of_later_steps(plan: &Plan, findings: &mut Findings) {
    for note in plan.notes.iter().filter(|note| note.topic == "warn of later steps") {
        let later = plan.steps.get(note.position..).unwrap_or_default();
        // A trigger's steps only arrange for its hook, which is the remedy.
        let triggers: Vec<_> = later
            .iter()
            .filter(|step| matches!(step.action, Action::Hook(_)))
            .map(Step::site)
            .collect();
        let runs = |step: &&Step| match &step.action {
            Action::Part(part) => parts::effective_type(part) == parts::SCRIPT,
            Action::CloudConfig(config) => config.get("runcmd").is_some(),
            _ => !step.trace.calls().any(|call| triggers.contains(&call.site)),
        };
        let field = |name| note.data.get(name).map_or("", |value| value.str());
        if let Some(step) = later.iter().find(runs) {
            findings.add(
                step,
                Diagnostic::warning(
                    Code::named(field("code")).unwrap_or(Code::Internal),
                    step.site(),
                    field("message"),
                    field("help"),
                ),
            );
        }
    }
}
