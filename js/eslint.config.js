import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  { ignores: ["*/dist", "package/generated"] },
  js.configs.recommended,
  {
    files: ["**/*.ts"],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: { "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }] },
  },
  // The Kubernetes client declares its models as classes, and takes plain objects for them.
  { files: ["example/**"], rules: { "@typescript-eslint/no-unsafe-class-instance-assignment": "off" } },
  { files: ["test/**"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
);
