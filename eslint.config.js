import js from "@eslint/js";
import globals from "globals";

const MARKUP_SINKS = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe"];

export default [
  { ignores: ["target/", "result*/", "**/.*/"] },
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
  {
    files: ["crates/dashboard/web/**"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-eval": "error",
      "no-restricted-properties": [
        "error",
        ...MARKUP_SINKS.map((property) => ({
          property,
          message: "Text from hosts must stay text. Build elements with `h`.",
        })),
      ],
    },
  },
  {
    // Tests run in Node and hand functions to the browser.
    files: ["web-tests/**"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];
