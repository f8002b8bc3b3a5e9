//! What each kind of target writes.

use std::rc::Rc;
use std::sync::Arc;

use ecow::EcoVec;

use super::bash::{self, Program};
use super::{Output, mime, size};
use crate::db::Db;
use crate::diagnostic::{Code, Diagnostic, Trace};
use crate::formats::yaml;
use crate::plan::{Content, Packing, Plan, Target, TargetKind};
use crate::validate::Findings;
use crate::validate::parts::{self, Slot};
use crate::value::{Hole, Kind, Text, Value};

pub(super) type Emitted<T> = Result<T, Vec<Diagnostic>>;

pub(super) struct Emitter<'a> {
    pub plan: &'a Plan,
    db: &'a dyn Db,
    /// The boot script, quiet and verbose: most roles carry it twice.
    scripts: [Option<Rc<(Program<'a>, Text)>>; 2],
}

fn whole_text(program: &Program) -> Text {
    let header = program.header(|late| Hole { late: late.clone(), encodings: EcoVec::new() });
    let mut text = Text::with_capacity(header.weight() + program.body.len());
    text.append(&header);
    text.push(&program.body);
    text
}

impl<'a> Emitter<'a> {
    pub fn new(plan: &'a Plan, db: &'a dyn Db) -> Emitter<'a> {
        Emitter { plan, db, scripts: [None, None] }
    }

    pub fn target(&mut self, target: &Target) -> Emitted<Vec<Output>> {
        match &target.kind {
            TargetKind::StartupScript(packing) => {
                let script = self.script(packing);
                let output = self.program("startup.sh", &script.0, script.1.clone())?;
                Ok(vec![self.within_limit(output, target, packing, false)?])
            }
            TargetKind::UserData(packing) => Ok(vec![self.user_data(target, packing)?]),
            TargetKind::Artifact { name, content } => {
                check_artifact_name(name).map_err(|error| vec![error.via(&target.trace)])?;
                self.refuse_late(content, &target.trace, "an artifact")?;
                Ok(vec![Output::of_content(name.str(), content)])
            }
            TargetKind::Exports(group) => self.exports(target, group),
        }
    }

    fn script(&mut self, packing: &Packing) -> Rc<(Program<'a>, Text)> {
        let script = self.scripts[usize::from(packing.verbose)].get_or_insert_with(|| {
            let program = bash::boot(self.plan, packing.verbose);
            let text = whole_text(&program);
            Rc::new((program, text))
        });
        script.clone()
    }

    fn findings(&self) -> Findings<'a> {
        Findings { db: self.db, diagnostics: Vec::new() }
    }

    fn refuse_late(&self, value: &Value, trace: &Trace, output: &str) -> Emitted<()> {
        let mut errors = Vec::new();
        value.each_hole(&mut |hole, holder| {
            errors.push(self.findings().unresolved(hole, holder, output).via(trace))
        });
        errors.truncate(1);
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    fn refuse_deployed(&self, program: &Program, output: &str) -> Emitted<()> {
        let Some(first) = program.deployed.first() else { return Ok(()) };
        let hole = Hole { late: first.late.clone(), encodings: EcoVec::new() };
        Err(vec![
            self.findings()
                .unresolved(&hole, first.holder, &format!("`{output}`"))
                .via(&first.step.trace),
        ])
    }

    fn program(&self, name: &str, program: &Program, text: Text) -> Emitted<Output> {
        self.refuse_deployed(program, name)?;
        let mut output = Output::text(name, text.into_known_part());
        output.is_executable = true;
        Ok(output)
    }

    fn within_limit(
        &self,
        mut output: Output,
        target: &Target,
        packing: &Packing,
        may_gzip: bool,
    ) -> Emitted<Output> {
        let bytes = output.bytes();
        if bytes.len() > packing.limit {
            return Err(vec![size::too_large(
                self.plan,
                target,
                &output.name,
                bytes.len(),
                packing.limit,
                may_gzip.then_some(bytes),
            )]);
        }
        output.limit = Some(packing.limit);
        Ok(output)
    }

    fn user_data(&mut self, target: &Target, packing: &Packing) -> Emitted<Output> {
        let slots = parts::slots(self.plan);
        let mut parts = Vec::with_capacity(slots.len());
        for slot in &slots {
            let ours = |content_type, filename, text| mime::Part {
                content_type,
                filename,
                merge_type: None,
                content: Content::Text(text),
            };
            parts.push(match *slot {
                Slot::Steps(_) => {
                    let script = self.script(packing);
                    self.refuse_deployed(&script.0, "user-data")?;
                    ours(parts::SCRIPT, parts::name_for_steps(&slots), script.1.clone())
                }
                Slot::CloudConfig(step, config) => {
                    self.refuse_late(config, &step.trace, "`user-data`")?;
                    let mut text = Text::from("#cloud-config\n");
                    text.append(&yaml::write(config));
                    ours(parts::CLOUD_CONFIG, None, text)
                }
                Slot::Written(step, part) => {
                    self.refuse_late(&part.content, &step.trace, "`user-data`")?;
                    let filename = part.filename.as_ref().map(|name| name.str().to_owned());
                    mime::Part {
                        content_type: part.content_type.str(),
                        filename,
                        merge_type: part.merge_type.as_deref(),
                        content: Content::of(&part.content),
                    }
                }
            });
        }
        let boundary = mime::boundary(&parts, packing.boundary.as_ref())
            .map_err(|error| vec![error.via(&target.trace)])?;
        let text = mime::frame(&parts, &boundary).into_known_part();
        let output = match packing.gzip && !text.is_empty() {
            true => Output::binary("user-data", Arc::new(size::gzip(text.as_bytes()))),
            false => Output::text("user-data", text),
        };
        self.within_limit(output, target, packing, !packing.gzip)
    }

    fn exports(&self, target: &Target, group: &str) -> Emitted<Vec<Output>> {
        let hooks = self.plan.hooks();
        let mut outputs = Vec::new();
        for export in self.plan.exports.iter().filter(|export| export.group == group) {
            if let Kind::Hook(id) = export.content.kind {
                for (_, hook) in hooks.iter().filter(|(_, hook)| hook.id == id) {
                    let program = bash::hook(self.plan, hook);
                    outputs.push(self.program(&export.name, &program, whole_text(&program))?);
                }
            } else {
                self.refuse_late(&export.content, &export.trace, &format!("`{}`", export.name))?;
                outputs.push(Output::of_content(&export.name, &export.content));
            }
        }
        if outputs.is_empty() {
            let help = "add a hook, as in `hook reload on cfn.update(\"Resource\") { … }`, or remove the target";
            return Err(vec![
                Diagnostic::error(
                    Code::NoHooks,
                    target.origin,
                    "this role has no hook for this target to write",
                    help,
                )
                .via(&target.trace),
            ]);
        }
        Ok(outputs)
    }
}

fn check_artifact_name(name: &Value) -> Result<(), Diagnostic> {
    let is_safe = |part: &str| {
        !matches!(part, "" | "." | "..")
            && part.len() <= 200
            && !part.contains(|c: char| c.is_control() || "\\:".contains(c))
    };
    let help =
        "write a relative path that stays inside the role's folder, such as \"conf/app.json\"";
    let error = || {
        Diagnostic::error(
            Code::InvalidValue,
            name.origin,
            format!("{} cannot be an output's name", name.describe()),
            help,
        )
    };
    name.str().split('/').all(is_safe).then_some(()).ok_or_else(error)
}
