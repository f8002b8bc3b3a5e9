//! Signals, and the policies that wait for them.

use super::Contribution;
use super::intrinsics::number;
use super::stack::{GROUP, INSTANCE, Stack, type_of};
use crate::diagnostic::words::listed;
use crate::diagnostic::{Code, Diagnostic};
use crate::plan::Note;
use crate::value::intrinsic::each_reference;
use crate::value::{Kind, Value};

impl Stack<'_> {
    /// The resources that stand for the nodes which get this role's user data.
    pub(super) fn launchers(&self, role: &Contribution) -> Vec<String> {
        let id = role.resource.str();
        let written_name =
            self.resources.get(id).and_then(|it| it.find(&["Properties", "LaunchTemplateName"]));
        let launches = |(name, resource): &(&ecow::EcoString, &Value)| {
            let by_name = resource.find(&["Properties", "LaunchTemplate", "LaunchTemplateName"]);
            let mut refers = *name == id || by_name.is_some() && by_name == written_name;
            let sources = ["LaunchTemplate", "LaunchConfigurationName", "MixedInstancesPolicy"]
                .iter()
                .filter_map(|key| resource.find(&["Properties", key]));
            sources.for_each(|source| {
                each_reference(source, &mut |reference| refers |= reference.name == id)
            });
            refers
        };
        let candidates = self
            .resources
            .iter()
            .filter(|(_, resource)| matches!(type_of(resource), INSTANCE | GROUP));
        candidates.filter(launches).map(|(name, _)| name.to_string()).collect()
    }

    pub(super) fn add_signals(&mut self, contributions: &[&Contribution]) {
        for role in contributions {
            let launchers = self.launchers(role);
            let reported = self.diagnostics.len();
            role.notes("cfn.signal").for_each(|note| self.add_signal(role, note, &launchers));
            let is_signalled = |id: &str| {
                role.notes("cfn.signal").any(|note| {
                    note.data.get("resource").is_some_and(|resource| resource.str() == id)
                })
            };
            let signals_by_hand =
                role.notes("cfn.signal").next().is_none() && role.text.contains("cfn-signal");
            for id in launchers.iter().filter(|id| !is_signalled(id) && !signals_by_hand) {
                let policy =
                    self.resources[id.as_str()].find(&["CreationPolicy", "ResourceSignal"]);
                if let Some(policy) = policy.filter(|policy| {
                    policy.get("Count").and_then(number) != Some(0)
                        && self.diagnostics.len() == reported
                }) {
                    let message = format!(
                        "`{id}` waits for a signal that the role `{}` never sends",
                        role.role
                    );
                    let mut error = Diagnostic::error(
                        Code::CloudFormation,
                        role.target,
                        message,
                        format!("add `cfn.signal(\"{id}\")`, or remove the `CreationPolicy`"),
                    );
                    error.allowable = true;
                    self.diagnostics.push(error.via(&role.trace).also(policy.origin, "the policy"));
                }
            }
        }
    }

    fn add_signal(&mut self, role: &Contribution, note: &Note, launchers: &[String]) {
        let (Some(id), Some(seconds)) =
            (note.data.get("resource"), note.data.get("seconds").and_then(Value::int))
        else {
            return;
        };
        let Some(resource) = self.resource(id, &note.trace) else { return };
        let (name, ty) = (id.str(), type_of(&resource));
        if ty != "AWS::CloudFormation::WaitCondition"
            && !launchers.iter().any(|launcher| launcher == name)
        {
            let message = match ty {
                INSTANCE | GROUP => format!(
                    "`{name}` does not launch this role's nodes, which come from `{}`",
                    role.resource.str()
                ),
                _ => format!("`{name}` is an {ty}, which cannot wait for a signal"),
            };
            let help = if launchers.is_empty() {
                "signal an instance, an Auto Scaling group or a wait condition".to_owned()
            } else {
                format!("signal {}", listed(launchers, "or"))
            };
            return self.error(&note.trace, id.origin, message, help);
        }
        if resource.find(&["CreationPolicy", "ResourceSignal"]).is_none() {
            let size = ["DesiredCapacity", "MinSize"]
                .iter()
                .find_map(|key| resource.find(&["Properties", key]))
                .filter(|_| ty == GROUP);
            let count =
                size.map_or(Kind::Int(1), |size| number(size).map_or(size.kind.clone(), Kind::Int));
            let timeout = if seconds % 60 == 0 {
                format!("PT{}M", seconds / 60)
            } else {
                format!("PT{seconds}S")
            };
            let policy = Kind::record([
                ("Count", count.at(id.origin)),
                ("Timeout", Kind::string(timeout).at(id.origin)),
            ]);
            self.set(name, &["CreationPolicy", "ResourceSignal"], policy.at(id.origin));
        }
        let is_off = |flag: Option<&Value>| {
            flag.is_none_or(|flag| flag.text().known_part().eq_ignore_ascii_case("false"))
        };
        let rolling = resource
            .find(&["UpdatePolicy", "AutoScalingRollingUpdate"])
            .filter(|rolling| is_off(rolling.get("WaitOnResourceSignals")));
        if let Some(rolling) = rolling.filter(|_| {
            is_off(resource.find(&["UpdatePolicy", "AutoScalingReplacingUpdate", "WillReplace"]))
        }) {
            let message = format!(
                "a rolling update of `{name}` does not wait for this signal, so it would replace good nodes with failed ones"
            );
            let warning = Diagnostic::warning(
                Code::CloudFormation,
                id.origin,
                message,
                "set `WaitOnResourceSignals: true` and a `PauseTime`",
            );
            self.diagnostics.push(warning.via(&note.trace).also(rolling.origin, "the policy"));
        }
    }
}
