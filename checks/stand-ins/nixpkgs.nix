# A stand-in for the nixpkgs flake, for machines that cannot fetch it: the real `lib`, and the
# packages of corepkgs, a much smaller fork. It can be evaluated, but not built.
{ checkouts }:
let
  lib = import "${checkouts}/nixpkgs.lib/lib";

  # One line for each top-level key, with inline tables below it.
  toToml =
    let
      pairs = lib.mapAttrsToList (key: value: "${builtins.toJSON key} = ${inline value}");
      inline =
        value:
        if lib.isList value then
          "[${lib.concatMapStringsSep ", " inline value}]"
        else if lib.isAttrs value && !lib.isStringLike value then
          "{ ${lib.concatStringsSep ", " (pairs value)} }"
        else
          builtins.toJSON value;
    in
    table: lib.concatLines (pairs table);

  whatCorepkgsLacks = final: _prev: {
    shellcheck-minimal.compiler.bootstrapAvailable = false;
    formats.ini = final.formats.toml; # home-manager needs its type, but generates nothing.
    formats.toml = _: {
      type = lib.types.toml;
      generate = name: table: final.writeText name (toToml table);
    };
  };

  linux =
    import "${checkouts}/corepkgs" {
      system = "x86_64-linux";
      overlays = [ whatCorepkgsLacks ];
    }
    // {
      inherit lib;
      path = ./.;
    };

  # corepkgs has no macOS, so these are Linux packages that the modules take for a Mac's.
  mac = linux // {
    stdenv = linux.stdenv // rec {
      hostPlatform = lib.systems.elaborate "aarch64-darwin";
      buildPlatform = hostPlatform;
      inherit (hostPlatform) isDarwin isLinux;
    };
  };
in
{
  lib = lib // {
    nixosSystem =
      { modules }:
      lib.evalModules {
        modules = modules ++ [
          ./nixos
          { _module.args.pkgs = linux; }
        ];
      };
  };
  legacyPackages = {
    x86_64-linux = linux;
    aarch64-darwin = mac;
  };
}
