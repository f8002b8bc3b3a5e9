//! A role's plan for people and tools to read: `show`, `diff`, `try` and the REPL.

use std::fmt::Write;

use crate::db::Db;
use crate::diagnostic::{Code, Diagnostic, Origin, Trace};
use crate::driver::{Role, built_role, validated_plan};
use crate::formats::{Format, Input, json, yaml};
use crate::plan::{
    Access, Action, Carrier, Content, Packing, Plan, Step, TargetKind, UserDataFormat,
};
use crate::report::{Location, Report, Reports};
use crate::validate::parts::{self, Slot};
use crate::value::{Source, Text, Value};

const LATE: &str = "<late>";

pub struct RoleView {
    pub steps: Vec<StepView>,
    /// The role has user data or a startup script that bash runs.
    pub has_script: bool,
}

pub struct StepView {
    /// As in the node's log.
    pub name: String,
    pub kind: &'static str,
    pub location: Location,
    /// The runners that it came from, outermost first, each with its call.
    pub calls: Vec<(String, Location)>,
    /// About how many it adds to an output.
    pub bytes: usize,
    /// All that it does, as text to compare.
    pub detail: String,
    pub steps: Vec<StepView>,
    pub otherwise: Vec<StepView>,
}

/// A MIME part, before it is framed.
pub struct PartView {
    pub content: String,
    pub content_type: String,
    pub filename: Option<String>,
    pub merge_type: Option<String>,
}

impl Role<'_> {
    fn plan(&self, db: &dyn Db) -> Plan {
        validated_plan(db, self.id).map_or_else(|| Plan::empty(self.origin), |(plan, _)| plan)
    }

    pub fn view(&self, db: &dyn Db) -> RoleView {
        let plan = self.plan(db);
        let has_script = plan.platform.format == UserDataFormat::Mime
            && plan.steps.iter().any(Step::is_scripted);
        RoleView { steps: views(db, &plan.steps), has_script }
    }

    /// The name of each template that the role is for, and the logical id that it fills there.
    pub fn template_resources(&self, db: &dyn Db) -> Vec<(String, String)> {
        built_role(db, self.id)
            .contributions
            .iter()
            .map(|contribution| contribution.place(db))
            .collect()
    }

    /// The parts of the role's `user-data`, if that is MIME.
    pub fn parts(&self, db: &dyn Db) -> Option<Vec<PartView>> {
        let plan = self.plan(db);
        let has_user_data = self.outputs.iter().any(|output| output.name == "user-data")
            && plan.platform.format == UserDataFormat::Mime;
        let written = plan.targets.iter().find_map(|target| {
            if let TargetKind::UserData(packing) = &target.kind {
                Some(packing.clone())
            } else {
                None
            }
        });
        let packing = written
            .or_else(|| plan.targets.is_empty().then(Packing::default))
            .filter(|_| has_user_data)?;
        let slots = parts::slots(&plan);
        let ours = |content: String, content_type: &str, filename| PartView {
            content,
            content_type: content_type.into(),
            filename,
            merge_type: None,
        };
        let views = slots.iter().map(|slot| match slot {
            Slot::Steps(_) => ours(
                crate::emit::plain_script(&plan, &packing).outline(),
                parts::SCRIPT,
                parts::name_for_steps(&slots),
            ),
            Slot::CloudConfig(_, config) => ours(
                format!(
                    "#cloud-config\n{}",
                    yaml::escaped_to_ascii(&yaml::write(config)).outline()
                ),
                parts::CLOUD_CONFIG,
                None,
            ),
            Slot::Written(_, part) => PartView {
                content: String::from_utf8_lossy(Content::of(&part.content).bytes()).into_owned(),
                content_type: part.content_type.str().into(),
                filename: part.filename.as_ref().map(|name| name.str().into()),
                merge_type: part.merge_type.as_ref().map(|text| text.to_string()),
            },
        });
        Some(views.collect())
    }

    /// The role's steps as one script that is not staged, and the programs of its config sets.
    /// `reference` gives deploy-time values by `Id` or `Id.Attribute`; the error lists what it lacks.
    pub fn trial_script(
        &self,
        db: &dyn Db,
        reference: impl Fn(&str) -> Option<String>,
    ) -> Result<Trial, Vec<String>> {
        let plan = self.plan(db);
        let mut missing = indexmap::IndexSet::new();
        let mut fill = |text: Text| {
            let pieces = text.pieces().map(|piece| match piece {
                crate::value::Piece::Known(known) => known.to_owned(),
                crate::value::Piece::Late(hole) => {
                    let key = if let Source::Deploy(intrinsic) = &hole.late.source {
                        key_of(intrinsic)
                    } else {
                        String::new()
                    };
                    let value = reference(&key).or_else(|| missing.insert(key).then(String::new));
                    base64::Engine::encode(
                        &base64::prelude::BASE64_STANDARD,
                        value.unwrap_or_default(),
                    )
                }
            });
            pieces.collect::<String>()
        };
        let script = fill(crate::emit::plain_script(&plan, &Packing::default()));
        let hooks = plan
            .hooks()
            .into_iter()
            .filter(|(_, hook)| hook.is_installed || hook.carrier == Carrier::ConfigSet);
        let hooks = hooks.map(|(_, hook)| {
            let program = (!hook.is_installed).then(|| fill(crate::emit::hook_script(&plan, hook)));
            (hook.name.to_string(), Plan::hook_command(&plan.name, &hook.name), program)
        });
        let hooks = hooks.collect();
        if missing.is_empty() {
            Ok(Trial { script, hooks })
        } else {
            Err(missing.into_iter().collect())
        }
    }
}

pub struct Trial {
    pub script: String,
    /// Each hook's name and path on the node, and its program if the script does not put it there.
    pub hooks: Vec<(String, String, Option<String>)>,
}

/// A resource's user data and its metadata, as text to compare, from a template that was built.
pub fn resource_state(db: &dyn Db, name: &str, template: &str, id: &str) -> Option<[String; 2]> {
    let origin = Origin::File(db.builtins(), 0);
    let template = match Format::of_path(name) == Some(Format::Json) {
        true => Format::Json.read(template, origin),
        false => yaml::read(
            Input { text: template, origin, format: Format::Yaml },
            yaml::Reading::Template,
        ),
    };
    let resource = template.ok()?.find(&["Resources", id])?.clone();
    let properties = resource.get("Properties")?;
    let user_data = properties.get("LaunchTemplateData").unwrap_or(properties).get("UserData");
    Some(
        [user_data, resource.get("Metadata")]
            .map(|value| value.map_or(String::new(), |value| json::write(value).outline())),
    )
}

/// The map, the key and the text of each entry in a file of late values.
pub fn late_values(
    db: &dyn Db,
    path: &std::path::Path,
) -> Result<Vec<(String, String, String)>, Vec<Report>> {
    const MAPS: [&str; 3] = ["metadata", "secrets", "refs"];
    let read = || {
        let mut values = Vec::new();
        for (name, map) in crate::eval::read_map(db, path)?.entries() {
            if !MAPS.contains(&name.as_str()) || map.map().is_none() {
                let help = "late values stand in maps named `metadata`, `secrets` and `refs`";
                return Err(Diagnostic::error(
                    Code::UnknownField,
                    map.origin,
                    format!("`{name}` is not one of the maps of late values"),
                    help,
                ));
            }
            let text = |value: &Value| match (&value.kind, value.string()) {
                (crate::value::Kind::Spelled(spelled), _) => spelled.1.to_string(),
                (_, text) => {
                    text.map_or_else(|| json::write(value).outline(), |text| text.to_string())
                }
            };
            values.extend(
                map.entries().map(|(key, value)| (name.to_string(), key.to_string(), text(value))),
            );
        }
        Ok(values)
    };
    read().map_err(|error| {
        let mut reports = Reports::new(db);
        reports.add(&error, None);
        reports.finish()
    })
}

fn key_of(intrinsic: &Value) -> String {
    match crate::value::intrinsic::Reference::of(intrinsic) {
        Some(found) => found
            .attribute
            .map_or(found.name.to_string(), |attribute| format!("{}.{attribute}", found.name)),
        None => json::write(intrinsic).filled(LATE),
    }
}

fn views(db: &dyn Db, steps: &[Step]) -> Vec<StepView> {
    steps.iter().map(|step| view(db, step)).collect()
}

/// The calls that the user wrote, outermost first.
fn users_calls(db: &dyn Db, trace: &Trace) -> Vec<(String, Location)> {
    let calls = trace.calls().filter(|call| !call.site.is_std(db)).map(|call| {
        let (name, file) = (call.callee.name(db), call.callee.file(db));
        let is_qualified = file != db.builtins() && file != call.site.file(db);
        let name = if is_qualified {
            format!("{}.{name}", file.name(db).trim_end_matches(".nodecfg"))
        } else {
            name.to_string()
        };
        (name, Location::of(db, call.site))
    });
    calls.collect::<Vec<_>>().into_iter().rev().collect()
}

fn view(db: &dyn Db, step: &Step) -> StepView {
    let mut calls = users_calls(db, &step.trace);
    let location =
        calls.last().map_or_else(|| Location::of(db, step.site()), |(_, location)| *location);
    if !step.site().is_std(db) {
        calls.pop();
    }
    let (steps, otherwise) = match &step.action {
        Action::Branch { then, otherwise, .. } => (views(db, then), views(db, otherwise)),
        Action::Hook(hook) => (views(db, &hook.steps), Vec::new()),
        _ => Default::default(),
    };
    let (kind, detail) = detail(&step.action);
    StepView {
        name: step.name(),
        kind,
        location,
        calls,
        bytes: step.weight(),
        detail,
        steps,
        otherwise,
    }
}

/// Late values are told apart by what they are made from.
fn shown(text: &Text) -> String {
    let pieces = text.pieces().map(|piece| match piece {
        crate::value::Piece::Known(known) => known.to_owned(),
        crate::value::Piece::Late(hole) => match &hole.late.source {
            Source::Deploy(intrinsic) => format!("<{}>", key_of(intrinsic)),
            Source::Boot(_) => format!("<at boot {}>", crate::hex(&hole.late.digest[..3])),
        },
    });
    pieces.collect()
}

fn content(value: &Value) -> String {
    match (value.script(), Content::of(value)) {
        (Some(script), _) => shown(&script.source()),
        (_, Content::Text(text)) => shown(&text),
        (_, Content::Binary(bytes)) => match std::str::from_utf8(bytes) {
            Ok(text) if text.len() < 1 << 20 => text.to_owned(),
            _ => format!("{} bytes with the SHA-256 {}\n", bytes.len(), crate::sha256(bytes)),
        },
    }
}

fn access(access: &Access) -> String {
    format!(
        "mode {}, owner {}{}",
        access.mode,
        access.owner,
        access.group.as_ref().map_or(String::new(), |group| format!(", group {group}"))
    )
}

fn detail(action: &Action) -> (&'static str, String) {
    match action {
        Action::File(file) => (
            "file",
            format!(
                "({}{})\n{}",
                access(&file.access),
                if file.keeps_existing { ", kept if it exists" } else { "" },
                content(&file.content)
            ),
        ),
        Action::Block(block) => {
            ("block", format!("{}\n{}", block.markers()[0], content(&block.content)))
        }
        Action::Directory(directory) => ("directory", format!("({})", access(&directory.access))),
        Action::Link { to, .. } => ("link", format!("(to {})", content(to))),
        Action::Shell(shell) => {
            let list =
                |value: &Value| Some(shown(&json::write(value))).filter(|text| text.len() > 2);
            let options = [
                ("args", list(&shell.args)),
                ("env", list(&shell.env)),
                ("cwd", shell.cwd.as_ref().map(content)),
                ("user", shell.user.as_ref().map(|user| user.to_string())),
                ("strict", (!shell.is_strict).then(|| "false".into())),
                (
                    "retries",
                    (shell.retries > 0)
                        .then(|| format!("{}, {}s apart", shell.retries, shell.retry_delay)),
                ),
                ("timeout", shell.timeout.map(|seconds| format!("{seconds}s"))),
                ("once", shell.once.then(|| "true".into())),
                ("if_changed", list(&shell.if_changed)),
                ("ignore_failure", shell.ignores_failure.then(|| "true".into())),
            ];
            let mut text = String::new();
            options
                .iter()
                .filter_map(|(name, value)| Some((name, value.as_ref()?)))
                .for_each(|(name, value)| _ = writeln!(text, "({name} = {value})"));
            ("shell", text + &shown(&shell.script.source()))
        }
        Action::Environment(variables) => ("environment", shown(&yaml::write(variables))),
        Action::Branch { condition, .. } => ("if", content(condition)),
        Action::Hook(hook) => ("hook", if hook.runs_on_exit { "(on exit)" } else { "" }.to_owned()),
        Action::Reboot => ("reboot", String::new()),
        Action::PowerShell { script, .. } => ("powershell", content(script)),
        Action::Document(document) => ("settings", content(document)),
        Action::CloudConfig(config) => ("cloud_config", shown(&yaml::write(config))),
        Action::Part(part) => (
            "part",
            format!(
                "({} {})\n{}",
                part.content_type.str(),
                part.merge_type.as_deref().unwrap_or(""),
                content(&part.content)
            ),
        ),
    }
}
