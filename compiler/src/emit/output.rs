//! A finished output.

use std::sync::Arc;

use ecow::EcoString;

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
    Bytes(Arc<Vec<u8>>),
}

impl Output {
    pub(super) fn text(name: &str, text: EcoString) -> Output {
        Output {
            name: name.into(),
            body: Body::Text(text),
            is_executable: false,
            limit: None,
            destinations: Vec::new(),
        }
    }

    pub(super) fn binary(name: &str, bytes: Arc<Vec<u8>>) -> Output {
        Output {
            name: name.into(),
            body: Body::Bytes(bytes),
            is_executable: false,
            limit: None,
            destinations: Vec::new(),
        }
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

    pub fn bytes(&self) -> &[u8] {
        match &self.body {
            Body::Text(text) => text.as_bytes(),
            Body::Bytes(bytes) => bytes,
        }
    }

    /// Unless it is binary.
    pub fn as_text(&self) -> Option<&str> {
        match &self.body {
            Body::Text(text) => Some(text),
            Body::Bytes(bytes) => std::str::from_utf8(bytes).ok(),
        }
    }
}
