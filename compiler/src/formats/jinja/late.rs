//! Late values in a template. Printing one leaves a marker, and any other use is noticed.

use std::borrow::Cow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, OnceLock};

use minijinja::value::{Object, ObjectRepr, ValueKind};
use minijinja::{Environment, Output, State, Value, tests};
use regex::{Captures, Regex};

/// What happened in one rendering.
#[derive(Debug, Default)]
pub(super) struct Watch {
    /// The index of the first late value that was looked at.
    pub misused: OnceLock<usize>,
    /// The bytes that have reached the output.
    pub written: AtomicUsize,
}

#[derive(Debug)]
pub(super) struct Late {
    pub index: usize,
    pub watch: Arc<Watch>,
}

impl Late {
    fn misuse<T>(&self, answer: T) -> T {
        _ = self.watch.misused.set(self.index);
        answer
    }

    pub fn print(&self, out: &mut Output) -> std::fmt::Result {
        let before = self.watch.written.load(Relaxed);
        write!(out, "\0{}\0", self.index)?;
        // A macro or a block has captured the marker, as a string that filters could change.
        if self.watch.written.load(Relaxed) == before { self.misuse(Ok(())) } else { Ok(()) }
    }
}

impl Object for Late {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        self.misuse(ObjectRepr::Plain)
    }

    fn get_value(self: &Arc<Self>, _: &Value) -> Option<Value> {
        self.misuse(None)
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.misuse(true)
    }

    fn render(self: &Arc<Self>, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.misuse(Ok(()))
    }
}

/// Asks a value, and a list's items, for their kind, which a late value notices.
fn look_at(value: Value) -> Value {
    if value.kind() == ValueKind::Seq {
        value.try_iter().into_iter().flatten().take(1000).for_each(|item| _ = item.kind());
    }
    value
}

/// minijinja finds `"a" == late` false without asking `late` anything, and `late in ["a"]` too.
/// This is the template with a look at those operands added, on the same lines.
pub(super) fn probe(source: &str) -> Cow<'_, str> {
    static COMPARISON: LazyLock<Regex> = LazyLock::new(|| {
        let other_in = r"\bfor\s[\w\s,()]+?\sin\b|\bis\s+(?:not\s+)?in\b";
        let member = r"(?<member>(?:\s+not)?\s+in\b)";
        let equal =
            r"(?<equal>[=!]=\s*(?:[A-Za-z_]\w*|\[[^\[\]]*\])(?:\.\w+|\[[^\[\]]*\]|\([^()]*\))*)";
        Regex::new(&format!("{other_in}|{member}|{equal}")).expect("the pattern is valid")
    });
    COMPARISON.replace_all(source, |found: &Captures| match &found[0] {
        text if found.name("member").is_some() => format!("|_look_at{text}"),
        text if found.name("equal").is_some() => format!("{text}|_look_at"),
        text => text.to_owned(),
    })
}

/// Adds what [`probe`] calls, and makes the tests of equality look at their operands too.
pub(super) fn watch_comparisons(jinja: &mut Environment) {
    jinja.add_filter("_look_at", look_at);
    for name in ["eq", "equalto", "=="] {
        jinja.add_test(name, |a: Value, b: Value| look_at(a) == look_at(b));
    }
    for name in ["ne", "!="] {
        jinja.add_test(name, |a: Value, b: Value| look_at(a) != look_at(b));
    }
    jinja.add_test("in", |state: &State, item: Value, all: Value| {
        tests::is_in(state, &look_at(item), &all)
    });
}
