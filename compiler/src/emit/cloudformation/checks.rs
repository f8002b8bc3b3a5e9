//! What is checked once every role is in the template.

use std::sync::LazyLock;

use ecow::EcoString;
use rustc_hash::{FxHashMap, FxHashSet};

use super::intrinsics::{is_constrained, number, of_data, reference};
use super::role::unsafe_paste;
use super::stack::{GROUP, Stack, type_of};
use super::{Contribution, INIT};
use crate::diagnostic::words::listed;
use crate::diagnostic::{Code, Diagnostic, Origin, Trace};
use crate::emit::Deployed;
use crate::formats::json;
use crate::plan::Note;
use crate::validate::shape::{Check, Shape};
use crate::validate::unresolved;
use crate::value::intrinsic::{Reference, each_reference, function};
use crate::value::{Kind, Source, Value};

static SHAPES: LazyLock<Shape> = LazyLock::new(|| Shape::parse(include_str!("resources.shape")));

const LIFECYCLE_HOOK: &str = "AWS::AutoScaling::LifecycleHook";
pub(super) const PSEUDO_PARAMETERS: &[&str] = &[
    "AWS::AccountId",
    "AWS::NotificationARNs",
    "AWS::NoValue",
    "AWS::Partition",
    "AWS::Region",
    "AWS::StackId",
    "AWS::StackName",
    "AWS::URLSuffix",
];

pub(super) fn is_list(parameter: &Value) -> bool {
    type_of(parameter).contains("List")
}

/// What is wrong with the properties of a resource, if its type is one that we write.
pub(super) fn property_faults(resource: &Value) -> Vec<Diagnostic> {
    let ty = type_of(resource);
    let Some(shape) = SHAPES.child(ty) else { return Vec::new() };
    let mut check = Check {
        code: Code::CloudFormation,
        reader: ty,
        is_opaque: |value| function(value).is_some(),
        found: Vec::new(),
    };
    let none = Kind::record([]).at(resource.origin);
    check.value(
        resource.get("Properties").filter(|properties| !properties.is_null()).unwrap_or(&none),
        shape,
        "Properties",
    );
    // The large types gain properties every year, so only a near miss is a mistake.
    check.found.retain(|error| {
        ty == LIFECYCLE_HOOK || !error.allowable || error.help.starts_with("did you mean")
    });
    let timeout = resource
        .find(&["Properties", "HeartbeatTimeout"])
        .filter(|timeout| number(timeout).is_some_and(|seconds| !(30..=7200).contains(&seconds)));
    let out_of_range = |timeout: &Value| {
        Diagnostic::error(
            Code::CloudFormation,
            timeout.origin,
            "`HeartbeatTimeout` is out of range",
            "write 30 to 7200 seconds",
        )
    };
    check.found.into_iter().chain(timeout.map(out_of_range)).collect()
}

impl Stack<'_> {
    pub(super) fn check(&mut self, roles: &[&Contribution], added: &FxHashMap<EcoString, &Note>) {
        let graph = self.dependencies();
        for (id, resource) in self.resources.clone() {
            let note = added.get(&id);
            let trace = note.map(|note| note.trace.clone()).unwrap_or_default();
            if note.is_some()
                || type_of(&resource) == LIFECYCLE_HOOK
                || roles.iter().any(|role| role.resource.str() == id)
            {
                self.diagnostics
                    .extend(property_faults(&resource).into_iter().map(|error| error.via(&trace)));
            }
            if let Some(note) = note {
                self.check_added(&id, &resource, note, &graph);
            }
        }
        for role in roles {
            role.deployed
                .iter()
                .for_each(|(used, in_metadata)| self.check_value(role, used, *in_metadata, &graph));
            for note in role.notes("cfn.update") {
                self.check_watch(note);
            }
            role.notes("cfn.init").for_each(|note| self.check_init(note));
            self.check_config_sets_run(role, roles);
            self.check_own_init(role);
        }
        if let Some(role) = roles.first().filter(|_| self.resources.len() > 500) {
            self.error(
                &role.trace,
                role.target,
                "the template has more than 500 resources",
                "move some to a nested stack",
            );
        }
    }

    fn dependencies(&self) -> FxHashMap<EcoString, Vec<EcoString>> {
        let of = |resource: &Value| {
            let waits = resource
                .get("DependsOn")
                .into_iter()
                .flat_map(|list| list.items().iter().chain([list]));
            let mut names: Vec<EcoString> = waits.filter_map(Value::string).cloned().collect();
            each_reference(resource, &mut |reference| names.push(reference.name));
            names
        };
        self.resources.iter().map(|(id, resource)| (id.clone(), of(resource))).collect()
    }

    fn check_reference(
        &mut self,
        from: &str,
        found: &Reference,
        place: Origin,
        trace: &Trace,
        graph: &FxHashMap<EcoString, Vec<EcoString>>,
    ) {
        let name = found.name.as_str();
        if !self.resources.contains_key(name) {
            let is_value = self.parameter(name).is_some() || PSEUDO_PARAMETERS.contains(&name);
            if !is_value || found.attribute.is_some() {
                self.unknown(name, place, trace, found.attribute.is_none());
            }
            return;
        }
        let (mut pending, mut seen) = (vec![name], FxHashSet::default());
        while let Some(next) = pending.pop() {
            if next == from {
                let message = format!(
                    "`{from}` cannot refer to `{name}`, which {}",
                    if name == from { "is itself" } else { "depends on it" }
                );
                let help = "find the name out on the node, as with `aws.tag(\"aws:autoscaling:groupName\")` or `aws.instance_id`";
                return self
                    .diagnostics
                    .push(Diagnostic::error(Code::Cycle, place, message, help).via(trace));
            }
            pending.extend(
                graph
                    .get(next)
                    .into_iter()
                    .flatten()
                    .map(EcoString::as_str)
                    .filter(|name| seen.insert(*name)),
            );
        }
    }

    fn check_added(
        &mut self,
        id: &str,
        resource: &Value,
        note: &Note,
        graph: &FxHashMap<EcoString, Vec<EcoString>>,
    ) {
        each_reference(resource, &mut |found| {
            self.check_reference(id, &found, found.origin, &note.trace, graph)
        });
        note.data.each_hole(&mut |hole, holder| {
            if matches!(hole.late.source, Source::Boot(_)) {
                self.diagnostics
                    .push(unresolved(self.db, &hole.late, holder, "a template").via(&note.trace));
            } else if !hole.encodings.is_empty() {
                self.check_paste(&Deployed {
                    late: hole.late.clone(),
                    holder,
                    trace: note.trace.clone(),
                    is_pasted: true,
                });
            }
        });
        let group = resource
            .find(&["Properties", "AutoScalingGroupName"])
            .and_then(Reference::of)
            .filter(|_| type_of(resource) == LIFECYCLE_HOOK);
        if let Some(group) = group.filter(|group| {
            self.resources.get(&group.name).is_some_and(|found| type_of(found) != GROUP)
        }) {
            let groups = self
                .resources
                .iter()
                .filter(|(_, resource)| type_of(resource) == GROUP)
                .map(|(name, _)| name);
            let help = format!("the template's groups are {}", listed(groups, "and"));
            self.error(
                &note.trace,
                group.origin,
                format!("`{}` is not an Auto Scaling group", group.name),
                help,
            );
        }
    }

    fn check_value(
        &mut self,
        role: &Contribution,
        used: &Deployed,
        in_metadata: bool,
        graph: &FxHashMap<EcoString, Vec<EcoString>>,
    ) {
        let Source::Deploy(intrinsic) = &used.late.source else { return };
        let place = if used.late.origin.is_std(self.db) { used.holder } else { used.late.origin };
        let reported = self.diagnostics.len();
        intrinsic.each_hole(&mut |hole, holder| {
            if matches!(hole.late.source, Source::Boot(_)) {
                self.diagnostics
                    .push(unresolved(self.db, &hole.late, holder, "a template").via(&used.trace));
            }
        });
        each_reference(&of_data(intrinsic), &mut |found| {
            self.check_reference(role.resource.str(), &found, place, &used.trace, graph)
        });
        let name = reference(&used.late).map(|found| found.name).unwrap_or_default();
        if self.parameter(&name).is_some_and(is_list) || name == "AWS::NotificationARNs" {
            let help = format!(
                "join it: `cfn.expression({{ \"Fn::Join\" = [\",\", {{ Ref = \"{name}\" }}] }})`"
            );
            self.error(&used.trace, place, format!("`{name}` is a list, and text is needed"), help);
        }
        if used.is_pasted && self.diagnostics.len() == reported {
            self.check_paste(used);
        }
        let is_hidden = |name: &&EcoString| {
            self.parameter(name).is_some_and(crate::formats::template::is_hidden)
        };
        if let Some(name) = used.late.references.iter().find(is_hidden) {
            let (holder, reader) = if in_metadata {
                ("metadata", "describe the stack")
            } else {
                ("user data", "describe the instance, or log in to it,")
            };
            let message = format!(
                "`{name}` is `NoEcho`, and whoever can {reader} can read it from the {holder}"
            );
            let error = Diagnostic::error(
                Code::ExposedSecret,
                place,
                message,
                "keep it in SSM or Secrets Manager, and read it with `aws.parameter` or `aws.secret`",
            );
            self.diagnostics
                .push(if in_metadata { error } else { error.into_warning() }.via(&used.trace));
        }
    }

    fn check_paste(&mut self, used: &Deployed) {
        let help = match reference(&used.late) {
            Some(found) if self.parameter(&found.name).is_none_or(is_constrained) => return,
            Some(_) => {
                "give the parameter `AllowedValues`, or an `AllowedPattern` without quotes, backslashes, `$` or newlines"
            }
            None => "pass it in as a parameter with an `AllowedPattern`",
        };
        self.diagnostics.push(unsafe_paste(self.db, used, help));
    }

    /// cfn-hup says nothing of a key that the metadata lacks.
    fn check_watch(&mut self, note: &Note) {
        let (Some(id), Some(watch)) = (note.data.get("resource"), note.data.get("watch")) else {
            return;
        };
        let Some(resource) = self.resource(id, &note.trace) else { return };
        let keys: Vec<&str> = watch.str().split('.').collect();
        if keys.len() > 1
            && !watch.str().contains('\\')
            && resource.get("Metadata").and_then(|metadata| metadata.find(&keys[1..])).is_none()
        {
            let message = format!(
                "`{}` has no `{}`, so this hook has nothing to watch",
                id.str(),
                watch.str()
            );
            let help = "add that to the template, or pass `watch = null` to fire on any update of the resource";
            self.diagnostics.push(
                Diagnostic::warning(Code::CloudFormation, id.origin, message, help)
                    .via(&note.trace),
            );
        }
    }

    fn check_init(&mut self, note: &Note) {
        let (Some(id), Some(wanted)) = (note.data.get("resource"), note.data.get("config_sets"))
        else {
            return;
        };
        let Some(resource) = self.resource(id, &note.trace) else { return };
        let sets = resource.find(&["Metadata", INIT, "configSets"]);
        let names = || sets.into_iter().flat_map(Value::entries).map(|(name, _)| name.as_str());
        let help =
            format!("it has {}; `hook NAME on cfn.config_set()` adds one", listed(names(), "and"));
        let has_default = if sets.is_some() {
            names().any(|name| name == "default")
        } else {
            resource.find(&["Metadata", INIT, "config"]).is_some()
        };
        if wanted.items().is_empty() && !has_default {
            self.error(
                &note.trace,
                id.origin,
                format!("`{}` has no default config set, so name one in `config_sets`", id.str()),
                &help,
            );
        }
        for name in wanted.items().iter().filter(|name| !names().any(|known| known == name.str())) {
            let error = Diagnostic::error(
                Code::CloudFormation,
                name.origin,
                format!("`{}` has no config set `{}`", id.str(), name.str()),
                &help,
            );
            self.diagnostics.push(error.hint(name.str(), names()).via(&note.trace));
        }
    }

    fn check_config_sets_run(&mut self, role: &Contribution, roles: &[&Contribution]) {
        let calls = || {
            roles
                .iter()
                .flat_map(|role| role.notes("cfn.init"))
                .filter_map(|note| note.data.get("config_sets"))
        };
        let is_named = |name: &str| {
            calls().any(|sets| {
                sets.items().iter().any(|set| set.str() == name)
                    || sets.items().is_empty() && name == "default"
            })
        };
        let runs_by_hand = calls().next().is_none() && role.text.contains("cfn-init");
        for set in role.config_sets.iter().filter(|set| !is_named(&set.name) && !runs_by_hand) {
            let help = format!(
                "add `cfn.init(\"{}\", [\"{}\"])`, to the role or to a hook",
                role.resource.str(),
                set.name
            );
            self.diagnostics.push(
                Diagnostic::warning(
                    Code::CloudFormation,
                    set.origin,
                    format!("nothing runs the config set `{}`", set.name),
                    help,
                )
                .via(&set.trace),
            );
        }
    }

    /// The Init metadata that the user wrote: CloudFormation checks none of it.
    fn check_own_init(&mut self, role: &Contribution) {
        let Some(init) = self.original.find(&["Resources", role.resource.str(), "Metadata", INIT])
        else {
            return;
        };
        let mut check = Check {
            code: Code::CloudFormation,
            reader: "cfn-init",
            is_opaque: |value| function(value).is_some(),
            found: Vec::new(),
        };
        let mut warn = |origin, message: String, help: &str| {
            check.found.push(Diagnostic::error(Code::CloudFormation, origin, message, help))
        };
        if !role.text.contains("cfn-init") {
            warn(
                init.origin,
                "nothing runs this Init metadata".into(),
                &format!("add `cfn.init(\"{}\")` to the role `{}`", role.resource.str(), role.role),
            );
        }
        let members = init
            .get("configSets")
            .into_iter()
            .flat_map(Value::entries)
            .flat_map(|(_, set)| set.items());
        for name in
            members.filter(|name| name.string().is_some_and(|name| init.get(name).is_none()))
        {
            warn(
                name.origin,
                format!("there is no config `{}`", name.str()),
                "add it beside `configSets`, or correct the name",
            );
        }
        for (_, file) in
            init.entries().filter_map(|(_, config)| config.get("files")).flat_map(Value::entries)
        {
            if let Some(mode) = file.get("mode").filter(|mode| mode.int().is_some()) {
                warn(
                    mode.origin,
                    "a mode without quotes is a number, which cfn-init misreads".into(),
                    "write it as in \"000644\"",
                );
            }
            let text = json::write(file).outline();
            let watched = text
                .split("path=Resources.")
                .skip(1)
                .filter_map(|rest| rest.split(|c: char| !c.is_ascii_alphanumeric()).next());
            for name in
                watched.filter(|name| !name.is_empty() && !self.resources.contains_key(*name))
            {
                warn(
                    file.origin,
                    format!("this hook watches `{name}`, which the template does not have"),
                    "correct the name, or write the hook with `cfn.update`",
                );
            }
        }
        for ((name, config), shape) in init
            .entries()
            .filter(|(name, _)| *name != "configSets")
            .zip(SHAPES.child("config").into_iter().cycle())
        {
            check.value(config, shape, name);
        }
        self.diagnostics.extend(check.found.into_iter().map(Diagnostic::into_warning));
    }
}
