//! Files to items. An item's identity survives edits, and its tree holds no position.

mod text;

use std::borrow::Cow;
use std::sync::Arc;

use ecow::EcoString;
use nodecfg_grammar::ast::{NodeId, Tree};
use nodecfg_grammar::{ItemKind, ItemRange, Parsed, Span};
use rustc_hash::FxHashMap;
pub use text::source_text;
pub(crate) use text::{clean, decode, readable_text, unreadable};

use crate::db::{Db, SourceFile};
use crate::diagnostic::Origin;

// SAFETY of `no_lifetime`: with `revisions = usize::MAX` an id is never reused.
#[salsa::interned(unsafe(no_lifetime), revisions = usize::MAX, debug)]
pub struct ItemId {
    #[returns(copy)]
    pub file: SourceFile,
    #[returns(copy)]
    pub kind: ItemKind,
    pub name: EcoString,
    /// How many items of this kind and name stand before it.
    #[returns(copy)]
    repeat: u32,
}

impl ItemId {
    pub(crate) fn at(self, node: NodeId) -> Origin {
        Origin::Node(self, node)
    }

    pub fn is_std(self, db: &dyn Db) -> bool {
        self.file(db).is_std(db)
    }

    /// Where the item stands in its file now.
    pub fn span(self, db: &dyn Db) -> Span {
        outline(db, self.file(db)).spans.get(&self).copied().unwrap_or_default()
    }
}

#[derive(PartialEq)]
struct Outline {
    items: Vec<ItemId>,
    spans: FxHashMap<ItemId, Span>,
}

#[salsa::tracked]
fn outline(db: &dyn Db, file: SourceFile) -> Outline {
    let std_path = file.path(db).to_str().filter(|_| file.is_std(db));
    let ranges: Cow<[ItemRange]> = match std_path.and_then(nodecfg_stdlib::items) {
        Some(ranges) => ranges.into(),
        None => nodecfg_grammar::split(source_text(db, file)).into(),
    };
    let mut repeats: FxHashMap<(ItemKind, &str), u32> = FxHashMap::default();
    repeats.reserve(ranges.len());
    let identify = |range: &ItemRange, repeat: u32| {
        ItemId::new(db, file, range.kind, EcoString::from(range.name), repeat)
    };
    let mut outline =
        Outline { items: Vec::with_capacity(ranges.len()), spans: FxHashMap::default() };
    outline.spans.reserve(ranges.len());
    for range in ranges.iter() {
        let repeat = repeats.entry((range.kind, range.name)).or_default();
        let item = identify(range, *repeat);
        *repeat += 1;
        outline.items.push(item);
        outline.spans.insert(item, range.span);
    }
    outline
}

/// The file's items, in order.
#[salsa::tracked(returns(deref))]
pub fn items(db: &dyn Db, file: SourceFile) -> Vec<ItemId> {
    outline(db, file).items.clone()
}

/// Keeps an edit elsewhere in the file from reaching the item's parse.
#[salsa::tracked(returns(deref))]
pub fn item_text(db: &dyn Db, item: ItemId) -> String {
    source_text(db, item.file(db))[item.span(db).range()].to_owned()
}

#[salsa::tracked]
pub fn parsed(db: &dyn Db, item: ItemId) -> Parsed {
    nodecfg_grammar::parse(item_text(db, item))
}

/// Keeps comments and spacing from reaching later stages.
#[salsa::tracked]
pub fn tree(db: &dyn Db, item: ItemId) -> Arc<Tree> {
    parsed(db, item).tree.clone()
}
