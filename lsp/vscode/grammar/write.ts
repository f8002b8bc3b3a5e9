// Writes the grammar as the JSON that VS Code reads.

import { mkdirSync, writeFileSync } from "node:fs";
import { code } from "./code";
import { include } from "./rule";
import { injections, strings } from "./strings";

const grammar = {
  scopeName: "source.nodecfg",
  patterns: include("#code"),
  repository: { code: { patterns: code }, strings: { patterns: strings } },
  injections,
};

mkdirSync("dist", { recursive: true });
writeFileSync("dist/nodecfg.tmLanguage.json", JSON.stringify(grammar));
