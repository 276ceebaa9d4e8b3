# The flake and its checks, evaluated against the stand-ins. See `scripts/check-nix --help`.
{ checkouts }:
let
  nixpkgs = import ./nixpkgs.nix { inherit checkouts; };
  inherit (nixpkgs) lib;
  pkgs = nixpkgs.legacyPackages.x86_64-linux;

  flakeAt =
    revision:
    lib.fix (
      self: revision // { outPath = ../..; } // (import ../../flake.nix).outputs { inherit nixpkgs self; }
    );
  self = flakeAt { rev = "clean"; };
  stampAt = revision: (flakeAt revision).packages.x86_64-linux.nixfleet-agent.NIXFLEET_SOURCE_COMMIT;

  modules = import ../modules.nix {
    inherit nixpkgs self;
    nix-darwin = "${checkouts}/nix-darwin";
    home-manager = "${checkouts}/home-manager";
  };

  checks = import ../. { inherit nixpkgs pkgs self; };
  agent = self.packages.x86_64-linux.nixfleet-agent;
in
{
  passed =
    modules.passed
    ++ import ../expect.nix {
      "the packages carry the flake's revision" = {
        actual = map stampAt [
          { rev = "clean"; }
          { dirtyRev = "clean-dirty"; }
          { }
        ];
        expected = [
          "clean"
          "clean-dirty"
          "unknown"
        ];
      };
      "the agent is built alone" = (import ../cases.nix).has agent {
        cargoBuildFlags = [ "--package=nixfleet-agent" ];
      };
      "the overlay gives the same agent" = {
        actual = (pkgs.extend self.overlays.default).nixfleet-agent.drvPath;
        expected = agent.drvPath;
      };
    };

  derivations =
    map (package: package.drvPath) (lib.attrValues self.packages.x86_64-linux ++ [ checks.unit-tests ])
    ++ lib.catAttrs "program" (lib.attrValues self.apps.x86_64-linux);

  # A directory for each config file of the examples. The file is named after its program.
  settings = lib.listToAttrs (
    lib.imap1 (
      index: file:
      lib.nameValuePair (toString index) { ${lib.removeSuffix ".toml" file.name} = file.unchecked.text; }
    ) modules.configFiles
  );

  options = import ../../nix/options.nix { inherit lib pkgs; };
}
