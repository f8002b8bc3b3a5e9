//! All outputs as one JSON object.

use std::borrow::Cow;
use std::io::Write;

use anyhow::Result;
use base64::prelude::*;
use nodecfg_compiler::{Build, Output};
use rayon::prelude::*;

const OUTPUTS_PER_BUFFER: usize = 32;

pub fn print(build: &Build) -> Result<()> {
    let outputs: Vec<_> = build.outputs().collect();
    let mut out = std::io::stdout().lock();
    out.write_all(b"{")?;
    // Threads encode a batch at a time, into buffers that are used again.
    let mut buffers = vec![Vec::new(); 16];
    let mut skipped = ",".len();
    for batch in outputs.chunks(OUTPUTS_PER_BUFFER * buffers.len()) {
        let encode = |(buffer, outputs): (&mut Vec<u8>, &[(String, &Output)])| {
            buffer.clear();
            outputs.iter().for_each(|(name, output)| json_member(name, output, buffer));
        };
        if batch.len() <= OUTPUTS_PER_BUFFER {
            encode((&mut buffers[0], batch));
        } else {
            buffers.par_iter_mut().zip(batch.par_chunks(OUTPUTS_PER_BUFFER)).for_each(encode);
        }
        for buffer in &buffers[..batch.len().div_ceil(OUTPUTS_PER_BUFFER)] {
            out.write_all(&buffer[std::mem::take(&mut skipped)..])?;
        }
    }
    out.write_all(b"\n}\n")?;
    Ok(out.flush()?)
}

/// With a comma before it.
fn json_member(name: &str, output: &Output, out: &mut Vec<u8>) {
    let (name, value): (Cow<str>, Cow<str>) = match output.as_text() {
        Some(text) => (name.into(), text),
        None => (format!("{name}.base64").into(), BASE64_STANDARD.encode(output.bytes()).into()),
    };
    for (before, text) in [(",\n  ", name), (": ", value)] {
        out.extend_from_slice(before.as_bytes());
        // The most that escaping can need, which the crate leaves to its caller.
        out.reserve(text.len() * 6 + 64);
        json_escape_simd::escape_into(&text, out);
    }
}
