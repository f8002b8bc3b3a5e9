//! What differs between two builds.

mod git;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
pub use git::Revision;
use nodecfg_compiler::inspect::{StepView, resource_state};
use nodecfg_compiler::{Build, Database};
use serde::Serialize;
use similar::{Algorithm, DiffTag, TextDiff};

use crate::diagnostics::{CYAN, GREEN, RED, paint};
use crate::folder::Manifest;

const USER_DATA: [&str; 4] = ["user-data", "user-data.json", "startup.sh", "startup.ps1"];

type Outputs = BTreeMap<String, Vec<u8>>;

#[derive(Default)]
pub struct Side {
    pub roles: BTreeMap<String, Outputs>,
    templates: Outputs,
    /// Each step's name and detail, by role. A folder has none.
    steps: BTreeMap<String, Vec<(String, String)>>,
}

impl Side {
    fn add(&mut self, path: &str, bytes: Vec<u8>) {
        match path.split_once('/') {
            Some((role, name)) => {
                self.roles.entry(role.to_owned()).or_default().insert(name.to_owned(), bytes)
            }
            None => self.templates.insert(path.to_owned(), bytes),
        };
    }

    pub fn of_folder(folder: &Path) -> Result<Side> {
        let (mut side, files) = (Side::default(), Manifest::read(folder)?.files);
        ensure!(
            !files.is_empty(),
            "{} is not a folder that `nodecfg build` wrote",
            folder.display()
        );
        for name in files {
            // A staged object's name says what it holds.
            let read = if name.split('/').nth(1) == Some("stage") {
                Ok(Vec::new())
            } else {
                std::fs::read(folder.join(&name))
            };
            side.add(
                &name,
                read.with_context(|| format!("cannot read {}", folder.join(&name).display()))?,
            );
        }
        Ok(side)
    }

    pub fn of_build(db: &Database, build: &Build, with_steps: bool) -> Side {
        let mut side = Side::default();
        for (path, output) in build.outputs() {
            side.add(
                &path,
                if output.destinations.is_empty() {
                    output.bytes().into_owned()
                } else {
                    Vec::new()
                },
            );
        }
        for role in &build.roles {
            side.roles.entry(role.name.to_owned()).or_default();
            side.steps.extend(
                with_steps.then(|| (role.name.to_owned(), flattened(&role.view(db).steps, ""))),
            );
        }
        side
    }
}

fn flattened(steps: &[StepView], within: &str) -> Vec<(String, String)> {
    let of = |step: &StepView| {
        let name = format!("{within}{}", step.name);
        let inner = [
            flattened(&step.steps, &format!("{name} > ")),
            flattened(&step.otherwise, &format!("{name} > else > ")),
        ];
        [(name, step.detail.clone())].into_iter().chain(inner.into_iter().flatten())
    };
    steps.iter().flat_map(of).collect()
}

#[derive(Serialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Unchanged,
    Added,
    Removed,
    UpdatedInPlace,
    UserDataChanges,
    OtherOutputsChange,
}

impl Verdict {
    pub fn meaning(self) -> &'static str {
        match self {
            Verdict::Unchanged => "unchanged",
            Verdict::Added => "added",
            Verdict::Removed => "removed",
            Verdict::UpdatedInPlace => "updated in place",
            Verdict::UserDataChanges => "user data changes, which replaces nodes",
            Verdict::OtherOutputsChange => "only other outputs change",
        }
    }
}

#[derive(Serialize)]
pub struct RoleChange {
    pub name: String,
    pub verdict: Verdict,
    pub changes: Vec<Change>,
}

impl RoleChange {
    pub fn text(&self) -> String {
        let mut text = String::new();
        for (index, change) in self.changes.iter().enumerate() {
            // Several outputs carry the same script.
            let twin = self.changes[..index].iter().find(|earlier| {
                USER_DATA.contains(&earlier.name.as_str()) && earlier.edits().eq(change.edits())
            });
            text += &match twin {
                _ if matches!(self.verdict, Verdict::Added | Verdict::Removed) => {
                    change.title() + "\n"
                }
                Some(twin) => format!("{}, as {} is\n", change.title(), twin.name),
                None => change.text(),
            };
        }
        text
    }
}

/// Of a step or an output.
#[derive(Serialize)]
pub struct Change {
    /// `added`, `removed` or `changed`.
    pub change: &'static str,
    pub name: String,
    /// In the unified format.
    diff: String,
}

impl Change {
    fn new(name: &str, old: Option<&str>, new: Option<&str>) -> Change {
        let change = if old.is_none() {
            "added"
        } else if new.is_none() {
            "removed"
        } else {
            "changed"
        };
        // A missing last newline is worth a line only where it is the news.
        let ends_differ = old.zip(new).is_some_and(|(a, b)| a.ends_with('\n') != b.ends_with('\n'));
        let diff = TextDiff::configure()
            .timeout(std::time::Duration::from_secs(2))
            .diff_lines(old.unwrap_or(""), new.unwrap_or(""));
        Change {
            change,
            name: name.to_owned(),
            diff: diff
                .unified_diff()
                .context_radius(2)
                .missing_newline_hint(ends_differ)
                .to_string(),
        }
    }

    fn title(&self) -> String {
        format!("  {} {}", self.change, paint("1", &self.name))
    }

    fn edits(&self) -> impl Iterator<Item = &str> {
        self.diff.lines().filter(|line| line.starts_with(['+', '-']))
    }

    pub fn text(&self) -> String {
        let lines = self.diff.lines().skip(1).map(|line| match line.as_bytes().first() {
            Some(b'+') => format!("      {}\n", paint(GREEN, line)),
            Some(b'-') => format!("      {}\n", paint(RED, line)),
            Some(b'@') => format!("      {}\n", paint(CYAN, "…")),
            _ => format!("      {line}\n"),
        });
        format!("{}\n{}", self.title(), lines.collect::<String>())
    }
}

fn as_text(bytes: &[u8]) -> String {
    let unzipped = crate::import::unzip(bytes);
    String::from_utf8(unzipped.unwrap_or_else(|| bytes.to_vec())).unwrap_or_else(|_| {
        format!("{} bytes with the SHA-256 {}\n", bytes.len(), nodecfg_compiler::sha256(bytes))
    })
}

fn outputs(old: &Outputs, new: &Outputs) -> Vec<Change> {
    let names: BTreeSet<&String> =
        old.keys().chain(new.keys()).filter(|name| old.get(*name) != new.get(*name)).collect();
    let text = |side: &Outputs, name: &str| {
        let note = |bytes: &[u8]| if bytes.starts_with(&[0x1f, 0x8b]) { "(gzip)\n" } else { "" };
        side.get(name).map(|bytes| format!("{}{}", note(bytes), as_text(bytes)))
    };
    names
        .into_iter()
        .map(|name| Change::new(name, text(old, name).as_deref(), text(new, name).as_deref()))
        .collect()
}

pub fn templates(old: &Side, new: &Side, is_partial: bool) -> Vec<Change> {
    outputs(&old.templates, &new.templates)
        .into_iter()
        .filter(|change| !is_partial || change.change != "removed")
        .collect()
}

fn steps(old: &[(String, String)], new: &[(String, String)]) -> Vec<Change> {
    let names =
        |steps: &[(String, String)]| steps.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>();
    let mut changes = Vec::new();
    for (tag, before, after) in
        similar::capture_diff_slices(Algorithm::Myers, &names(old), &names(new))
            .iter()
            .map(similar::DiffOp::as_tag_tuple)
    {
        let (before, after) = (&old[before], &new[after]);
        // A script is named for its first command, so an edit there is still the same step.
        let is_script = |(name, _): &(String, String)| {
            name.rsplit(" > ").next().is_some_and(|own| own.starts_with("shell "))
        };
        if tag == DiffTag::Equal
            || before.len() == after.len() && before.iter().chain(after).all(is_script)
        {
            changes.extend(
                before
                    .iter()
                    .zip(after)
                    .filter(|(a, b)| a != b)
                    .map(|(a, b)| Change::new(&b.0, Some(&a.1), Some(&b.1))),
            );
        } else {
            changes
                .extend(before.iter().map(|(name, detail)| Change::new(name, Some(detail), None)));
            changes
                .extend(after.iter().map(|(name, detail)| Change::new(name, None, Some(detail))));
        }
    }
    changes
}

/// `resources` are the role's places in templates, by the template's name and the logical id.
pub fn role(
    db: &Database,
    name: &str,
    old: &Side,
    new: &Side,
    resources: Vec<(String, String)>,
) -> RoleChange {
    let none = Outputs::new();
    let mut changes =
        outputs(old.roles.get(name).unwrap_or(&none), new.roles.get(name).unwrap_or(&none));
    let state = |side: &Side, (file, id): &(String, String)| {
        resource_state(db, file, &as_text(side.templates.get(file)?), id)
    };
    let states: Vec<_> =
        resources.iter().map(|resource| (state(old, resource), state(new, resource))).collect();
    let replaces = |(old, new): &(Option<[String; 2]>, Option<[String; 2]>)| {
        old.as_ref().map(|state| &state[0]) != new.as_ref().map(|state| &state[0])
    };
    let verdict = if !new.roles.contains_key(name) {
        Verdict::Removed
    } else if !old.roles.contains_key(name)
        && (!old.steps.is_empty() || states.iter().all(|(old, _)| old.is_none()))
    {
        Verdict::Added
    } else if changes.iter().any(|change| USER_DATA.contains(&change.name.as_str()))
        || states.iter().any(replaces)
    {
        Verdict::UserDataChanges
    } else if states.iter().any(|(old, new)| old != new) {
        Verdict::UpdatedInPlace
    } else if changes.is_empty() {
        Verdict::Unchanged
    } else {
        Verdict::OtherOutputsChange
    };
    let of_steps = match (old.steps.get(name), new.steps.get(name)) {
        (None, None) => Vec::new(),
        (old, new) => steps(old.map_or(&[], Vec::as_slice), new.map_or(&[], Vec::as_slice)),
    };
    // The steps say better what has changed in the outputs that carry them.
    if !of_steps.is_empty() {
        changes.retain(|change| {
            !USER_DATA.contains(&change.name.as_str())
                && !change.name.starts_with("stage/")
                && !change.name.starts_with("hooks")
        });
    }
    RoleChange {
        name: name.to_owned(),
        verdict,
        changes: of_steps.into_iter().chain(changes).collect(),
    }
}
