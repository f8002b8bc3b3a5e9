// String literals, their holes, and the scripts inside `sh` and `ps`.

import { groups, include, re, type Rule } from "./rule";

const PREFIX = "storage.type.string";
const OPEN = "string.quoted.double.nodecfg punctuation.definition.string.begin";
const CLOSE = "string.quoted.double.nodecfg punctuation.definition.string.end";
const RAW = "string.quoted.other.raw.nodecfg";
const BASH = "meta.embedded.block.shellscript";
const POWERSHELL = "meta.embedded.block.powershell";

const hole: Rule = {
  // Takes the blanks too, or the shell's grammar would see ` #` first, as a comment.
  begin: re`[ \t]*(#\{)`,
  end: re`(\})`,
  beginCaptures: groups("punctuation.definition.template-expression.begin"),
  endCaptures: groups("punctuation.definition.template-expression.end"),
  contentName: "meta.embedded.line.nodecfg",
  patterns: include("#code"),
};

/** A `while` rule drops whatever the script left open, which an `end` rule cannot. */
function fencedScript(prefix: string, scope: string, source: string): Rule {
  return {
    begin: re`(?=\b${prefix}("{3,})\s*$)`,
    end: re`(\1"*)`,
    endCaptures: groups(CLOSE),
    patterns: [
      {
        begin: re`\G(${prefix})("+)`,
        while: re`^(?!.*\2)`,
        beginCaptures: groups(PREFIX, OPEN),
        contentName: scope,
        patterns: include(source),
      },
    ],
  };
}

/** One match finds the closing quote, so that the script is confined to a group. */
function lineScript(prefix: string, scope: string, patterns: Rule[]): Rule {
  // Group 4 is code in braces, group 5 is the text of a string in it, and each calls the other.
  const braces = re`(\{(?:\br"[^"\n]*"|"\g<5>"|\g<4>|[^{}"\n])*+\})`;
  const inner = re`((?:\\.|#\g<4>|[^"\n])*+)`;
  const text = re`((?:\\["\\]|#${braces}|[^"\n])*+)`;
  return {
    match: re`\b(${prefix})(")(?!"")${text}${inner}{0}("?)`,
    captures: groups(PREFIX, OPEN, { name: scope, patterns }, {}, {}, CLOSE),
  };
}

function literal(name: string, begin: string, end: string, patterns: Rule[]): Rule {
  return {
    name,
    begin,
    end,
    beginCaptures: groups(PREFIX, "punctuation.definition.string.begin"),
    endCaptures: groups("punctuation.definition.string.end"),
    patterns,
  };
}

export const strings: Rule[] = [
  fencedScript("sh", BASH, "source.shell"),
  fencedScript("ps", POWERSHELL, "source.powershell"),
  // The shell's grammar expects a first command only at the start of a line.
  lineScript("sh", BASH, [
    { name: "keyword.control.shell", match: re`(?<=sh")(?:if|while|until|for|case)\b` },
    ...include("source.shell", "source.shell#command_statement"),
  ]),
  lineScript("ps", POWERSHELL, include("source.powershell")),
  literal(RAW, re`\b(r)("{3,})`, re`(\2"*)`, []),
  literal(RAW, re`\b(r)(")`, re`(")|$`, []),
  literal("string.quoted.triple.nodecfg", re`(\bsh|\bps)?("{3,})`, re`(\2"*)`, [hole]),
  literal("string.quoted.double.nodecfg", re`()(")`, re`(")|$`, [
    { name: "constant.character.escape.nodecfg", match: re`\\(?:[ntr\\"#]|u\{\h+\})` },
    { name: "invalid.illegal.escape.nodecfg", match: re`\\.` },
    hole,
  ]),
];

/** The shell's grammar would take the start of a word and its hole in one match. */
const wordBeforeHole: Rule = {
  match: re`[ \t]*(?:([A-Za-z_]\w*)(=)(?=#\{)|([^\s;&|<>()$\x60\\"'#]++)(?=#\{))`,
  captures: groups(
    { name: "variable.other.assignment.shell" },
    { name: "keyword.operator.assignment.shell" },
    { name: "string.unquoted.argument.shell" },
  ),
};

/** The shell's grammar takes the one in `$((1 << n))` for a here-document. */
const shift: Rule = { name: "keyword.operator.arithmetic.shell", match: re`[ \t]*<<(?=[^(]*\)\))` };

/** The terminator is indented with the fence, which the shell's grammar does not allow. */
const hereDocument: Rule = {
  begin: re`[ \t]*(?<!<)(<<-?)[ \t]*\\?(["']?)([A-Za-z_][\w.-]*)\2(.*)`,
  end: re`^[ \t]*(\3)(?=[ \t]*$)`,
  beginCaptures: groups(
    { name: "keyword.operator.heredoc.shell" },
    {},
    { name: "punctuation.definition.string.heredoc.delimiter.shell" },
    { patterns: include("source.shell") },
  ),
  endCaptures: groups({ name: "punctuation.definition.string.heredoc.delimiter.shell" }),
  contentName: "string.unquoted.heredoc.shell",
};

/** Rules that come before the embedded grammar's own, at any depth of it. */
export const injections: Record<string, Rule> = {
  [`L:(${BASH} | ${POWERSHELL}) - ${RAW}`]: { patterns: [hole] },
  [`L:${BASH} - (string | comment | meta.arithmetic)`]: { patterns: [wordBeforeHole, shift, hereDocument] },
};
