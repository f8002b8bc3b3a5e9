//! Runs a role in a throw-away root.

mod changes;
mod hints;
mod report;
mod sandbox;

use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nodecfg_compiler::inspect::Trial;
pub use report::Report;
pub use sandbox::Sandbox;

/// Where the trial's own files are, inside the root.
const HERE: &str = "/run/nodecfg-try";

/// Marks a boot that the role ended by asking for the next.
const REBOOTING: &str = "/run/nodecfg-rebooting";
const PATIENCE: Duration = Duration::from_secs(10);
const MAX_BOOTS: u32 = 20;

/// What happened, in order. Programs in the root append these to one file.
pub enum Event {
    /// A boot or a hook starts.
    Run(String),
    /// It, or the check, ends with this status.
    End(i32),
    /// A line of the runtime's log.
    Log(String),
    Call(String),
    /// A late value was asked for, by its map and key, and is not given.
    Missing(String, String),
}

impl Event {
    fn is_reboot(&self) -> bool {
        matches!(self, Event::Log(line) if line.starts_with("rebooting;"))
    }

    fn parse(record: &str) -> Option<Event> {
        let (kind, text) = record.split_once(' ')?;
        Some(match kind {
            "run" => Event::Run(text.to_owned()),
            "end" => Event::End(text.parse().ok()?),
            "log" => Event::Log(text.to_owned()),
            "call" => Event::Call(text.to_owned()),
            _ => text
                .split_once(' ')
                .map(|(map, key)| Event::Missing(map.to_owned(), key.to_owned()))?,
        })
    }
}

fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// In place of the runtime's own functions. The log goes to the events too, in order with the calls
/// of stubs. `reboot()` only ends the boot. Retries do not wait: nothing here gets better with time.
pub fn overrides() -> String {
    format!(
        r#"log() {{ printf 'log %s\0' "$*" >>{HERE}/events; echo "nodecfg: $*" || :; }}
restart_node() {{ : >{REBOOTING}; [[ ! -e {HERE}/stubs/systemctl ]] || systemctl reboot || shutdown -r now; }}
wait_to_retry() {{ :; }}
"#
    )
}

pub struct Plan<'a> {
    pub trial: Trial,
    /// Without a number, as many as the role asks for.
    pub boots: Option<u32>,
    pub hooks: &'a [String],
    pub check: Option<&'a str>,
}

impl Sandbox {
    /// `stub` is `COMMAND` or `COMMAND=SCRIPT`.
    pub fn stub(&mut self, stub: &str) -> Result<()> {
        let (command, script) = stub.split_once('=').unwrap_or((stub, ""));
        if command.is_empty()
            || command.ends_with(['/', '.'])
            || command.contains('/') && !command.starts_with('/')
        {
            bail!("a stub is named by a command, or by an absolute path, not by `{command}`");
        }
        let record = format!(
            "record={}\nfor word; do record+=$(printf ' %q' \"$word\"); done\nprintf 'call %s\\0' \"$record\" >>{HERE}/events\nunset record word\n",
            quoted(command)
        );
        let name = if command.starts_with('/') {
            format!("stubs/at-{}", nodecfg_compiler::sha256(command.as_bytes()))
        } else {
            format!("stubs/{command}")
        };
        self.provide(&name, &format!("#!/bin/bash\n{record}{script}\n"))?;
        if command.starts_with('/') {
            self.cover(Path::new(command), &name)?;
        }
        Ok(())
    }

    pub fn give(&mut self, map: &str, key: &str, value: &str) -> Result<()> {
        self.provide(
            &format!(
                "late/{map}-{}",
                nodecfg_compiler::sha256(key.trim_end_matches('/').as_bytes())
            ),
            value,
        )
    }

    /// Gives the events, and all that was printed.
    pub fn try_out(&mut self, plan: &Plan) -> Result<(Vec<Event>, String)> {
        for name in ["curl", "aws"] {
            self.provide(&format!("cloud/{name}"), include_str!("cloud.sh"))?;
        }
        self.provide("boot", &plan.trial.script)?;
        let run = |title: &str, command: &str| {
            format!(
                "printf 'run %s\\0' {} >>{HERE}/events\n{command} </dev/null\nfinish $?\n",
                quoted(title)
            )
        };
        let mut afterwards = String::new();
        for name in plan.hooks {
            let known = || plan.trial.hooks.iter().map(|(name, ..)| name.as_str());
            let (_, path, program) =
                plan.trial.hooks.iter().find(|(known, ..)| known == name).with_context(|| {
                    format!(
                        "the role has no hook `{name}` to fire; {}",
                        nodecfg_compiler::choices(name, known())
                    )
                })?;
            if let Some(program) = program {
                self.provide(&format!("hooks/{name}"), program)?;
            }
            afterwards += &run(
                &format!("hook {name}"),
                &if program.is_some() { format!("{HERE}/hooks/{name}") } else { path.clone() },
            );
        }
        if let Some(check) = plan.check {
            afterwards += &run("then", &format!("echo 'nodecfg: then'; bash -c {}", quoted(check)));
        }
        let mut console = String::new();
        for boot in 1.. {
            let mut driver = format!(
                "finish() {{ printf 'end %s\\0' \"$1\" >>{HERE}/events; (($1 == 0)) || exit 0; }}\n"
            );
            driver += &run(&format!("boot {boot}"), &format!("{HERE}/boot"));
            // A hook and the check share the last boot's processes, so they can reach its daemons.
            match plan.boots {
                None => driver += &format!("[[ ! -e {REBOOTING} ]] || exit 0\n{afterwards}"),
                Some(last) if boot == last => driver += &afterwards,
                Some(_) => {}
            }
            self.provide("driver", &driver)?;
            let known = self.events()?.len();
            let output = self.run_driver()?;
            console += &output;
            let events = self.events()?;
            let events = events.get(known..).unwrap_or_default();
            let asks_for_more = events.iter().any(Event::is_reboot) && boot < MAX_BOOTS;
            match events.last() {
                None if boot == 1 => return Err(self.refusal(&output)),
                None => bail!("the root no longer starts, at boot {boot}: {}", output.trim()),
                Some(Event::End(0)) if plan.boots.map_or(asks_for_more, |last| boot < last) => {}
                Some(Event::End(0)) if plan.boots.is_none() && boot == MAX_BOOTS => {
                    bail!("the role still reboots after {MAX_BOOTS} boots; see why with --boots 2")
                }
                Some(_) => break,
            }
        }
        Ok((self.events()?, console))
    }

    /// The report comes only at the end, so a long wait is explained meanwhile.
    fn run_driver(&self) -> Result<String> {
        let (running, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                while ended.recv_timeout(PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout) {
                    if let Ok(events) = self.events()
                        && let Some(Event::Log(line) | Event::Run(line)) = events.last()
                    {
                        eprintln!("still at `{line}`; Ctrl-C stops it, and shows its output");
                    }
                }
            });
            let output = self.run(&["bash", &format!("{HERE}/driver")]);
            drop(running);
            output
        })
    }

    fn events(&self) -> Result<Vec<Event>> {
        Ok(String::from_utf8_lossy(&std::fs::read(self.events_path())?)
            .split_terminator('\0')
            .filter_map(Event::parse)
            .collect())
    }
}
