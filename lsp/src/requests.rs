//! Which function answers which request.

use nodecfg_compiler::parse::source_text;
use nodecfg_grammar::Span;
use serde_json::{Value, json};

use crate::document::Snapshot;
use crate::positions::{file_at, offset_in, path_of, range};
use crate::signature_help::signature_help;
use crate::{completion, diagnostics, hints, navigation, outline, roles};

pub fn capabilities() -> Value {
    json!({
        "serverInfo": { "name": "nodecfg", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": {
            "positionEncoding": "utf-16",
            "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
            "textDocumentSync": { "openClose": true, "change": 2, "save": true },
            "completionProvider": { "triggerCharacters": [".", "\"", "/", "{"] },
            "signatureHelpProvider": { "triggerCharacters": ["(", ","] },
            "hoverProvider": true,
            "definitionProvider": true,
            "referencesProvider": true,
            "renameProvider": { "prepareProvider": true },
            "documentSymbolProvider": true,
            "workspaceSymbolProvider": true,
            "foldingRangeProvider": true,
            "documentFormattingProvider": true,
            "codeActionProvider": { "codeActionKinds": ["quickfix"] },
            "codeLensProvider": {},
            "inlayHintProvider": true,
            "semanticTokensProvider": { "legend": { "tokenTypes": hints::TOKEN_TYPES, "tokenModifiers": ["defaultLibrary"] }, "full": true },
        },
    })
}

pub fn document_of(parameters: &Value) -> &Value {
    parameters["textDocument"].get("uri").unwrap_or(&parameters["uri"])
}

/// Nothing if the method is not known; an error says why the request is refused.
pub fn answer(
    snapshot: &Snapshot,
    method: &str,
    parameters: &Value,
) -> Option<Result<Value, String>> {
    if method == "workspace/symbol" {
        return Some(Ok(outline::search(snapshot, parameters["query"].as_str().unwrap_or(""))));
    }
    let db = &snapshot.db;
    let file = file_at(db, &path_of(document_of(parameters)));
    let text = source_text(db, file);
    let offset = |position: &Value| offset_in(text, position) as u32;
    let (cursor, start, end) = (
        offset(&parameters["position"]),
        offset(&parameters["range"]["start"]),
        offset(&parameters["range"]["end"]),
    );
    let answer = match method.trim_start_matches("textDocument/") {
        "completion" => completion::complete(snapshot, file, cursor),
        "signatureHelp" => signature_help(snapshot, file, cursor).into(),
        "hover" => hints::hover(db, file, cursor).into(),
        "inlayHint" => hints::inlay_hints(db, file, Span { start, end }),
        "semanticTokens/full" => hints::semantic_tokens(db, file),
        "definition" => navigation::definition(db, file, cursor).into(),
        "references" => navigation::references(
            snapshot,
            file,
            cursor,
            parameters["context"]["includeDeclaration"] != false,
        ),
        "prepareRename" => {
            return Some(
                navigation::renamable(db, file, cursor).map(|(span, _)| range(db, file, span)),
            );
        }
        "rename" => {
            return Some(navigation::rename(
                snapshot,
                file,
                cursor,
                parameters["newName"].as_str().unwrap_or(""),
            ));
        }
        "documentSymbol" => outline::symbols(db, file),
        "foldingRange" => outline::folds(db, file),
        "formatting" => {
            let is_crlf = snapshot
                .documents
                .0
                .get(file.path(db))
                .is_some_and(|document| document.text.contains("\r\n"));
            let formatted = nodecfg_grammar::format(text).filter(|formatted| formatted != text);
            let formatted =
                formatted.map(|new| if is_crlf { new.replace('\n', "\r\n") } else { new });
            formatted.iter().map(|new| json!({ "range": range(db, file, Span::new(0, text.len())), "newText": new })).collect()
        }
        "codeAction" | "codeLens" if file.is_std(db) => json!([]),
        "codeAction" => diagnostics::quick_fixes(snapshot, file, start, end),
        "codeLens" => roles::lenses(snapshot, file),
        "nodecfg/preview" => {
            roles::preview(snapshot, file, parameters["role"].as_str().unwrap_or(""))
        }
        _ => return None,
    };
    Some(Ok(answer))
}
