//! Regular expressions. A refinement tests one again and again, and compiling it costs far more
//! than a test, so each thread keeps those that it has met.

use std::cell::RefCell;

use ecow::EcoString;
use regex::{Regex, RegexBuilder};
use rustc_hash::FxHashMap;

use super::{Eval, Evaluator};
use crate::value::Value;

const MAX_KEPT: usize = 256;

/// After so many tests, the engine that is slow to compile has paid for itself.
const LIGHT_TESTS: usize = 32;

thread_local! {
    static PATTERNS: RefCell<FxHashMap<EcoString, Pattern>> = RefCell::default();
}

#[derive(Default)]
struct Pattern {
    light: Option<regex_lite::Regex>,
    light_tests: usize,
    full: Option<Regex>,
}

impl Pattern {
    /// The light engine knows no Unicode and checks less, so it is for the library and for ASCII.
    fn test_lightly(&mut self, source: &str, text: &str) -> Option<bool> {
        if self.light_tests == LIGHT_TESTS || text.len() > 256 || !text.is_ascii() {
            return None;
        }
        if self.light_tests == 0 {
            self.light = regex_lite::Regex::new(source).ok();
        }
        self.light_tests += 1;
        Some(self.light.as_ref()?.is_match(text))
    }

    /// Also gives what compiling has cost, in units of the budget.
    fn test(&mut self, source: &str, text: &str) -> Result<(bool, usize), regex::Error> {
        if let Some(regex) = &self.full {
            return Ok((regex.is_match(text), 0));
        }
        // Some short patterns, such as `\w{100}`, compile to megabytes.
        let small = RegexBuilder::new(source).size_limit(256 << 10).build();
        let cost = if small.is_ok() { 5_000 } else { 1_000_000 };
        Ok((self.full.insert(small.or_else(|_| Regex::new(source))?).is_match(text), cost))
    }
}

impl Evaluator<'_> {
    pub(super) fn matches(&mut self, text: &str, pattern: &Value) -> Eval<bool> {
        let (source, is_std) =
            (pattern.string().cloned().unwrap_or_default(), self.frame.code.is_std);
        self.spend(text.len() / 4, pattern.origin)?;
        // What a pattern may cost to compile, charged once, whichever thread has met it before.
        if !is_std && self.patterns.insert(source.clone()) {
            self.spend(20_000, pattern.origin)?;
        }
        let outcome = PATTERNS.with_borrow_mut(|patterns| {
            if patterns.len() > MAX_KEPT {
                patterns.clear();
            }
            let compiled = patterns.entry(source).or_default();
            match is_std.then(|| compiled.test_lightly(pattern.str(), text)).flatten() {
                Some(found) => Ok((found, 0)),
                None => compiled.test(pattern.str(), text),
            }
        });
        match outcome {
            Ok((found, cost)) => self.spend(cost, pattern.origin).map(|()| found),
            Err(error) => {
                let cause = error.to_string();
                let cause = cause.lines().last().unwrap_or("").trim_start_matches("error: ");
                self.invalid(
                    pattern.origin,
                    format!("this is not a regular expression: {cause}"),
                    "write it as r\"…\"; there is no look-around or back-reference",
                )
            }
        }
    }
}
