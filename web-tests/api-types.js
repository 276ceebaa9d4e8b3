// Prints the page's API types, made from the OpenAPI document of the dashboard under test.

import openapiTS, { astToString } from "openapi-typescript";
import { Dashboard } from "./support/dashboard.js";
import { Sandbox } from "./support/sandbox.js";

const sandbox = new Sandbox();
try {
  const dashboard = new Dashboard(sandbox, "");
  await dashboard.start();
  const description = await dashboard.api("GET", "openapi.json");
  // Without its comments, so that rewording one in Rust leaves the file as it is.
  const types = astToString(await openapiTS({ ...description, paths: {} }), {
    formatOptions: { removeComments: true },
  });
  process.stdout.write(`// Made from the OpenAPI document by scripts/api-types.\n\n${types}`);
} finally {
  await sandbox.close();
}
