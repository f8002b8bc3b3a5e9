//! The helpers of `runtime.sh`, and which of them a script needs.

use std::sync::LazyLock;

struct Helper {
    name: &'static str,
    code: String,
    /// Itself and all that it calls, however indirectly.
    needs: Helpers,
}

/// A set of helpers.
#[derive(Clone, Copy, Default)]
pub(super) struct Helpers(u64);

static HELPERS: LazyLock<Vec<Helper>> = LazyLock::new(|| {
    let paragraphs = include_str!("runtime.sh").split("\n\n").filter_map(|paragraph| {
        let name = paragraph.lines().find(|line| !line.starts_with('#'))?.split_once("()")?.0;
        let lines = paragraph.lines().filter(|line| !line.trim_start().starts_with("##"));
        Some(Helper {
            name,
            code: lines.flat_map(|line| [line, "\n"]).collect(),
            needs: Helpers(0),
        })
    });
    let mut helpers: Vec<Helper> = paragraphs.collect();
    let direct: Vec<u64> = helpers.iter().map(|helper| named_in(&helper.code, &helpers)).collect();
    for (index, helper) in helpers.iter_mut().enumerate() {
        let mut pending: u64 = 1 << index;
        while pending != 0 {
            let next = pending.trailing_zeros() as usize;
            helper.needs.0 |= 1 << next;
            pending = (pending | direct[next]) & !helper.needs.0;
        }
    }
    helpers
});

fn named_in(code: &str, helpers: &[Helper]) -> u64 {
    let lines = code.lines().filter(|line| !line.starts_with('#'));
    let words = lines
        .flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && !"_./".contains(c)));
    let indexes = words
        .filter(|word| word.len() > 2)
        .filter_map(|word| helpers.iter().position(|helper| helper.name == word));
    indexes.fold(0, |set, index| set | 1 << index)
}

impl Helpers {
    /// Adds a helper, and gives its name back.
    pub fn call(&mut self, name: &'static str) -> &'static str {
        let helper = HELPERS.iter().find(|helper| helper.name == name);
        debug_assert!(helper.is_some(), "runtime.sh has no {name}");
        self.0 |= helper.map_or(0, |helper| helper.needs.0);
        name
    }

    pub fn include(&mut self, others: Helpers) {
        self.0 |= others.0;
    }

    pub fn without(self, others: Helpers) -> Helpers {
        Helpers(self.0 & !others.0)
    }

    fn members(self) -> impl Iterator<Item = &'static Helper> {
        HELPERS
            .iter()
            .enumerate()
            .filter(move |(index, _)| self.0 & 1 << index != 0)
            .map(|(_, helper)| helper)
    }

    pub fn names<'a>(self) -> impl Iterator<Item = &'a str> {
        self.members().map(|helper| helper.name)
    }

    pub fn code<'a>(self) -> impl Iterator<Item = &'a str> {
        self.members().flat_map(|helper| [helper.code.as_str(), "\n"])
    }
}
