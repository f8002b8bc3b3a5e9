//! The lens above each role, and the preview that it opens.

use nodecfg_compiler::parse::{items, parsed};
use nodecfg_compiler::{Code, Location, Report, SourceFile, thousands};
use nodecfg_grammar::ast::Expr;
use serde_json::{Value, json};

use crate::diagnostics::build_file;
use crate::document::Snapshot;
use crate::positions::range;

/// Of the roles that one loop declares.
const MAX_PER_LINE: usize = 4;

pub fn lenses(snapshot: &Snapshot, file: SourceFile) -> Value {
    let (db, build) = (&snapshot.db, build_file(snapshot, file));
    let groups = build.roles.chunk_by(|a, b| a.origin == b.origin);
    let lenses = groups
        .flat_map(|group| group.iter().take(MAX_PER_LINE).map(move |role| (role, group.len() > 1)))
        .map(|(role, is_one_of_many)| {
            let limited =
                role.outputs.iter().filter_map(|output| Some((output, output.limit?.max(1))));
            let size = match limited.max_by_key(|(output, limit)| output.size() * 1000 / limit) {
                Some((output, limit)) => {
                    let size = output.size();
                    format!(
                        "{}: {} of {} bytes ({}%)",
                        output.name,
                        thousands(size),
                        thousands(limit),
                        (size * 100).div_ceil(limit)
                    )
                }
                None => {
                    let is_excess = |report: &&Report| {
                        report.code == Code::TooLarge
                            && report.roles.iter().any(|name| *name == role.name)
                    };
                    build
                        .reports
                        .iter()
                        .find(is_excess)
                        .map_or("Preview".to_owned(), |report| report.message.replace('`', ""))
                }
            };
            let title = if is_one_of_many { format!("{}/{size}", role.name) } else { size };
            (Location::of(db, role.origin).span, role.name, title)
        });
    let mut lenses: Vec<_> = lenses.collect();
    // A role that does not parse keeps its lens, or the text would jump at each key stroke.
    for item in items(db, file).iter().filter(|item| !parsed(db, **item).errors.is_empty()) {
        let parsed = parsed(db, *item);
        for (_, expr) in parsed.tree.exprs() {
            if let Expr::Role { name, .. } = expr
                && let Expr::String(text) = &parsed.tree[*name]
                && lenses.iter().all(|(_, known, _)| known != text)
            {
                lenses.push((
                    parsed.span(*name).shifted(item.span(db).start),
                    text,
                    "Preview".to_owned(),
                ));
            }
        }
    }
    let lens = |(span, name, title)| {
        let command = json!({ "title": title, "command": "nodecfg.preview", "arguments": [snapshot.uri(file), name] });
        json!({ "range": range(db, file, span), "command": command })
    };
    lenses.into_iter().map(lens).collect()
}

pub fn preview(snapshot: &Snapshot, file: SourceFile, role: &str) -> Value {
    let request = nodecfg_compiler::Request {
        files: vec![file.path(&snapshot.db).to_owned()],
        roles: Some(vec![role.to_owned()]),
        needs_parameters: true,
    };
    let build = nodecfg_compiler::build(&snapshot.db, &request);
    let outputs = build
        .roles
        .iter()
        .flat_map(|role| role.outputs)
        .chain(&build.shared)
        .filter(|output| output.destinations.is_empty() || output.size() < 1 << 20);
    let outputs = outputs.map(|output| json!({ "name": *output.name, "text": output.as_text(), "size": output.size(), "limit": output.limit }));
    let errors =
        build.reports.iter().filter(|report| report.is_error()).map(|report| &report.message);
    // Settings hold the parameters of every file, so one that this file lacks is no mistake.
    let complaints = build.complaints.iter().filter(|_| build.roles.is_empty());
    json!({ "outputs": outputs.collect::<Value>(), "errors": errors.chain(complaints).collect::<Vec<_>>() })
}
