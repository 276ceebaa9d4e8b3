/** @import { Dashboard } from "./dashboard.js" */
/** @import { Sandbox } from "./sandbox.js" */
import fs from "node:fs";

/** The real `nixfleet publish`. It shares the hosts' Nix store, so it needs no cache. */
export class Publisher {
  #sandbox;
  #dashboard;

  /** @param {Sandbox} sandbox @param {Dashboard} dashboard */
  constructor(sandbox, dashboard) {
    this.#sandbox = sandbox;
    this.#dashboard = dashboard;
  }

  async create() {
    const sandbox = this.#sandbox;
    await sandbox.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "publisher");
    sandbox.write("publishers", `ci ${fs.readFileSync(sandbox.path("publisher.pub"), "utf8")}`);
  }

  /** The TOML for an agent that takes its manifests. */
  get trust() {
    return `manifest = { allowed_signers_file = "${this.#sandbox.path("publishers")}" }`;
  }

  /** Publishes the newest commit. It rejects with the code 1 if a host is broken.
   * @param {string[]} hosts Their names, or `*`. */
  publish(...hosts) {
    const attributes = hosts.map((name) => `--attribute=hosts.${name}`);
    return this.#dashboard.cli("publish", "--flake=work", "--key=publisher", ...attributes);
  }
}
