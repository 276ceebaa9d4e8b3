# A stand-in for a home-manager generation, with the user unit that the module ships.
{
  scenario,
  machine,
  system,
}:
let
  lib = import ./lib.nix;
  settings = import ./settings.nix { inherit scenario machine; };
  services = import ../../modules/services.nix;
  agent = (import ./packages.nix).agents.${system.agent};

  unit = lib.merge (services.agent.systemdUser {
    package = agent;
    configFile = "%h/.config/nixfleet/agent.toml";
  }) { Service.Environment = "PATH=/opt/tools/bin:/usr/bin"; };

  config = settings.agent { state_dir = "/home/alice/.local/state/nixfleet-agent"; };

  files = lib.tree "home-manager-files" (
    {
      ".config/fleet-test/system" = lib.text system.name;
      ".config/nixfleet/agent.toml" = lib.text config;
      ".config/nixfleet/expected-agent.json" = lib.text (services.expectedAgent agent);
    }
    // lib.under ".config/systemd/user" (lib.unitFiles { nixfleet-agent = unit; })
  );
in
lib.tree "home-manager-generation" {
  activate = lib.program ./activate-home.sh;
  gen-version = lib.text "1";
  home-files = lib.link files;
}
