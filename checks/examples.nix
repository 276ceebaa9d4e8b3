# Every host that the template and docs/install.md describe, evaluated, by name.
{
  lib,
  platforms,
  self,
}:
let
  template = (import ../templates/fleet/flake.nix).outputs {
    nixpkgs.lib = { inherit (platforms) nixosSystem; };
    nix-darwin.lib = { inherit (platforms) darwinSystem; };
    nixfleet = self;
  };

  # A block whose first line is "# NixOS: ..." or the like is a module for that platform.
  evaluators = {
    NixOS = platforms.nixos;
    nix-darwin = platforms.darwin;
    home-manager = platforms.homeOnLinux;
  };

  blocks = map (rest: lib.head (lib.splitString "```" rest)) (
    lib.tail (lib.splitString "```nix\n" (builtins.readFile ../docs/install.md))
  );

  evaluate =
    block:
    let
      heading = lib.removePrefix "# " (lib.head (lib.splitString "\n" block));
      platform = lib.head (lib.splitString ":" heading);
    in
    lib.optional (heading != "flake.nix") (
      lib.nameValuePair heading (evaluators.${platform} [ (builtins.toFile "example.nix" block) ])
    );
in
lib.listToAttrs (lib.concatMap evaluate blocks)
// {
  "NixOS: the template's server" = template.nixosConfigurations.server.config;
  "nix-darwin: the template's Mac" = template.darwinConfigurations.mac.config;
}
