//! A finished output.

use std::borrow::Cow;
use std::sync::Arc;

use ecow::EcoString;

use super::bash::Listing;
use crate::plan::Content;
use crate::value::{Kind, Value};

#[derive(Clone)]
pub struct Output {
    /// Its path below the role's folder, with `/` between names.
    pub name: EcoString,
    body: Body,
    pub is_executable: bool,
    /// The most bytes that its consumer takes.
    pub limit: Option<usize>,
    /// For a staged object, the URLs that a loader fetches it from.
    pub destinations: Vec<String>,
}

#[derive(Clone)]
enum Body {
    Text(EcoString),
    /// Text before and after a script. Held whole, such outputs would be half of a build's memory.
    Around(EcoString, Arc<Listing>, EcoString),
    Bytes(Arc<Vec<u8>>),
}

impl Output {
    fn new(name: &str, body: Body) -> Output {
        Output {
            name: name.into(),
            body,
            is_executable: false,
            limit: None,
            destinations: Vec::new(),
        }
    }

    pub(super) fn text(name: &str, text: EcoString) -> Output {
        Output::new(name, Body::Text(text))
    }

    pub(super) fn binary(name: &str, bytes: Arc<Vec<u8>>) -> Output {
        Output::new(name, Body::Bytes(bytes))
    }

    /// As `text`, but keeps no copy of the script if the text holds it.
    pub(super) fn around(name: &str, text: EcoString, script: Option<Arc<Listing>>) -> Output {
        let shared = script.and_then(|script| {
            let (before, after) = memchr::memchr_iter(b'#', text.as_bytes()).find_map(|start| {
                let (before, rest) = text.split_at(start);
                Some((
                    before,
                    script.pieces().try_fold(rest, |rest, piece| rest.strip_prefix(piece))?,
                ))
            })?;
            Some(Body::Around(before.into(), script, after.into()))
        });
        Output::new(name, shared.unwrap_or(Body::Text(text)))
    }

    /// `content` has no late value.
    pub(super) fn of_content(name: &str, content: &Value) -> Output {
        match (&content.kind, Content::of(content)) {
            (Kind::Bytes(bytes), _) => Output::binary(name, bytes.clone()),
            (_, Content::Text(text)) => Output {
                is_executable: content.script().is_some(),
                ..Output::text(name, text.into_known_part())
            },
            (_, Content::Binary(bytes)) => Output::binary(name, Arc::new(bytes.to_vec())),
        }
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        match &self.body {
            Body::Around(before, script, after) => {
                pieces(before, script, after).map(str::len).sum()
            }
            _ => self.bytes().len(),
        }
    }

    pub fn bytes(&self) -> Cow<'_, [u8]> {
        match &self.body {
            Body::Text(text) => text.as_bytes().into(),
            Body::Around(before, script, after) => {
                joined(before, script, after).into_bytes().into()
            }
            Body::Bytes(bytes) => bytes[..].into(),
        }
    }

    /// Unless it is binary.
    pub fn as_text(&self) -> Option<Cow<'_, str>> {
        match &self.body {
            Body::Text(text) => Some(text.as_str().into()),
            Body::Around(before, script, after) => Some(joined(before, script, after).into()),
            Body::Bytes(bytes) => std::str::from_utf8(bytes).ok().map(Cow::from),
        }
    }
}

fn pieces<'a>(
    before: &'a str,
    script: &'a Listing,
    after: &'a str,
) -> impl Iterator<Item = &'a str> {
    [before].into_iter().chain(script.pieces()).chain([after])
}

fn joined(before: &str, script: &Listing, after: &str) -> String {
    pieces(before, script, after).collect::<Vec<_>>().concat()
}
