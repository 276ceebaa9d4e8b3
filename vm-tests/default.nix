# The scenarios as nixosTest VM tests, for the flake's checks.
{ pkgs, self }:
let
  inherit (pkgs) lib;

  vmTest =
    name: scenario: pkgs.testers.runNixOSTest (import ./nixos/test.nix { inherit self name scenario; });
in
lib.mapAttrs' (name: scenario: lib.nameValuePair "vm-${name}" (vmTest name scenario)) (
  lib.filterAttrs (_: scenario: !scenario.labOnly) (import ./scenarios.nix)
)
