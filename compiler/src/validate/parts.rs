//! MIME parts: their types, and the order in which cloud-init will run them.

use rustc_hash::FxHashMap;

use super::Findings;
use super::part_content::check_part;
use crate::diagnostic::words::excerpt;
use crate::diagnostic::{Code, Diagnostic};
use crate::plan::{Action, Content, Part, Plan, Step};
use crate::value::Value;

pub(crate) const SCRIPT: &str = "text/x-shellscript";
pub(crate) const CLOUD_CONFIG: &str = "text/cloud-config";

pub(super) const NODE_CONFIG: &str = "application/node.eks.aws";

/// The types that cloud-init or nodeadm reads, with the first line that implies each.
pub(super) const TYPES: &[(&str, &str)] = &[
    ("text/cloud-config-archive", "#cloud-config-archive"),
    ("text/cloud-config-jsonp", "#cloud-config-jsonp"),
    (CLOUD_CONFIG, "#cloud-config"),
    ("text/cloud-boothook", "#cloud-boothook"),
    ("text/x-include-once-url", "#include-once"),
    ("text/x-include-url", "#include"),
    ("text/part-handler", "#part-handler"),
    ("text/jinja2", "## template: jinja"),
    (SCRIPT, "#!"),
    ("text/x-shellscript-per-boot", ""),
    ("text/x-shellscript-per-instance", ""),
    ("text/x-shellscript-per-once", ""),
    ("application/x-gzip", ""),
    (NODE_CONFIG, ""),
];

/// A part of the user data, in its place.
pub(crate) enum Slot<'a> {
    Steps(&'a Step),
    CloudConfig(&'a Step, &'a Value),
    Written(&'a Step, &'a Part),
}

/// The steps are one part and the cloud-configs another, each where the first of them stands.
pub(crate) fn slots(plan: &Plan) -> Vec<Slot<'_>> {
    let (mut has_steps, mut config) = (false, plan.cloud_config.as_ref());
    let slots = plan.steps.iter().filter_map(|step| match &step.action {
        Action::Part(part) => Some(Slot::Written(step, part)),
        Action::CloudConfig(_) => Some(Slot::CloudConfig(step, config.take()?)),
        Action::Document(_) => None,
        _ => (!std::mem::replace(&mut has_steps, true)).then_some(Slot::Steps(step)),
    });
    slots.collect()
}

/// The type that cloud-init takes the part for.
pub(crate) fn effective_type(part: &Part) -> String {
    let written =
        part.content_type.str().split(';').next().unwrap_or("").trim().to_ascii_lowercase();
    let content = Content::of(&part.content);
    let start = content.bytes().trim_ascii_start();
    let is_marked = |marker: &str| {
        !marker.is_empty()
            && start
                .get(..marker.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(marker.as_bytes()))
    };
    let marked = TYPES
        .iter()
        .find(|(_, marker)| is_marked(marker))
        .filter(|_| written == "text/plain" || written == SCRIPT);
    marked.map_or(written, |(name, _)| (*name).to_owned())
}

/// The scripts of cloud-init's last stage in written order, each under the name that it sorts by.
fn script_names<'a>(slots: &[Slot<'a>]) -> Vec<(String, &'a Step, usize)> {
    let is_kept = |c: &char| c.is_ascii_alphanumeric() || "_-.()".contains(*c);
    let named = slots.iter().enumerate().filter_map(|(index, slot)| {
        let unnamed = || format!("part-{:03}", index + 1);
        match *slot {
            Slot::Steps(step) => Some((unnamed(), step, index)),
            Slot::CloudConfig(step, config) => {
                config.get("runcmd").map(|_| ("runcmd".to_owned(), step, index))
            }
            Slot::Written(step, part) => (effective_type(part) == SCRIPT).then(|| {
                (
                    part.filename.as_ref().map_or_else(unnamed, |name| {
                        name.str().replace('/', "_").chars().filter(is_kept).collect()
                    }),
                    step,
                    index,
                )
            }),
        }
    });
    named.collect()
}

/// A file name for the part that holds the steps, if without one it would run out of turn.
pub(crate) fn name_for_steps(slots: &[Slot]) -> Option<String> {
    let names = if slots.len() > 1 { script_names(slots) } else { Vec::new() };
    let ours = names.iter().position(|(.., index)| matches!(slots[*index], Slot::Steps(_)))?;
    let (before, after) =
        (ours.checked_sub(1).map(|at| &names[at].0), names.get(ours + 1).map(|next| &next.0));
    let fits = |name: &String| {
        before.is_none_or(|before| before < name) && after.is_none_or(|after| name < after)
    };
    let chosen = before.map_or("0-steps".to_owned(), |before| format!("{before}-steps"));
    (!fits(&names[ours].0) && fits(&chosen)).then_some(chosen)
}

pub(super) fn check(plan: &Plan, findings: &mut Findings) {
    if !plan.steps.iter().any(|step| matches!(step.action, Action::Part(_))) {
        return;
    }
    let slots = slots(plan);
    let mut keys = FxHashMap::default();
    for slot in &slots {
        let (step, config, merges) = match *slot {
            Slot::Written(step, part) => {
                (step, check_part(step, part, findings), part.merge_type.is_some())
            }
            Slot::CloudConfig(step, config) => (step, Some(config.clone()), false),
            Slot::Steps(_) => continue,
        };
        let merges = merges
            || config.as_ref().is_some_and(|config| {
                config.get("merge_how").or(config.get("merge_type")).is_some()
            });
        for (key, _) in config.iter().flat_map(Value::entries) {
            if let Some(first) = keys.insert(key.clone(), step).filter(|_| !merges) {
                let message = format!(
                    "this cloud-config's `{}` replaces that of an earlier part",
                    excerpt(key)
                );
                let warning = Diagnostic::warning(
                    Code::CloudConfig,
                    step.site(),
                    message,
                    "write both with `cloud_config`, which merges them",
                );
                findings
                    .add(step, warning.also_via(first.site(), &first.trace, "the earlier part"));
            }
        }
    }
    check_order(plan, &slots, findings);
}

/// The first script that cloud-init would run after the role's steps.
pub(super) fn script_after_steps(plan: &Plan) -> Option<&Step> {
    let slots = slots(plan);
    let mut after = script_names(&slots)
        .into_iter()
        .skip_while(|(.., index)| !matches!(slots[*index], Slot::Steps(_)));
    after.nth(1).map(|(_, step, _)| step)
}

fn check_order(plan: &Plan, slots: &[Slot], findings: &mut Findings) {
    let mut names = script_names(slots);
    if let Some(chosen) = name_for_steps(slots) {
        names
            .iter_mut()
            .filter(|(.., index)| matches!(slots[*index], Slot::Steps(_)))
            .for_each(|ours| ours.0 = chosen.clone());
    }
    let place = |step: &Step| {
        if let Action::Part(part) = &step.action
            && let Some(name) = &part.filename
        {
            name.origin
        } else {
            step.site()
        }
    };
    let mut seen = FxHashMap::default();
    for (at, (name, step, _)) in names.iter().enumerate() {
        if let Some(first) = seen.insert(name, step) {
            let message =
                format!("cloud-init saves two scripts as `{name}`, and runs only the last");
            let error = Diagnostic::error(
                Code::DuplicateName,
                place(step),
                message,
                "rename one, or leave the names out",
            );
            findings.add(step, error.also_via(place(first), &first.trace, "the first"));
        } else if let Some((earlier, first, _)) =
            names[..at].last().filter(|(earlier, ..)| earlier > name)
        {
            let message = format!(
                "cloud-init runs scripts in the order of their names, so `{name}` runs before `{earlier}`"
            );
            let warning = Diagnostic::warning(
                Code::PartOrder,
                place(step),
                message,
                "give the parts names that sort as written, such as \"01-a.sh\" and \"02-b.sh\"",
            );
            findings.add(step, warning.also_via(place(first), &first.trace, "written first"));
        }
    }
    let is_script =
        |step: &&Step| matches!(&step.action, Action::Part(part) if effective_type(part) == SCRIPT);
    let last = plan
        .steps
        .iter()
        .rposition(|step| step.is_scripted() && !matches!(step.action, Action::Hook(_)))
        .unwrap_or(0);
    for step in plan.steps[..last].iter().skip_while(|step| !step.is_scripted()).filter(is_script) {
        let message = "the role's steps are one script, so this part runs after all of them";
        findings.add(
            step,
            Diagnostic::warning(
                Code::PartOrder,
                step.site(),
                message,
                "move it above or below the steps, or make it a `shell` step",
            ),
        );
    }
}
