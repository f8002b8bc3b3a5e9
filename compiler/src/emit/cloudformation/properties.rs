//! Checks the type and the properties of one resource, if it is of a type that we write.

use super::intrinsics::number;
use super::stack::{GROUP, INSTANCE, type_of};
use crate::diagnostic::{Code, Diagnostic};
use crate::validate::shape::{Check, Shape};
use crate::value::intrinsic::function;
use crate::value::{Kind, Value};

pub(super) static SHAPES: Shape = Shape::of(include_str!("resources.shape"));

pub(super) const LIFECYCLE_HOOK: &str = "AWS::AutoScaling::LifecycleHook";
const STACK: &str = "AWS::CloudFormation::Stack";
const TYPES: [&str; 6] = [
    LIFECYCLE_HOOK,
    STACK,
    GROUP,
    INSTANCE,
    "AWS::AutoScaling::LaunchConfiguration",
    "AWS::EC2::LaunchTemplate",
];

fn fault(value: &Value, message: impl Into<String>, help: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::CloudFormation, value.origin, message.into(), help.into())
}

pub(super) fn property_faults(resource: &Value) -> Vec<Diagnostic> {
    let ty = type_of(resource);
    let Some(shape) = SHAPES.child(ty) else {
        return misspelt_type(resource).into_iter().collect();
    };
    let mut check = Check {
        code: Code::CloudFormation,
        reader: ty,
        is_opaque: |value| function(value).is_some(),
        found: Vec::new(),
    };
    let none = Kind::record([]).at(resource.origin);
    let properties = resource.get("Properties").and_then(Value::present).unwrap_or(&none);
    check.value(properties, shape, "Properties");
    check.found.retain_mut(|error| {
        if !error.allowable || error.help.starts_with("did you mean") {
            return true;
        }
        error.help = "remove it".into();
        // The large types gain properties every year, so there only a near miss is a mistake.
        matches!(ty, LIFECYCLE_HOOK | STACK)
    });
    if ty == LIFECYCLE_HOOK && check.found.is_empty() {
        return hook_faults(properties);
    }
    check.found
}

/// No real type is within two slips of one of ours.
fn misspelt_type(resource: &Value) -> Option<Diagnostic> {
    let ty = resource.get("Type")?;
    let written = ty.str().to_lowercase();
    let meant = TYPES.iter().find(|it| strsim::osa_distance(&written, &it.to_lowercase()) <= 2)?;
    Some(fault(ty, format!("there is no type `{}`", ty.str()), format!("did you mean `{meant}`?")))
}

fn hook_faults(properties: &Value) -> Vec<Diagnostic> {
    let is_out_of_range = |it: &&Value| number(it).is_some_and(|it| !(30..=7200).contains(&it));
    let timeout = (properties.get("HeartbeatTimeout").filter(is_out_of_range))
        .map(|it| fault(it, "`HeartbeatTimeout` is out of range", "write 30 to 7200 seconds"));
    let is_name = |name: &str| {
        (1..=255).contains(&name.len())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_/".contains(&byte))
    };
    let name = (properties.get("LifecycleHookName"))
        .filter(|it| it.string().is_some_and(|name| !is_name(name)))
        .map(|it| {
            fault(
                it,
                "a lifecycle hook cannot have this name",
                "use letters, digits, `-`, `_` and `/`",
            )
        });
    let target = (properties.get("NotificationTargetARN"))
        .filter(|_| properties.get("RoleARN").is_none())
        .map(|it| fault(it, "Auto Scaling needs a role to notify this target", "add `RoleARN`"));
    [timeout, name, target].into_iter().flatten().collect()
}
