/** A rule of a TextMate grammar. */
export interface Rule {
  name?: string;
  contentName?: string;
  include?: string;
  match?: string;
  begin?: string;
  end?: string;
  while?: string;
  captures?: Record<number, Rule>;
  beginCaptures?: Record<number, Rule>;
  endCaptures?: Record<number, Rule>;
  patterns?: Rule[];
}

/** An Oniguruma pattern, without doubled backslashes. */
export const re = String.raw;

export function include(...names: string[]): Rule[] {
  return names.map((name) => ({ include: name }));
}

/** Names a pattern's groups in order. A string is a scope of this language. */
export function groups(...rules: (string | Rule)[]): Record<number, Rule> {
  const named = rules.map((rule) => (typeof rule === "string" ? { name: `${rule}.nodecfg` } : rule));
  return Object.fromEntries(named.map((rule, index) => [index + 1, rule]));
}
