# scripts/demo with the programs already built. It uses the caller's own Nix.
{
  lib,
  symlinkJoin,
  writeShellApplication,
  bash,
  coreutils,
  gitMinimal,
  nixfleet,
  nixfleet-agent,
  nixfleet-dashboard,
}:
let
  programs = symlinkJoin {
    name = "nixfleet-programs";
    paths = [
      nixfleet
      nixfleet-agent
      nixfleet-dashboard
    ];
  };
  source = lib.fileset.toSource {
    root = ../.;
    fileset = lib.fileset.unions [
      ../demo
      ../scripts
    ];
  };
in
writeShellApplication {
  name = "nixfleet-demo";
  runtimeInputs = [
    bash
    coreutils
    gitMinimal
  ];
  text = ''
    NIXFLEET_BIN=${programs}/bin exec bash ${source}/scripts/demo "$@"
  '';
  meta.description = "A dashboard and three agents on this machine, with a scratch repository";
}
