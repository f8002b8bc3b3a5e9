//! No script makes the analysis panic, overflow the stack or hang.

use nodecfg_grammar::ast::Dialect;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::walk::{analyse_fully, analyse_plain};
use super::{PLACEHOLDER, analyse};
use crate::diagnostic::Code;

const TOKENS: &str = "if then elif else fi for in do done while case esac ;; ; & && | ! time coproc \
    function select f() ( ) { } [[ ]] [ ] (( )) $(( $( <( ${ $[ $' $\" $ $x ` \" ' \\ # <<E <<-'E' \
    E <<< < >> >& {x}> x= x=( x[ =~ == -eq -v :- / , .. @( ~ let declare -i export read printf \
    tee -a sudo command mkdir apt-get é ツ 1";

/// `analyse` gives a site for each hole or a fault, and only spans that can be shown.
fn check(script: &str) {
    let segments: Vec<&str> = script.split(PLACEHOLDER).collect();
    let analysis = analyse(Dialect::Bash, &segments);
    assert_eq!(analysis.segments.len(), segments.len(), "{script:?}");
    assert!(analysis.fault.is_some() || analysis.holes.len() == segments.len() - 1);
    for finding in analysis.fault.iter().chain(&analysis.warnings) {
        assert!(script.get(finding.span.range()).is_some(), "{script:?}: {finding:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_run_of_tokens_is_analysed(scripts in prop::collection::vec(script(), 20)) {
        scripts.iter().for_each(|script| check(script));
    }

    #[test]
    fn a_plain_command_is_analysed_as_the_parser_would(scripts in prop::collection::vec(plain(), 40)) {
        for script in scripts {
            if let Some(plain) = analyse_plain(&script) {
                assert_eq!(plain, analyse_fully(&script, &[]), "{script:?}");
            }
        }
    }
}

fn plain() -> impl Strategy<Value = String> {
    let words = "if then else elif fi for in do done while until case esac time coproc function select \
        noglob let declare typeset local readonly export nameref exit return break \
        continue builtin command eval source . : read printf sudo env tee -a rm mkdir ln mkfs.xfs \
        apt-get install -y /etc/a a+ @ 1 -";
    let word = prop::sample::select(words.split(' ').collect::<Vec<_>>());
    let piece = (
        prop::sample::select(&["", " "][..]),
        word,
        prop::sample::select(&[" ", " ", " ", "\n"][..]),
    );
    prop::collection::vec(piece, 1..4)
        .prop_map(|pieces| pieces.into_iter().flat_map(<[&str; 3]>::from).collect())
}

fn script() -> impl Strategy<Value = String> {
    let tokens: Vec<&str> = TOKENS.split(' ').chain([PLACEHOLDER; 6]).collect();
    let piece = (prop::sample::select(tokens), prop::sample::select(&["", "", " ", " ", "\n"][..]));
    prop::collection::vec(piece, 1..12)
        .prop_map(|pieces| pieces.into_iter().flat_map(|(token, gap)| [token, gap]).collect())
}

#[test]
fn deep_nesting_meets_a_limit() {
    let nests =
        [("$(", ")"), ("( ", " )"), ("${a:-", "}"), ("${a[", "]}"), ("time ", ""), ("coproc ", "")];
    for (open, close) in nests {
        let script = [open.repeat(20_000), "a".into(), close.repeat(20_000)].concat();
        let fault = crate::with_stack(|| analyse(Dialect::Bash, &[&script])).fault;
        assert_eq!(fault.map(|fault| fault.code), Some(Code::Limit), "{open}");
    }
}
