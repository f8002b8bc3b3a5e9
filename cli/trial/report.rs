//! A trial's events, as what each step did.

use nodecfg_compiler::Database;
use nodecfg_compiler::inspect::StepView;
use serde::Serialize;

use super::Event;
use super::changes::Change;
use crate::diagnostics::{DIM, GREEN, RED, YELLOW, file_and_line, paint};

const SHOWN_LINES: usize = 40;
/// What the runtime logs between steps, other than a step's name.
const NOTES: [&str; 3] = ["FAILED: ", "nothing to do", "going on after the reboot"];

#[derive(Serialize)]
pub struct Report {
    pub ok: bool,
    runs: Vec<Run>,
    /// Steps that only cloud-init or Windows could run.
    not_run: Vec<String>,
    files: Vec<Change>,
    /// The late values that the failing step lacked, as `map: key`.
    #[serde(skip)]
    pub missing: Vec<(String, String)>,
}

#[derive(Serialize)]
struct Run {
    /// `boot N`, `hook NAME` or `then`.
    name: String,
    /// Null if it was killed.
    status: Option<i32>,
    steps: Vec<Step>,
    /// What was printed, if the run failed outside any step.
    #[serde(skip_serializing_if = "String::is_empty")]
    output: String,
}

#[derive(Serialize)]
struct Step {
    name: String,
    /// `ok`, `skipped`, `ignored` or `failed`.
    result: &'static str,
    /// As `file:line`.
    at: Option<String>,
    calls: Vec<String>,
    output: String,
    #[serde(skip)]
    missing: Vec<(String, String)>,
}

fn flattened(steps: &[StepView]) -> Vec<&StepView> {
    steps
        .iter()
        .flat_map(|step| {
            [step].into_iter().chain(flattened(&step.steps)).chain(flattened(&step.otherwise))
        })
        .collect()
}

fn runs_of(events: Vec<Event>) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    let new_step = |name: String| Step {
        name,
        result: "failed",
        at: None,
        calls: Vec::new(),
        output: String::new(),
        missing: Vec::new(),
    };
    let mut is_open = false;
    for event in events {
        if let Event::Run(name) = event {
            is_open = false;
            runs.push(Run {
                steps: (name == "then").then(|| new_step(name.clone())).into_iter().collect(),
                name,
                status: None,
                output: String::new(),
            });
            continue;
        }
        let Some(Run { name, status, steps, .. }) = runs.last_mut() else { continue };
        match (event, steps.last_mut()) {
            (Event::End(code), last) => {
                *status = Some(code);
                last.filter(|step| code == 0 && (name == "then" || step.name == "reboot"))
                    .into_iter()
                    .for_each(|step| step.result = "ok");
            }
            (Event::Call(call), Some(step)) => step.calls.push(call),
            (Event::Missing(map, key), Some(step)) => step.missing.push((map, key)),
            (Event::Log(line), Some(step)) if is_open => {
                match line.strip_prefix(step.name.as_str()) {
                    Some(rest) if rest.starts_with(": done in ") => {
                        is_open = false;
                        step.result = if step.result == "failed" { "ok" } else { step.result };
                    }
                    _ if line == "nothing to do" => step.result = "skipped",
                    _ if line.ends_with(" is ignored") => step.result = "ignored",
                    _ => {
                        is_open = !line.starts_with("FAILED: ")
                            && !line.starts_with("an exit hook failed")
                    }
                }
            }
            (event, _) if event.is_reboot() => steps.push(new_step("reboot".into())),
            (Event::Log(line), _) if !NOTES.iter().any(|note| line.starts_with(note)) => {
                is_open = true;
                steps.push(new_step(line));
            }
            _ => {}
        }
    }
    runs
}

impl Report {
    pub fn new(
        db: &Database,
        planned: &[StepView],
        is_runnable: bool,
        events: Vec<Event>,
        console: &str,
        files: Vec<Change>,
    ) -> Report {
        let (mut runs, planned) = (runs_of(events), flattened(planned));
        let mut lines = console.lines().peekable();
        for run in &mut runs {
            let mut next = planned.iter().position(|step| step.name == run.name).unwrap_or(0);
            for step in &mut run.steps {
                // Steps may share a name, so the search goes on from the last one found.
                let found = (next..planned.len())
                    .chain(0..next)
                    .find(|index| planned[*index].name == step.name);
                next = found.map_or(next, |index| index + 1);
                step.at = found.map(|index| file_and_line(db, planned[index].location));
                let start = format!(
                    "nodecfg: {}",
                    if step.name == "reboot" {
                        "rebooting; the run goes on afterwards"
                    } else {
                        &step.name
                    }
                );
                let ends = [
                    format!("{start}: done in "),
                    "nodecfg: FAILED: ".into(),
                    "nodecfg: an exit hook failed".into(),
                ];
                if lines.clone().any(|line| line.ends_with(&start))
                    && lines.by_ref().any(|line| line.ends_with(&start))
                {
                    let is_own = |line: &&str| {
                        !ends.iter().any(|end| line.starts_with(end))
                            && (step.name != "reboot" || !line.starts_with("nodecfg: "))
                    };
                    for line in std::iter::from_fn(|| lines.next_if(is_own)) {
                        // A last line without a newline runs into the log's.
                        let own =
                            ends.iter().find_map(|end| line.split_once(end)).map(|(own, _)| own);
                        step.output.extend([own.unwrap_or(line), "\n"]);
                        if own.is_some() {
                            break;
                        }
                    }
                }
            }
        }
        if let Some(run) = runs.last_mut().filter(|run| {
            run.status != Some(0) && run.steps.iter().all(|step| step.result != "failed")
        }) {
            run.output = lines.flat_map(|line| [line, "\n"]).collect();
        }
        let failed = runs.iter().flat_map(|run| &run.steps).filter(|step| step.result == "failed");
        let missing = failed.flat_map(|step| step.missing.clone()).collect();
        let not_run = planned
            .iter()
            .filter(|step| !is_runnable || matches!(step.kind, "cloud_config" | "part"));
        let not_run = not_run
            .map(|step| format!("{} at {}", step.name, file_and_line(db, step.location)))
            .collect();
        Report { ok: runs.iter().all(|run| run.status == Some(0)), runs, not_run, files, missing }
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        for run in &self.runs {
            let status = run.status.map_or("killed".to_owned(), |status| format!("exit {status}"));
            text += &format!("{} ({status})\n", paint("1", &run.name));
            run.steps.iter().for_each(|step| text += &step.text());
            text += &quoted_end(&run.output);
        }
        if !self.not_run.is_empty() {
            text += &format!(
                "{} (for cloud-init, EKS or Windows)\n  {}\n",
                paint("1", "not run"),
                self.not_run.join("\n  ")
            );
        }
        if !self.runs.is_empty() {
            text += &format!(
                "{}\n",
                paint("1", if self.files.is_empty() { "no file changed" } else { "files" })
            );
        }
        for Change { change, path, kind, mode, owner } in &self.files {
            let style = [("created", GREEN), ("removed", RED)]
                .iter()
                .find(|(name, _)| name == change)
                .map_or(YELLOW, |(_, style)| style);
            let mark = [("directory", "/"), ("link", "@")]
                .iter()
                .find(|(name, _)| name == kind)
                .map_or("", |(_, mark)| mark);
            text += &format!(
                "  {} {mode} {owner:<12} {}{mark}\n",
                paint(style, change),
                path.escape_debug()
            );
        }
        text
    }
}

fn quoted_end(output: &str) -> String {
    let lines: Vec<&str> = output.lines().collect();
    let hidden = lines.len().saturating_sub(SHOWN_LINES);
    let note = (hidden > 0).then(|| format!("({hidden} earlier lines are in --json)"));
    let lines = note.as_deref().into_iter().chain(lines[hidden..].iter().copied());
    lines.map(|line| format!("          {} {line}\n", paint(DIM, "|"))).collect()
}

impl Step {
    fn text(&self) -> String {
        let style = [("ok", GREEN), ("failed", RED)]
            .iter()
            .find(|(name, _)| *name == self.result)
            .map_or(YELLOW, |(_, style)| style);
        let at = self.at.as_ref().map_or(String::new(), |at| format!("  {}", paint(DIM, at)));
        let mut text =
            format!("  {} {}{at}\n", paint(style, format!("{:<7}", self.result)), self.name);
        self.calls
            .iter()
            .for_each(|call| text += &format!("          {} {call}\n", paint(DIM, "stub:")));
        if self.result == "failed" || self.name == "then" {
            text += &quoted_end(&self.output);
        }
        if self.result == "failed"
            && let Some(hint) = super::hints::hint(&self.output)
        {
            text += &format!("          {} {hint}\n", paint(YELLOW, "help:"));
        }
        text
    }
}
