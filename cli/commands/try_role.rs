use std::path::PathBuf;

use anyhow::Result;

use crate::inputs::OneRole;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  nodecfg try main.nodecfg --role web --stub systemctl --stub apt-get
  nodecfg try main.nodecfg --boots 2 --then 'test -e /etc/motd'
  nodecfg try main.nodecfg --late late.yaml --hook reload")]
pub struct Try {
    #[command(flatten)]
    role: OneRole,
    /// Replace a command with one that records its arguments, and succeeds or runs SCRIPT
    #[arg(long = "stub", value_name = "COMMAND[=SCRIPT]")]
    stubs: Vec<String>,
    /// Late values: a JSON, YAML or TOML file with the maps `metadata`, `secrets` and `refs`
    #[arg(long, value_name = "FILE")]
    late: Option<PathBuf>,
    /// Fire a hook after the run
    #[arg(long = "hook", value_name = "NAME")]
    hooks: Vec<String>,
    /// Run this many times, as over reboots [default: once, and again after each `reboot()`]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    boots: Option<u32>,
    /// Run a check in the same root afterwards
    #[arg(long, value_name = "COMMAND")]
    then: Option<String>,
    /// Open a shell in the root afterwards
    #[arg(long)]
    shell: bool,
    /// Start from this unpacked image, not from this machine's files
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Share this machine's network, and so its services
    #[arg(long)]
    network: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Try {
    #[cfg(not(target_os = "linux"))]
    pub fn run(self) -> Result<()> {
        anyhow::bail!(
            "`try` isolates a role with Linux's namespaces, which this system lacks; run it in a Linux VM"
        )
    }

    #[cfg(target_os = "linux")]
    pub fn run(self) -> Result<()> {
        use std::io::Write;

        use crate::trial::{Plan, Report, Sandbox, overrides};

        let db = self.role.parameters.database();
        let build = self.role.build(&db)?;
        let (role, view) = (&build.roles[0], build.roles[0].view(&*db));
        let late = match self.late.as_deref().map(|path| {
            nodecfg_compiler::inspect::late_values(&*db, &crate::inputs::absolute(path))
        }) {
            Some(Err(reports)) => return crate::diagnostics::show(&db, &reports, &[]),
            Some(Ok(values)) => values,
            None => Vec::new(),
        };
        let lacks = |missing: Vec<(String, String)>| {
            // As YAML that can be pasted: each map and each key once.
            let (mut entries, mut open) = (String::new(), String::new());
            for (map, key) in std::collections::BTreeSet::from_iter(missing) {
                if map != open {
                    entries += &format!("\n  {map}:");
                }
                entries += &format!("\n    {}: \"…\"", serde_json::Value::from(key));
                open = map;
            }
            anyhow::anyhow!("a late value is missing; add it to a file given with --late:{entries}")
        };
        let mut sandbox = Sandbox::new(self.root.as_deref(), self.network)?;
        let (mut events, mut console) = Default::default();
        if view.has_script {
            let reference = |wanted: &str| {
                late.iter()
                    .find(|(map, key, _)| map == "refs" && key == wanted)
                    .map(|(.., value)| value.clone())
            };
            let trial = role.trial_script(&*db, &overrides(), reference).map_err(|keys| {
                lacks(keys.into_iter().map(|key| ("refs".into(), key)).collect())
            })?;
            self.stubs.iter().try_for_each(|stub| sandbox.stub(stub))?;
            late.iter().try_for_each(|(map, key, value)| sandbox.give(map, key, value))?;
            (events, console) = sandbox.try_out(&Plan {
                trial,
                boots: self.boots,
                hooks: &self.hooks,
                check: self.then.as_deref(),
            })?;
        }
        let report =
            Report::new(&db, &view.steps, view.has_script, events, &console, sandbox.changes());
        let text =
            if self.json { serde_json::to_string_pretty(&report)? + "\n" } else { report.text() };
        // A closed pipe must not turn a failure into success.
        _ = anstream::stdout().write_all(text.as_bytes());
        if self.shell && view.has_script {
            sandbox.shell()?;
        }
        match report.ok {
            _ if !view.has_script => anyhow::bail!("the role has no step that `try` can run"),
            true => Ok(()),
            false if report.missing.is_empty() => Err(crate::Reported.into()),
            false => Err(lacks(report.missing)),
        }
    }
}
