//! MIME user data, framed byte for byte as Terraform's `cloudinit_config` frames it.

use memchr::memmem;

use super::quote::base64_lines;
use crate::diagnostic::{Code, Diagnostic};
use crate::plan::Content;
use crate::value::{Text, Value};

pub(super) struct Part<'a> {
    pub content_type: &'a str,
    pub filename: Option<String>,
    pub merge_type: Option<&'a str>,
    pub content: Content<'a>,
}

impl Part<'_> {
    /// cloud-init drops or garbles a part that is not ASCII, unless it is base64.
    pub fn is_encoded(&self) -> bool {
        !self.content.bytes().is_ascii() || memchr::memchr(0, self.content.bytes()).is_some()
    }

    fn holds(&self, text: &str) -> bool {
        memmem::find(self.content.bytes(), text.as_bytes()).is_some()
    }

    fn has_line(&self, start: &str) -> bool {
        !self.is_encoded()
            && (self.content.bytes().starts_with(start.as_bytes())
                || self.holds(&format!("\n{start}"))
                || self.holds(&format!("\r{start}")))
    }
}

pub(super) fn boundary(parts: &[Part], written: Option<&Value>) -> Result<String, Diagnostic> {
    if let Some(written) = written {
        let line = format!("--{}", written.str());
        if parts.iter().any(|part| part.has_line(&line)) {
            let message = format!(
                "a part has a line that starts with `{line}`, and cloud-init would cut it there"
            );
            return Err(Diagnostic::error(
                Code::BoundaryClash,
                written.origin,
                message,
                "choose another boundary, or leave it out",
            ));
        }
        return Ok(written.str().to_owned());
    }
    let mut boundary = "MIMEBOUNDARY".to_owned();
    while let Some(part) = parts.iter().find(|part| part.holds(&boundary)) {
        boundary = format!(
            "BOUNDARY-{}",
            &crate::sha256(&[boundary.as_bytes(), part.content.bytes()].concat())[..16]
        );
    }
    Ok(boundary)
}

pub(super) fn frame(parts: &[Part], boundary: &str) -> Text {
    if parts.is_empty() {
        return Text::default();
    }
    let mut out =
        Text::with_capacity(parts.iter().map(|part| part.content.bytes().len() + 200).sum());
    let head =
        ["Content-Type: multipart/mixed; boundary=\"", boundary, "\"\nMIME-Version: 1.0\r\n\r\n"];
    head.into_iter().for_each(|piece| out.push(piece));
    for part in parts {
        let mut line =
            |pieces: &[&str]| pieces.iter().chain(&["\r\n"]).for_each(|piece| out.push(piece));
        line(&["--", boundary]);
        if let Some(name) = &part.filename {
            line(&["Content-Disposition: attachment; filename=\"", name, "\""]);
        }
        let is_encoded = part.is_encoded();
        line(&["Content-Transfer-Encoding: ", if is_encoded { "base64" } else { "7bit" }]);
        line(&["Content-Type: ", part.content_type]);
        line(&["Mime-Version: 1.0"]);
        if let Some(merge_type) = part.merge_type {
            line(&["X-Merge-Type: ", merge_type]);
        }
        line(&[]);
        match &part.content {
            Content::Text(text) if !is_encoded => out.append(text),
            Content::Binary(bytes) if !is_encoded => out.push(&String::from_utf8_lossy(bytes)),
            content => {
                let mut encoded = String::new();
                base64_lines(content.bytes(), "\r\n", &mut encoded);
                out.push(encoded.trim_end());
            }
        }
        out.push("\r\n");
    }
    ["--", boundary, "--\r\n"].into_iter().for_each(|piece| out.push(piece));
    out
}
