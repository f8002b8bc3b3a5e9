//! The protocol's positions, which count UTF-16 units, and its URIs.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use ::line_index::WideEncoding;
use nodecfg_compiler::{Db, Location, SourceFile, line_index, normalized};
use nodecfg_grammar::Span;
use serde_json::{Value, json};
use url::Url;

/// Where the standard library is unpacked, so that any editor can open it.
static STD_FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let cache = std::env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".cache")));
    cache.unwrap_or_else(std::env::temp_dir).join("nodecfg").join(env!("CARGO_PKG_VERSION"))
});

/// A document that is in no file gets a path that nothing else has.
pub fn path_of(uri: &Value) -> PathBuf {
    let uri = uri.as_str().unwrap_or("");
    let path = Url::parse(uri).ok().and_then(|url| url.to_file_path().ok());
    normalized(
        &path.unwrap_or_else(|| {
            std::env::temp_dir().join(uri.replace(['/', ':'], "-") + ".nodecfg")
        }),
    )
}

pub fn is_unpacked_std(path: &Path) -> bool {
    path.starts_with(&*STD_FOLDER)
}

pub fn file_at(db: &dyn Db, path: &Path) -> SourceFile {
    let in_std = path
        .strip_prefix(&*STD_FOLDER)
        .ok()
        .and_then(|name| db.std_file(&name.to_string_lossy().replace('\\', "/")));
    in_std.unwrap_or_else(|| db.file(path))
}

pub fn uri_of(db: &dyn Db, file: SourceFile) -> String {
    let path = STD_FOLDER.join(file.path(db));
    let text = nodecfg_compiler::parse::source_text(db, file);
    if file.is_std(db) && std::fs::read_to_string(&path).ok().as_deref() != Some(text) {
        // If this fails, the editor says that it cannot open the file.
        _ = path
            .parent()
            .map_or(Ok(()), std::fs::create_dir_all)
            .and_then(|()| std::fs::write(&path, text));
    }
    Url::from_file_path(&path).map(String::from).unwrap_or_default()
}

/// Clamped to the line, and to the text.
pub fn offset_in(text: &str, position: &Value) -> usize {
    let number = |key: &str| position[key].as_u64().unwrap_or(0) as usize;
    let start = match number("line").checked_sub(1) {
        Some(before) => {
            memchr::memchr_iter(b'\n', text.as_bytes()).nth(before).map_or(text.len(), |at| at + 1)
        }
        None => 0,
    };
    let line = text[start..].lines().next().unwrap_or("");
    let mut units = 0;
    let mut characters = line.char_indices().skip_while(|(_, character)| {
        units += character.len_utf16();
        units <= number("character")
    });
    start + characters.next().map_or(line.len(), |(at, _)| at)
}

pub fn line_and_character(db: &dyn Db, file: SourceFile, offset: u32) -> (u32, u32) {
    let index = line_index(db, file);
    let wide = index
        .try_line_col(offset.into())
        .and_then(|position| index.to_wide(WideEncoding::Utf16, position));
    wide.map_or((0, 0), |wide| (wide.line, wide.col))
}

pub fn position(db: &dyn Db, file: SourceFile, offset: u32) -> Value {
    let (line, character) = line_and_character(db, file, offset);
    json!({ "line": line, "character": character })
}

pub fn range(db: &dyn Db, file: SourceFile, span: Span) -> Value {
    json!({ "start": position(db, file, span.start), "end": position(db, file, span.end) })
}

pub fn location(db: &dyn Db, location: Location) -> Value {
    json!({ "uri": uri_of(db, location.file), "range": range(db, location.file, location.span) })
}
