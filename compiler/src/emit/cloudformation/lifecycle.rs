//! Lifecycle hooks, and the groups that they are for.

use super::Contribution;
use super::properties::LIFECYCLE_HOOK;
use super::stack::{GROUP, Stack, type_of};
use crate::diagnostic::Trace;
use crate::diagnostic::words::listed;
use crate::plan::Note;
use crate::value::Value;
use crate::value::intrinsic::Reference;

const NAME: [&str; 2] = ["Properties", "AutoScalingGroupName"];

fn group_of(resource: &Value) -> Option<Reference> {
    let name = resource.find(&NAME);
    name.filter(|_| type_of(resource) == LIFECYCLE_HOOK).and_then(Reference::of)
}

impl Stack<'_> {
    /// A hook can exist only when its group does.
    pub(super) fn with_condition_of_group(&self, resource: Value) -> Value {
        let group = group_of(&resource).and_then(|group| self.resources.get(&group.name));
        match group.and_then(|group| group.get("Condition")) {
            Some(condition) => resource.with(&["Condition"], condition.clone()),
            None => resource,
        }
    }

    pub(super) fn check_hook_group(&mut self, resource: &Value, trace: &Trace) {
        let is_logical_id = |name: &&Value| {
            type_of(resource) == LIFECYCLE_HOOK
                && self
                    .resources
                    .get(name.str())
                    .is_some_and(|group| type_of(group) == GROUP && group.find(&NAME).is_none())
        };
        if let Some(name) = resource.find(&NAME).filter(is_logical_id) {
            let message = format!("`{}` is the group's logical id, not its name", name.str());
            let help =
                format!("refer to it: `cfn.ref(\"{0}\")`, or `!Ref {0}` in a template", name.str());
            return self.error(trace, name.origin, message, help);
        }
        let Some(group) = group_of(resource).filter(|group| group.attribute.is_none()) else {
            return;
        };
        if self.resources.get(&group.name).is_some_and(|found| type_of(found) != GROUP) {
            let groups = self.resources.iter().filter(|(_, resource)| type_of(resource) == GROUP);
            let help = format!("the template has {}", listed(groups.map(|(id, _)| id), "and"));
            let message = format!("`{}` is not an Auto Scaling group", group.name);
            self.error(trace, group.origin, message, help);
        }
    }

    /// On another group, the hook would hold up nodes that never complete it.
    pub(super) fn check_own_group(&mut self, role: &Contribution, note: &Note) {
        let (name, launchers) = (note.data.str(), self.launchers(role));
        if self.resources.get(name).is_some_and(|found| type_of(found) == GROUP)
            && !launchers.iter().any(|launcher| launcher == name)
        {
            let message = format!(
                "`{name}` does not launch this role's nodes, which come from `{}`",
                role.resource.str()
            );
            self.error(&note.trace, note.data.origin, message, "name the group that does");
        }
    }
}
