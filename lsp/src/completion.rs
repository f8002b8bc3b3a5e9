//! Completion and signature help. Code at the cursor is usually broken, so both work on a copy
//! that has a word typed in there, in a database of their own.

use std::path::Path;

use nodecfg_compiler::check::{Field, Type, method_prefixes};
use nodecfg_compiler::parse::{ItemId, parsed, source_text};
use nodecfg_compiler::resolve::{Meaning, Namespace, PRIMITIVE_TYPES, module_file, scope};
use nodecfg_compiler::{Database, Db, Files, SourceFile, reference};
use nodecfg_grammar::ast::{Argument, Clause, Declaration, Expr, NodeId};
use nodecfg_grammar::{ItemKind, Kind, Span};
use serde_json::{Value, json};

use crate::document::Snapshot;
use crate::drafts::{WORD, drafts};
use crate::expected::Item;
use crate::hints::documentation_of;
use crate::positions::range;
use crate::symbols::Symbol;

const STATEMENTS: &[&str] = &["let", "if", "for", "match", "hook", "target"];
const DECLARATIONS: &[&str] =
    &["import", "param", "let", "type", "fn", "runner", "once runner", "role", "for", "if"];

// The protocol's numbers for kinds of completion.
const METHOD: u8 = 2;
const FUNCTION: u8 = 3;
const FIELD: u8 = 5;
const VARIABLE: u8 = 6;
const MODULE: u8 = 9;
const KEYWORD: u8 = 14;
const FILE: u8 = 17;
const MEMBER: u8 = 20;
const STRUCT: u8 = 22;

struct Offer {
    label: String,
    kind: u8,
    detail: String,
    documentation: String,
    /// What to insert after the label.
    suffix: &'static str,
}

fn plain(label: impl Into<String>, kind: u8) -> Offer {
    Offer {
        label: label.into(),
        kind,
        detail: String::new(),
        documentation: String::new(),
        suffix: "",
    }
}

fn declared(db: &dyn Db, label: &str, item: ItemId, kind: u8) -> Offer {
    let header = reference::header(db, item);
    let lines = header.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    let detail = lines.collect::<Vec<_>>().join(" ").replace("( ", "(").replace(", )", ")");
    Offer { detail, documentation: reference::documentation(db, item), ..plain(label, kind) }
}

fn field(db: &dyn Db, name: &str, field: &Field, suffix: &'static str) -> Offer {
    let documentation = documentation_of(db, Symbol::Field(field.declared.0, field.declared.1));
    Offer {
        detail: field.ty.present().base().widened().to_string(),
        documentation,
        suffix,
        ..plain(name, FIELD)
    }
}

/// The first answer that a draft of the file at `path` gives.
fn in_drafts<T>(
    files: impl Files + 'static,
    path: &Path,
    text: &str,
    offset: u32,
    ask: impl Fn(&dyn Db, SourceFile) -> Option<T>,
) -> Option<T> {
    let mut db = Database::new(files);
    drafts(text, offset as usize).find_map(|draft| {
        let file = db.set_text(path, &draft);
        ask(&db, file)
    })
}

fn offers_in_drafts(
    files: impl Files + 'static,
    path: &Path,
    text: &str,
    offset: u32,
) -> (u32, Vec<Offer>) {
    in_drafts(files, path, text, offset, |db, file| {
        Some(offers(db, file, offset)).filter(|(_, offers)| !offers.is_empty())
    })
    .unwrap_or((offset, Vec::new()))
}

/// For the REPL: where the word at the end of `text` starts, and what it may become.
pub fn completions_at(path: &Path, text: &str) -> (usize, Vec<String>) {
    let (start, offers) = offers_in_drafts(nodecfg_compiler::Disk, path, text, text.len() as u32);
    let typed = &text[start as usize..];
    (
        start as usize,
        offers
            .into_iter()
            .filter(|offer| offer.label.starts_with(typed))
            .map(|offer| offer.label + offer.suffix)
            .collect(),
    )
}

pub fn complete(snapshot: &Snapshot, file: SourceFile, offset: u32) -> Value {
    if file.is_std(&snapshot.db) {
        return json!([]);
    }
    let (start, offers) = offers_in_drafts(
        snapshot.documents.clone(),
        file.path(&snapshot.db),
        source_text(&snapshot.db, file),
        offset,
    );
    let replaced = range(&snapshot.db, file, Span { start, end: offset });
    let item = |(index, offer): (usize, Offer)| {
        json!({
            "label": offer.label,
            "kind": offer.kind,
            "detail": offer.detail,
            "documentation": { "kind": "markdown", "value": offer.documentation },
            "sortText": format!("{index:05}"),
            "textEdit": { "range": replaced, "newText": offer.label.clone() + offer.suffix },
        })
    };
    offers.into_iter().enumerate().map(item).collect()
}

/// Where the text to replace starts, and what may stand there, likeliest first.
fn offers(db: &dyn Db, file: SourceFile, offset: u32) -> (u32, Vec<Offer>) {
    let Some(item) = Item::at(db, file, offset) else { return (offset, Vec::new()) };
    let text = source_text(db, file);
    let tokens = nodecfg_grammar::lex(&text[item.id.span(db).range()]);
    let Some(at) =
        tokens.iter().position(|token| token.span.shifted(item.base).touches(offset + 1))
    else {
        return (offset, Vec::new());
    };
    let start = tokens[at].span.start + item.base;
    match tokens[at].kind {
        Kind::String => {
            let start = start + text[start as usize..].find('"').unwrap_or(0) as u32 + 1;
            (
                start.min(offset),
                in_string(&item, offset, text.get(start as usize..offset as usize).unwrap_or("")),
            )
        }
        Kind::Word => {
            let before = |distance: usize| {
                at.checked_sub(distance).map(|index| {
                    (tokens[index].kind, &text[tokens[index].span.shifted(item.base).range()])
                })
            };
            (start, at_word(&item, offset, before(1), before(2)))
        }
        _ => (offset, Vec::new()),
    }
}

fn in_string(item: &Item, offset: u32, typed: &str) -> Vec<Offer> {
    let (db, expected) = (item.db, item.expected());
    let wanted = item
        .around(offset + 1)
        .next()
        .and_then(|(node, _)| expected.get(&node))
        .map(|ty| ty.present().base());
    let is_import = item.id.kind(db) == ItemKind::Import;
    if !is_import && wanted != Some(&Type::Path) {
        return wanted
            .and_then(Type::members)
            .unwrap_or_default()
            .iter()
            .map(|member| plain(member.as_str(), MEMBER))
            .collect();
    }
    let folder = typed.rfind('/').map_or("./", |end| &typed[..=end]);
    let own = item.id.file(db).path(db);
    let entries = std::fs::read_dir(own.with_file_name(folder))
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.path() != own);
    let names = entries.map(|entry| {
        format!(
            "{}{}",
            entry.file_name().to_string_lossy(),
            if entry.path().is_dir() { "/" } else { "" }
        )
    });
    let mut names: Vec<String> = names
        .filter(|name| {
            !name.starts_with('.')
                && (!is_import || name.ends_with('/') || name.ends_with(".nodecfg"))
        })
        .collect();
    names.sort();
    let modules =
        nodecfg_stdlib::modules().filter(|_| is_import).map(|module| plain(module, MODULE));
    modules.chain(names.iter().map(|name| plain(format!("{folder}{name}"), FILE))).collect()
}

fn at_word(
    item: &Item,
    offset: u32,
    previous: Option<(Kind, &str)>,
    earlier: Option<(Kind, &str)>,
) -> Vec<Offer> {
    let (db, file) = (item.db, item.id.file(item.db));
    let innermost = item
        .around(offset + 1)
        .find(|(_, expr)| matches!(expr, Expr::Name(_) | Expr::Field { .. }));
    let is_after_dot = matches!(previous, Some((Kind::Dot | Kind::QuestionDot, _)));
    match innermost {
        Some((_, Expr::Field { base, .. })) if is_after_dot => match item.names.meaning(*base) {
            Meaning::Module(import) => members(
                db,
                module_file(db, import),
                &[Namespace::Callable, Namespace::Value],
                false,
            ),
            _ => of_value(db, &item.types.nodes[base.index()]),
        },
        _ if is_after_dot => {
            let import = earlier.and_then(|(_, name)| scope(db, file).get(Namespace::Module, name));
            members(
                db,
                import.and_then(|import| module_file(db, import)),
                &[Namespace::Type],
                false,
            )
        }
        None if matches!(previous, Some((Kind::Colon | Kind::Arrow | Kind::Less, _)))
            || item.id.kind(db) == ItemKind::Type
                && matches!(previous, Some((Kind::Assign, _))) =>
        {
            let primitives = PRIMITIVE_TYPES.iter().map(|name| plain(*name, STRUCT));
            primitives
                .chain(members(db, Some(file), &[Namespace::Type, Namespace::Module], true))
                .chain(members(db, Some(db.builtins()), &[Namespace::Type], false))
                .collect()
        }
        _ if matches!(
            previous,
            Some(
                (Kind::Let | Kind::Fn | Kind::For, _)
                    | (Kind::Word, "role" | "runner" | "param" | "type" | "hook" | "as")
            )
        ) =>
        {
            Vec::new()
        }
        _ => {
            let starts_entry = matches!(
                previous,
                None | Some((Kind::Newline | Kind::OpenBrace | Kind::OpenParen | Kind::Comma, _))
            );
            let keys = if starts_entry { missing_keys(item, offset) } else { Vec::new() };
            if !keys.is_empty() && innermost.is_none() {
                return keys;
            }
            keys.into_iter()
                .chain(in_scope(item, offset, innermost.map(|(node, _)| node)))
                .collect()
        }
    }
}

fn members(
    db: &dyn Db,
    file: Option<SourceFile>,
    namespaces: &[Namespace],
    with_private: bool,
) -> Vec<Offer> {
    let entries = file.into_iter().flat_map(|file| {
        namespaces.iter().flat_map(move |namespace| {
            scope(db, file).entries(*namespace).map(move |entry| (*namespace, entry))
        })
    });
    let offer = |(namespace, (name, item)): (Namespace, (&str, ItemId))| {
        let kind = match namespace {
            Namespace::Value => VARIABLE,
            Namespace::Callable => FUNCTION,
            Namespace::Type => STRUCT,
            Namespace::Module => MODULE,
        };
        declared(db, name, item, kind)
    };
    entries
        .filter(|(_, (name, _))| with_private || !name.starts_with('_'))
        .take(2000)
        .map(offer)
        .collect()
}

fn of_value(db: &dyn Db, ty: &Type) -> Vec<Offer> {
    let fields = match ty.present().base() {
        Type::Record(record) => {
            record.fields.iter().map(|(name, known)| field(db, name, known, "")).collect()
        }
        Type::Hook => vec![plain("name", FIELD), plain("command", FIELD)],
        _ => Vec::new(),
    };
    let builtins = scope(db, db.builtins()).entries(Namespace::Callable);
    let methods = builtins.filter_map(|(name, item)| {
        Some((
            method_prefixes(ty.present()).iter().find_map(|prefix| name.strip_prefix(prefix))?,
            item,
        ))
    });
    fields.into_iter().chain(methods.map(|(name, item)| declared(db, name, item, METHOD))).collect()
}

/// The parameters of the call, or the fields of the record, that the cursor could start naming.
fn missing_keys(item: &Item, offset: u32) -> Vec<Offer> {
    let (db, file) = (item.db, item.id.file(item.db));
    let is_inside = |node: NodeId| {
        item.span(node).start < offset && offset + (WORD.len() as u32) < item.span(node).end + 1
    };
    let is_bracket = |expr: &Expr| {
        matches!(
            expr,
            Expr::Call { .. } | Expr::Record(_) | Expr::List(_) | Expr::Block(_) | Expr::Error
        )
    };
    let is_word = |node: NodeId| {
        nodecfg_grammar::is_identifier(&source_text(db, file)[item.span(node).range()])
    };
    let Some((node, expr)) = item
        .around(offset + 1)
        .find(|(node, expr)| is_inside(*node) && is_bracket(expr) && !is_word(*node))
    else {
        return Vec::new();
    };
    if let (Expr::Call { arguments, .. }, Some(callee)) = (expr, item.callee(node)) {
        let others = arguments
            .iter()
            .enumerate()
            .filter(|(_, argument)| !item.span(argument.value).touches(offset + 1));
        let given: Vec<usize> =
            others.filter_map(|(index, argument)| callee.position(index, argument)).collect();
        let params = callee
            .callable
            .params
            .iter()
            .enumerate()
            .skip(callee.implied)
            .filter(|(position, _)| !given.contains(position));
        return params.map(|(_, (name, param))| field(db, name, param, " = ")).collect();
    }
    // A key without its value does not parse, so the record is an error here, and its text is read.
    let tokens = source_text(db, file)[item.span(node).range()].to_owned();
    let is_given = |name: &str| {
        tokens.match_indices(name).any(|(at, _)| {
            !tokens[..at].ends_with(char::is_alphanumeric)
                && tokens[at + name.len()..].trim_start().starts_with('=')
        })
    };
    match item.expected().get(&node).map(|ty| ty.present().base()) {
        Some(Type::Record(record)) if !matches!(expr, Expr::Block(_)) => record
            .fields
            .iter()
            .filter(|(name, _)| !is_given(name))
            .map(|(name, known)| field(db, name, known, " = "))
            .collect(),
        _ => Vec::new(),
    }
}

fn in_scope(item: &Item, offset: u32, node: Option<NodeId>) -> Vec<Offer> {
    let (db, tree) = (item.db, &item.parsed.tree);
    let expected = item.expected();
    let literals =
        node.and_then(|node| expected.get(&node)?.present().members()).unwrap_or_default();
    let mut offers: Vec<Offer> =
        literals.iter().map(|member| plain(format!("\"{member}\""), MEMBER)).collect();
    let mut binders: Vec<NodeId> = Vec::new();
    let mut is_statement = false;
    for (_, expr) in item.around(offset + 1) {
        let headers: Vec<_> = match expr {
            Expr::For { header, .. } => vec![header],
            Expr::Comprehension { clauses, .. } => clauses
                .iter()
                .filter_map(
                    |clause| if let Clause::For(header) = clause { Some(header) } else { None },
                )
                .collect(),
            _ => Vec::new(),
        };
        binders.extend(
            headers
                .iter()
                .flat_map(|header| header.key.iter().chain([&header.item]))
                .map(|name| name.id),
        );
        if let Expr::Block(lines) = expr {
            is_statement |= node.is_some_and(|node| lines.contains(&node));
            let before = lines.iter().rev().filter(|line| item.span(**line).end < offset);
            binders.extend(before.filter_map(|line| {
                if let Expr::Let(binding) = &tree[*line] { Some(binding.name.id) } else { None }
            }));
        }
    }
    match &tree.declaration {
        Declaration::Callable(callable) => {
            binders.extend(callable.params.iter().map(|param| param.name.id))
        }
        Declaration::Type { ty, refinement: Some(_), .. } => binders.push(ty.id),
        _ => {}
    }
    let slots = binders.into_iter().filter_map(|binder| {
        if let Meaning::Local(slot) = item.names.meaning(binder) {
            Some(slot as usize)
        } else {
            None
        }
    });
    offers.extend(slots.map(|slot| Offer {
        detail: item.types.locals[slot].widened().to_string(),
        ..plain(item.names.locals[slot].name.as_str(), VARIABLE)
    }));
    offers.extend(members(
        db,
        Some(item.id.file(db)),
        &[Namespace::Value, Namespace::Callable, Namespace::Module],
        true,
    ));
    offers.extend(members(db, Some(db.builtins()), &[Namespace::Callable], false));
    let keywords = match &tree.declaration {
        Declaration::Statement(statement) if Some(*statement) == node => DECLARATIONS,
        _ if is_statement => STATEMENTS,
        _ => &["true", "false", "null", "not", "if", "match"],
    };
    offers.extend(keywords.iter().map(|word| plain(*word, KEYWORD)));
    offers
}

pub fn signature_help(snapshot: &Snapshot, file: SourceFile, offset: u32) -> Option<Value> {
    let (db, text) = (&snapshot.db, source_text(&snapshot.db, file));
    let is_whole = Item::at(db, file, offset)?.parsed.errors.is_empty();
    if is_whole || file.is_std(db) {
        return signature_at(db, file, offset);
    }
    // Where an argument is there already, the first draft has a word too many, and the next serves.
    in_drafts(snapshot.documents.clone(), file.path(db), text, offset, |db, file| {
        signature_at(db, file, offset)
    })
}

fn signature_at(db: &dyn Db, file: SourceFile, offset: u32) -> Option<Value> {
    let item = Item::at(db, file, offset)?;
    let (call, arguments) = item.around(offset).find_map(|(node, expr)| match expr {
        Expr::Call { callee, arguments }
            if item.span(*callee).end < offset && offset < item.span(node).end =>
        {
            Some((node, arguments))
        }
        _ => None,
    })?;
    let callee = item.callee(call)?;
    let is_passed = |argument: &&Argument| {
        let between = item.span(argument.value).end as usize..offset as usize;
        source_text(db, file).get(between).is_some_and(|text| text.contains(','))
    };
    let index = arguments.iter().take_while(is_passed).count();
    let active = arguments
        .get(index)
        .and_then(|argument| callee.position(index, argument))
        .unwrap_or(index + callee.implied)
        - callee.implied;
    let declared = parsed(db, callee.item);
    let Declaration::Callable(written) = &declared.tree.declaration else { return None };
    let params = written.params.iter().skip(callee.implied).map(|param| {
        let span = Span {
            start: declared.span(param.name.id).start,
            end: declared.span(param.default.unwrap_or(param.ty.id)).end,
        };
        (
            reference::public_text(db, callee.item, span),
            documentation_of(db, Symbol::Field(callee.item, param.name.id)),
        )
    });
    let (labels, documentation): (Vec<String>, Vec<String>) = params.unzip();
    let header = reference::header(db, callee.item);
    let name =
        header.split('(').next().and_then(|start| start.rsplit([' ', '.']).next()).unwrap_or("");
    let signature = json!({
        "label": format!("{name}({})", labels.join(", ")),
        "documentation": { "kind": "markdown", "value": reference::documentation(db, callee.item) },
        "parameters": labels.iter().zip(documentation).map(|(label, text)| json!({ "label": label, "documentation": text })).collect::<Value>(),
    });
    Some(json!({ "signatures": [signature], "activeSignature": 0, "activeParameter": active }))
}
