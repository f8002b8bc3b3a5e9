//! Jinja templates, rendered by minijinja.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Object, ObjectRepr, ValueKind};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, UndefinedBehavior};
use nodecfg_grammar::Span;

use super::refuse;
use crate::diagnostic::words::{excerpt, listed};
use crate::diagnostic::{Code, Diagnostic, Origin};
use crate::value::{Kind, MAX_BYTES, Text, Value};

/// Bash's `${#` would open a comment, so it is swapped for this, which is as long.
const BASH_LENGTH: (&str, &str) = ("${#", "${\u{1}");
const FUEL: u64 = 50_000_000;

/// Stands for a late value. Printing it leaves a marker; any other use is noticed.
#[derive(Debug)]
struct Late {
    index: usize,
    misused: Arc<AtomicBool>,
}

impl Late {
    fn misuse<T>(&self, answer: T) -> T {
        self.misused.store(true, Ordering::Relaxed);
        answer
    }
}

impl Object for Late {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        self.misuse(ObjectRepr::Plain)
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.misuse(true)
    }

    fn render(self: &Arc<Self>, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.misuse(Ok(()))
    }
}

pub(crate) fn render(source: &str, origin: Origin, values: &Value) -> Result<Text, Diagnostic> {
    if values.map().is_none() {
        return Err(refuse(
            values,
            format!("a template's values are a record, not {}", values.describe()),
            "write `{ name = value }`",
        ));
    }
    let (mut late, misused) = (Vec::new(), Arc::new(AtomicBool::new(false)));
    let context = convert(values, &mut late, &misused)?;
    let hidden = source.replace(BASH_LENGTH.0, BASH_LENGTH.1);
    let mut output = Bounded(Vec::new());
    let result = environment().and_then(|jinja| {
        jinja.template_from_str(&hidden)?.render_captured_to(context, &mut output).map(drop)
    });
    if let Some(value) = late.first().filter(|_| misused.load(Ordering::Relaxed)) {
        let help = "write `{{ name }}` alone: no filter, test or comparison can see a value that does not exist yet";
        return Err(Diagnostic::error(
            Code::LateValue,
            value.origin,
            "a template can only print a late value whole",
            help,
        ));
    }
    result.map_err(|error| describe(&error, source, origin, values))?;
    let output = String::from_utf8_lossy(&output.0).replace(BASH_LENGTH.1, BASH_LENGTH.0);
    let mut text = Text::default();
    for (index, piece) in output.split('\0').enumerate() {
        match piece.parse().ok().and_then(|number: usize| late.get(number)) {
            _ if index % 2 == 0 => text.push(piece),
            Some(value) => value.print(&mut text),
            None => {
                return Err(Diagnostic::error(
                    Code::Template,
                    origin,
                    "a template cannot write a NUL character",
                    "use `embed` for binary files",
                ));
            }
        }
    }
    Ok(text)
}

fn environment() -> Result<Environment<'static>, Error> {
    let mut jinja = Environment::new();
    jinja.set_syntax(SyntaxConfig::builder().keep_trailing_newline(true).build()?);
    jinja.set_undefined_behavior(UndefinedBehavior::Strict);
    jinja.set_auto_escape_callback(|_| AutoEscape::None);
    jinja.set_debug(true);
    jinja.set_fuel(Some(FUEL));
    jinja.set_formatter(|out, _, value| {
        let unprintable = |what: &'static str| Err(Error::new(ErrorKind::InvalidOperation, what));
        if let Some(late) = value.downcast_object_ref::<Late>() {
            return Ok(write!(out, "\0{}\0", late.index)?);
        }
        match value.kind() {
            ValueKind::Undefined => Err(ErrorKind::UndefinedError.into()),
            ValueKind::None => unprintable("null cannot be printed; test it with `is none`"),
            ValueKind::Seq | ValueKind::Map | ValueKind::Iterable => {
                unprintable("a list or a map cannot be printed; use `| join` or `| tojson`")
            }
            ValueKind::Bool => Ok(write!(out, "{}", value.is_true())?),
            _ => Ok(write!(out, "{value}")?),
        }
    });
    Ok(jinja)
}

fn convert(
    value: &Value,
    late: &mut Vec<Value>,
    misused: &Arc<AtomicBool>,
) -> Result<minijinja::Value, Diagnostic> {
    Ok(match value.plain() {
        Kind::Bool(value) => (*value).into(),
        Kind::Int(number) => (*number).into(),
        Kind::Float(number) => (*number).into(),
        Kind::String(text) if text.contains('\0') => {
            return Err(refuse(
                value,
                "a template's value cannot hold a NUL character",
                "remove it",
            ));
        }
        Kind::String(text) => text.as_str().into(),
        Kind::Text(_) => {
            late.push(value.clone());
            minijinja::Value::from_object(Late { index: late.len() - 1, misused: misused.clone() })
        }
        Kind::List(_) => value
            .items()
            .iter()
            .map(|item| convert(item, late, misused))
            .collect::<Result<Vec<_>, _>>()?
            .into(),
        Kind::Map(_) => {
            let entries = value
                .entries()
                .map(|(key, item)| Ok((key.to_string(), convert(item, late, misused)?)));
            minijinja::Value::from_pairs(entries.collect::<Result<Vec<_>, Diagnostic>>()?)
        }
        _ => ().into(),
    })
}

fn describe(error: &Error, source: &str, origin: Origin, values: &Value) -> Diagnostic {
    let range = error.range().filter(|range| source.get(range.clone()).is_some()).unwrap_or(0..0);
    let place = origin.within(Span::new(range.start, range.end));
    let detail = error.detail().map_or_else(|| error.kind().to_string(), str::to_owned);
    let names = || values.entries().map(|(name, _)| name.as_str());
    match error.kind() {
        ErrorKind::UndefinedError => {
            let name = detail.split('`').nth(1).unwrap_or(&source[range]);
            let message =
                format!("the template uses `{}`, which is not among its values", excerpt(name));
            Diagnostic::error(
                Code::Template,
                place,
                message,
                format!("it is given {}", listed(names(), "and")),
            )
            .hint(name, names())
        }
        kind if matches!(kind, ErrorKind::OutOfFuel | ErrorKind::WriteFailure)
            || detail.contains("recursion")
            || detail.contains("too ") =>
        {
            Diagnostic::error(
                Code::Limit,
                place,
                "this template nests too deeply, runs too long or writes too much",
                "make it simpler",
            )
        }
        ErrorKind::SyntaxError => {
            let help = "correct it; to keep `{{`, `{%` or `{#` as text, put `{% raw %}` and `{% endraw %}` around it";
            Diagnostic::error(
                Code::Template,
                place,
                format!("this is not valid Jinja: {detail}"),
                help,
            )
        }
        ErrorKind::TemplateNotFound => Diagnostic::error(
            Code::Template,
            place,
            "a template cannot include another",
            "render that with `template(…)`, and pass the result as a value",
        ),
        _ => Diagnostic::error(
            Code::Template,
            place,
            format!("the template fails: {detail}"),
            "correct the expression, or the value that it is given",
        ),
    }
}

struct Bounded(Vec<u8>);

impl std::io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_BYTES {
            return Err(std::io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}
