# What each package would compile, for the copy of the project at `root`. Without `nixpkgsDir`, a
# stand-in makes a derivation of all that the package hands to nixpkgs.
{
  root,
  sourceCommit,
  nixpkgsDir ? null,
}:
let
  recipe =
    attrs:
    derivation {
      name = attrs.pname;
      system = "none";
      builder = "none";
      attrs = builtins.toJSON (
        removeAttrs attrs [
          "meta"
          "passthru"
        ]
      );
    }
    // attrs
    // attrs.passthru or { }
    // {
      overrideAttrs = change: recipe (attrs // change ({ nativeBuildInputs = [ ]; } // attrs));
    };

  standIn = {
    callPackage =
      file: args:
      import file (builtins.intersectAttrs (builtins.functionArgs (import file)) standIn // args);
    rustPlatform.buildRustPackage = recipe;
    runCommand =
      _name: attrs: script:
      recipe (attrs // { inherit script; });
    lib = {
      importTOML = file: fromTOML (builtins.readFile file);
      makeBinPath = toString;
      optionalString = condition: text: if condition then text else "";
    };
    stdenv.buildPlatform.canExecute = _host: true;
    buildPackages.installShellFiles = "installShellFiles";
    buildPackages.makeBinaryWrapper = "makeBinaryWrapper";
    gitMinimal = "git";
    openssh = "openssh";
  };

  pkgs = if nixpkgsDir == null then standIn else import nixpkgsDir { system = "x86_64-linux"; };
  packages = import "${root}/nix/packages.nix" { inherit pkgs sourceCommit; };
  compiled = {
    agent = packages.nixfleet-agent.compiled;
    cli = packages.nixfleet;
    dashboard = packages.nixfleet-dashboard;
  };
  files = describe: builtins.mapAttrs (_: it: builtins.unsafeDiscardStringContext (describe it));
in
{
  derivations = files (it: it.drvPath) (compiled // { stamp = packages.nixfleet-agent; });
  sources = files (it: it.src) compiled;
}
