//! Evaluates an expression that is in no file, as `eval` and the REPL do.

use std::path::Path;

use crate::check::signature;
use crate::db::{Database, Db};
use crate::diagnostic::{Code, Severity};
use crate::driver::{Request, build, missing_parameter};
use crate::eval::constant;
use crate::parse::source_text;
use crate::report::{Report, Reports};
use crate::resolve::{Namespace, scope};
use crate::value::{Kind, Text, Value};

const NAME: &str = "_expression";

pub struct Evaluation {
    pub reports: Vec<Report>,
    pub complaints: Vec<String>,
    /// The value as JSON, unless there are errors.
    pub json: Option<String>,
    pub ty: String,
}

/// Evaluates `expression` as if it stood at the end of the file at `path`, which need not exist.
/// The database keeps the longer text, so that reports can be shown.
pub fn evaluate(db: &mut Database, path: &Path, expression: &str) -> Evaluation {
    let text = format!("{}\nlet {NAME} = (\n{expression}\n)\n", source_text(db, db.file(path)));
    let file = db.set_text(path, &text);
    let built = build(
        db,
        &Request { files: vec![path.to_owned()], roles: Some(Vec::new()), needs_parameters: false },
    );
    let mut evaluation = Evaluation {
        reports: built.reports,
        complaints: built.complaints,
        json: None,
        ty: String::new(),
    };
    evaluation
        .reports
        .retain(|report| report.severity == Severity::Error || report.code == Code::Warned);
    let Some(item) = scope(db, file).get(Namespace::Value, NAME) else { return evaluation };
    let (value, faults) = constant(db, item);
    let mut missing = Reports::new(db);
    faults
        .missing
        .iter()
        .for_each(|parameter| missing.add(&missing_parameter(db, *parameter), None));
    evaluation.reports.extend(missing.finish());
    let is_clean = evaluation.complaints.is_empty()
        && evaluation.reports.iter().all(|report| report.severity != Severity::Error);
    evaluation.json = value.as_ref().filter(|_| is_clean).map(|value| as_json(db, value));
    evaluation.ty = signature(db, item).ty().widened().to_string();
    evaluation
}

pub(crate) fn as_json(db: &dyn Db, value: &Value) -> String {
    crate::formats::json::write_indented(&as_data(db, value)).outline()
}

/// What JSON cannot hold is shown as a string.
fn as_data(db: &dyn Db, value: &Value) -> Value {
    let shown = |text: &Text| Kind::string(text.filled("<late>"));
    let kind = match &value.kind {
        Kind::Text(text) => shown(text),
        Kind::Script(script) => shown(&script.source()),
        Kind::Bytes(bytes) => Kind::string(format!("<{} bytes>", bytes.len())),
        Kind::Path(file) => Kind::string(&*file.path(db).to_string_lossy()),
        Kind::Target(_) => Kind::string("<target>"),
        Kind::List(list) => Kind::list(list.items.iter().map(|item| as_data(db, item)).collect()),
        Kind::Map(map) => Kind::map(
            map.items.iter().map(|(key, item)| (key.clone(), as_data(db, item))).collect(),
        ),
        other => other.clone(),
    };
    kind.at(value.origin)
}
