// How to add a host, with a module that already names this dashboard and its repository.

/** @import { Content } from "../lib/dom.js" */
/** @import { Page } from "../lib/route.js" */
import { live } from "../api/live.js";
import { may } from "../api/session.js";
import { issueTokenAhead } from "../host/credentials.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { snippet } from "../ui/copy.js";
import { icon } from "../ui/icon.js";
import { button, callout, prose } from "../ui/parts.js";

const NIXOS = {
  name: "NixOS",
  modules: "nixosModules",
  tokenFile: "/var/lib/nixfleet-token",
  command: "sudo nixos-rebuild switch --flake .",
};
const PLATFORMS = [
  NIXOS,
  {
    ...NIXOS,
    name: "nix-darwin",
    modules: "darwinModules",
    command: "sudo darwin-rebuild switch --flake .",
  },
  {
    name: "home-manager",
    modules: "homeModules",
    tokenFile: "/home/me/.config/nixfleet-token",
    command: "home-manager switch --flake .",
  },
];

/** @type {Page} */
export function addHostPage() {
  return addHostGuide("Add a host");
}

/** @param {string} title */
export function addHostGuide(title) {
  let platform = NIXOS;
  /** @param {typeof NIXOS} it */
  const option = (it) =>
    h(
      "button",
      { type: "button", "aria-pressed": it === platform, onclick: () => void (platform = it) },
      it.name,
    );
  /** @param {string} heading @param {Content[]} body */
  const step = (heading, ...body) => h("li", h("h2", heading), body);

  return () =>
    h(
      "div.page.guide",
      h("h1", title),
      h("p.soft", "A host runs an agent that dials out to this dashboard. It needs no open port."),
      live.fleet?.refused_agents.map(({ name, reason }) =>
        callout("bad", [h("strong", `Cannot serve ${name}`), h("p", prose(reason))]),
      ),
      h("div.segments", { role: "group", "aria-label": "Platform" }, PLATFORMS.map(option)),
      h(
        "ol.steps",
        step(
          "Put a token on the host",
          h(
            "p",
            "Copy the file ",
            h("code", "enrolment-token"),
            " from the dashboard's data directory, or the one that ",
            h("code", "enrolment_token_file"),
            " names, to ",
            h("code", platform.tokenFile),
            ". Keep it out of the Nix store.",
          ),
          may("admin") && h("div", button("Issue the host its own token…", issueTokenAhead)),
        ),
        step(
          "Add the module to its configuration",
          h("p", "With NixFleet as the flake input ", h("code", "nixfleet"), ":"),
          snippet(module(platform), "Copy the module"),
        ),
        step(
          "Push, and switch by hand one last time",
          snippet(platform.command, "Copy the command"),
          h(
            "p.soft",
            { role: "status" },
            live.hosts.size === 0
              ? [icon("busy", "busy"), " The host will appear here as soon as it connects."]
              : `The fleet has ${counted(live.hosts.size, "host")} now.`,
          ),
        ),
      ),
    );
}

/** @param {typeof NIXOS} platform */
function module({ modules, tokenFile }) {
  const url = new URL(".", location.href).href.replace(/\/$/, "");
  return `{
  imports = [ inputs.nixfleet.${modules}.default ];

  services.nixfleet-agent = {
    enable = true;
    url = ${nixString(url)};
    tokenFile = ${nixString(tokenFile)};
    repoUrl = ${nixString(live.fleet?.repo_url ?? "https://example.org/me/nixcfg.git")};
    branch = ${nixString(live.fleet?.branch ?? "main")};
  };
}`;
}

/** @param {string} text */
function nixString(text) {
  return `"${text.replace(/["\\]|\$\{/g, "\\$&")}"`;
}
