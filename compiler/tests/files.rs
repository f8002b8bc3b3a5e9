//! Files as people save them build the same bytes as clean ones, or get a message with the cause.

#[allow(dead_code)]
mod support;

use nodecfg_compiler::{Code, Database, Parameter};
use support::{Memory, Outcome, outcome};

const FILES: &[(&str, &str)] = &[
    (
        "main.nodecfg",
        r#"# A café.
param port: Int
param zone: String
param debug: Bool
let users: List<String> = from_yaml(read("./users.yaml"))
role web {
	shell(script("./set up é.sh"))
	file("/etc/site", template("./site.j2", { port = port }))
	file("/etc/motd", """
		#{zone} #{debug}
		#{users.join(" ")}
		""")
}
"#,
    ),
    ("set up é.sh", "# Sets up.\nif true; then\n\techo é\nfi\n"),
    ("site.j2", "listen {{ port }}\nend\n"),
    ("users.yaml", "- &first no\n- *first\n"),
    ("a.json", "{\n\t\"port\": 80\n}\n"),
    ("b.yaml", "# The zone.\nzone: 1.10\n"),
    ("c.toml", "# For now.\ndebug = true\n"),
];

fn built(saved: impl Fn(&str, &str) -> String) -> Outcome {
    let files = Memory::default();
    let paths = FILES.iter().map(|(name, text)| files.write(name, &saved(name, text)));
    let parameters = paths.collect::<Vec<_>>().split_off(4).into_iter().map(Parameter::File);
    let mut db = Database::new(files);
    db.set_parameters(parameters.collect());
    outcome(&db)
}

#[test]
fn a_bom_and_line_endings_change_nothing() {
    let clean = built(|_, text| text.into());
    assert!(clean.outputs["web/startup.sh"].contains("1.10 true\nno no\n"));
    assert_eq!(built(|_, text| format!("\u{feff}{}", text.replace('\n', "\r\n"))), clean);
    assert_eq!(built(|_, text| text.replace('\n', "\r")), clean);
}

#[test]
fn utf_16_without_a_bom_is_named() {
    for (wide, _) in &FILES[1..] {
        let reports = built(|name, text| match name == *wide {
            true => text.chars().flat_map(|letter| [letter, '\0']).collect(),
            false => text.into(),
        })
        .reports;
        let is_named = |text: &str| text.contains("UTF-16");
        assert!(
            matches!(&reports[..], [(Code::InvalidData, text)] if is_named(text)),
            "{reports:?}"
        );
    }
}
