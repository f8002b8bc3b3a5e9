//! The formatter settles in one pass, keeps comments, and changes no output.

#[path = "support/programs.rs"]
mod programs;
mod support;

use nodecfg_compiler::Database;
use nodecfg_grammar::{format, lex};
use programs::PROGRAMS;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use support::{Memory, outcome, seeded};

/// The diagnostics' codes and the outputs.
fn meaning(source: &str) -> String {
    let files = Memory::default();
    files.write("main.nodecfg", source);
    let outcome = outcome(&Database::new(files));
    let codes: Vec<_> = outcome.reports.iter().map(|(code, _)| code).collect();
    format!("{codes:?} {:?}", outcome.outputs)
}

fn assert_is_kept(source: &str) {
    let Some(formatted) = format(source) else { return };
    assert_eq!(format(&formatted).as_ref(), Some(&formatted), "from\n{source}");
    assert_eq!(formatted.matches("# note").count(), source.matches("# note").count());
    assert_eq!(meaning(&formatted), meaning(source), "from\n{source}");
}

#[test]
fn the_language_tests() {
    PROGRAMS.iter().for_each(|program| assert_is_kept(program));
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn programs_laid_out_anew(
        program in any::<Index>(),
        gaps in prop::collection::vec(
            (any::<Index>(), select(&["  ", "\t", "\n", "\n\n\n", " # note\n", "\n# note\n"][..])),
            1..5,
        ),
    ) {
        let mut source = program.get(&PROGRAMS).clone();
        for (token, gap) in gaps {
            let mut starts: Vec<_> = lex(&source).iter().map(|t| t.span.range().start).collect();
            starts.push(source.len());
            source.insert_str(*token.get(&starts), gap);
        }
        assert_is_kept(&source);
    }
}
