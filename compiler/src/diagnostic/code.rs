//! The codes of diagnostics. `codes.md` explains each, and is also the page in the manual.

macro_rules! codes {
    ($($variant:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code { $($variant,)* }

        impl Code {
            pub const ALL: &[Code] = &[$(Code::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Code::$variant => $name,)* }
            }
        }
    };
}

codes! {
    Ansible "ansible",
    BoundaryClash "boundary-clash",
    CloudConfig "cloud-config",
    CloudFormation "cloudformation",
    Cycle "cycle",
    DroppedStep "dropped-step",
    DuplicateName "duplicate-name",
    ExposedSecret "exposed-secret",
    Failed "failed",
    IncompleteMatch "incomplete-match",
    InteractiveCommand "interactive-command",
    Internal "internal",
    InvalidContent "invalid-content",
    InvalidData "invalid-data",
    InvalidImport "invalid-import",
    InvalidValue "invalid-value",
    LateValue "late-value",
    Limit "limit",
    LostExport "lost-export",
    Misplaced "misplaced",
    MissingArgument "missing-argument",
    MissingField "missing-field",
    MissingFile "missing-file",
    MissingParameter "missing-parameter",
    MissingShebang "missing-shebang",
    NoHooks "no-hooks",
    NotRepeatable "not-repeatable",
    OnceConflict "once-conflict",
    PartOrder "part-order",
    PartialOutput "partial-output",
    PathConflict "path-conflict",
    RunsBeforeJoin "runs-before-join",
    ShellSyntax "shell-syntax",
    ShellVariable "shell-variable",
    Syntax "syntax",
    Template "template",
    TooLarge "too-large",
    TypeMismatch "type-mismatch",
    UnknownArgument "unknown-argument",
    UnknownField "unknown-field",
    UnknownName "unknown-name",
    UnknownPath "unknown-path",
    UnknownResource "unknown-resource",
    UnreachableArm "unreachable-arm",
    UnsafeHole "unsafe-hole",
    UnusedName "unused-name",
    UnusedValue "unused-value",
    Warned "warned",
}

impl Code {
    /// Every code's explanation, as Markdown.
    const MANUAL: &str = include_str!("codes.md");

    pub fn named(name: &str) -> Option<Code> {
        Code::ALL.iter().copied().find(|code| code.name() == name)
    }

    /// What the code means, with a wrong and a right example, as Markdown.
    pub fn explanation(self) -> &'static str {
        let mut sections =
            Code::MANUAL.split("\n## ").filter_map(|section| section.split_once('\n'));
        sections.find(|(title, _)| *title == self.name()).map_or("", |(_, text)| text.trim())
    }
}
