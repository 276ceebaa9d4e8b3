# The binaries under test, as store paths. The lab writes binaries.nix, which says what they are.
let
  inherit (import ./lib.nix) copy script tree;
  inherit (import ./binaries.nix) directory sourceCommits;

  agent =
    version: file:
    tree "nixfleet-agent-${version}" { "bin/nixfleet-agent" = copy "${directory}/${file}"; }
    // {
      sourceCommit = sourceCommits.${file};
    };
in
{
  agents = {
    current = agent "1" "nixfleet-agent";
    next = agent "2" "nixfleet-agent-next";
    release = agent "0" "nixfleet-agent-release";
    crashing = tree "nixfleet-agent-3" {
      "bin/nixfleet-agent" = script (import ../common.nix).crashingAgent;
    };
  };

  dashboard = tree "nixfleet-dashboard" {
    "bin/nixfleet-dashboard" = copy "${directory}/nixfleet-dashboard";
  };
}
