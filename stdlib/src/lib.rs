//! The standard library: `.nodecfg` modules, and the files that they read.

macro_rules! files {
    ($($path:literal,)*) => { &[$(($path, include_str!(concat!("../", $path))),)*] };
}

const FILES: &[(&str, &str)] = files!["std/builtin.nodecfg", "std/cfn.nodecfg",];

/// The text of a file, by a path such as `std/cfn.nodecfg`.
pub fn file(path: &str) -> Option<&'static str> {
    FILES.iter().find(|(name, _)| *name == path).map(|(_, text)| *text)
}

/// The names to import, such as `std/cfn`.
pub fn modules() -> impl Iterator<Item = &'static str> {
    FILES.iter().filter_map(|(path, _)| path.strip_suffix(".nodecfg"))
}
