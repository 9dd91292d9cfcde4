import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

export default defineConfig(
  { ignores: ["dist", "src/gen", "*.js"] },
  js.configs.recommended,
  ts.configs.recommendedTypeChecked,
  { languageOptions: { parserOptions: { projectService: true } } },
  // node:test awaits its own tests.
  { files: ["test/**"], rules: { "@typescript-eslint/no-floating-promises": "off" } },
);
