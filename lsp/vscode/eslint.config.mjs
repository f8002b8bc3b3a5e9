import typescript from "typescript-eslint";

export default [
  { ignores: ["build", "dist", "eslint.config.mjs"] },
  ...typescript.configs.strictTypeChecked,
  ...typescript.configs.stylisticTypeChecked,
  { languageOptions: { parserOptions: { projectService: true } } },
];
