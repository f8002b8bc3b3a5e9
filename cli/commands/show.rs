use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use nodecfg_compiler::inspect::StepView;
use nodecfg_compiler::{Database, Location, Role, thousands};
use serde_json::{Value, json};

use crate::diagnostics::{CYAN, DIM, file_and_line, line_of, paint, shown_path};
use crate::inputs::{self, Parameters};

#[derive(clap::Args)]
#[command(after_help = "Example:
  nodecfg show main.nodecfg --role web")]
pub struct Show {
    /// The source file
    file: PathBuf,
    /// Show only this role
    #[arg(long, value_name = "NAME")]
    role: Option<String>,
    /// Print the tree as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    parameters: Parameters,
}

impl Show {
    pub fn run(self) -> Result<()> {
        let db = self.parameters.database();
        let build = inputs::build(&db, &[self.file], self.role.as_slice())?;
        let text = if self.json {
            let role = |role: &Role| {
                let outputs = role.outputs.iter().map(|output| json!({ "name": *output.name, "bytes": output.size(), "limit": output.limit }));
                json!({ "name": role.name, "steps": as_json(&db, &role.view(&*db).steps), "outputs": outputs.collect::<Value>() })
            };
            format!("{:#}\n", json!({ "roles": build.roles.iter().map(role).collect::<Value>() }))
        } else {
            build.roles.iter().map(|role| role_tree(&db, role)).collect::<Vec<_>>().join("\n")
        };
        Ok(anstream::stdout().write_all(text.as_bytes())?)
    }
}

fn as_json(db: &Database, steps: &[StepView]) -> Value {
    let place = |location: Location| json!({ "file": shown_path(location.file.path(db)), "line": line_of(db, location) });
    let step = |step: &StepView| {
        let calls: Value = step
            .calls
            .iter()
            .map(|(runner, site)| json!({ "runner": runner, "at": place(*site) }))
            .collect();
        let (steps, otherwise) = (as_json(db, &step.steps), as_json(db, &step.otherwise));
        json!({ "kind": step.kind, "name": step.name, "at": place(step.location), "calls": calls, "bytes": step.bytes, "steps": steps, "else": otherwise })
    };
    steps.iter().map(step).collect()
}

pub fn role_tree(db: &Database, role: &Role) -> String {
    let mut text = format!(
        "{} {}\n",
        paint("1", format!("role {}", role.name)),
        paint(DIM, file_and_line(db, Location::of(db, role.origin)))
    );
    text += &step_tree(db, &role.view(db).steps, 1);
    for output in role.outputs {
        let limit = output.limit.map_or(String::new(), |limit| format!(" of {}", thousands(limit)));
        text += &format!(
            "  {} {}: {}{limit} bytes\n",
            paint(DIM, "=>"),
            output.name,
            thousands(output.size())
        );
    }
    text
}

/// Steps that came from one call stand below it.
pub fn step_tree(db: &Database, steps: &[StepView], depth: usize) -> String {
    let line = |depth: usize, style: &str, name: &str, bytes: usize, location: Location| {
        let padding = 58usize.saturating_sub(2 * depth + name.chars().count());
        let details = format!("{:>7} B  {}", thousands(bytes), file_and_line(db, location));
        format!(
            "{}{}{} {}\n",
            "  ".repeat(depth),
            paint(style, name),
            " ".repeat(padding),
            paint(DIM, details)
        )
    };
    let (mut text, mut open): (String, &[(String, Location)]) = (String::new(), &[]);
    for (index, step) in steps.iter().enumerate() {
        let shared = open.iter().zip(&step.calls).take_while(|(a, b)| a == b).count();
        for (level, (runner, site)) in step.calls.iter().enumerate().skip(shared) {
            let members = steps[index..]
                .iter()
                .take_while(|other| other.calls.get(..=level) == step.calls.get(..=level));
            text += &line(
                depth + level,
                CYAN,
                &format!("{runner}()"),
                members.map(|member| member.bytes).sum(),
                *site,
            );
        }
        open = &step.calls;
        let depth = depth + open.len();
        text += &line(depth, "0", &step.name, step.bytes, step.location);
        text += &step_tree(db, &step.steps, depth + 1);
        if !step.otherwise.is_empty() {
            text += &format!(
                "{}else\n{}",
                "  ".repeat(depth),
                step_tree(db, &step.otherwise, depth + 1)
            );
        }
    }
    text
}
