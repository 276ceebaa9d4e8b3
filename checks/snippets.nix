# Every host that the docs describe, evaluated, by name.
#
# This imports files that it writes to the store, which `nix flake check --no-build` does not allow.
{ lib, platforms, ... }:
let
  evaluators = {
    NixOS = platforms.nixos;
    nix-darwin = platforms.darwin;
    home-manager = platforms.homeOnLinux;
  };

  blocksOf =
    page:
    map (rest: lib.head (lib.splitString "```" rest)) (
      lib.tail (lib.splitString "```nix\n" (builtins.readFile (../docs + "/${page}")))
    );

  # A block may lack its braces, and name files that are the reader's own.
  asModule =
    block:
    let
      isBare = builtins.match "(#[^\n]*\n)*[a-zA-Z0-9_.-]+ =.*" block != null;
      text = lib.concatMapStrings (part: if lib.isList part then "/a-file" else part) (
        builtins.split ''[$][{][.]/[^}]+[}]'' block
      );
    in
    builtins.toFile "example.nix" (if isBare then "{ config, lib, pkgs, ... }: {\n${text}}" else text);

  # For a block that adds to a host, and does not make one.
  agent = {
    imports = [ ../templates/fleet/agent.nix ];
    services.nixfleet-agent.name = "host";
  };

  standsAlone =
    block:
    lib.hasInfix "publisherKeys" block
    || lib.hasInfix "repoUrl" block && !lib.hasInfix "nixfleet-publisher" block;

  # A block is for NixOS, unless its first line is "# nix-darwin: ..." or the like.
  evaluate =
    page: index: block:
    let
      heading = builtins.match "# (NixOS|nix-darwin|home-manager): ([^\n]*)\n.*" block;
      platform = if heading == null then "NixOS" else lib.head heading;
      title = if heading == null then "block ${toString index} of ${page}" else lib.last heading;
    in
    lib.optional (!lib.hasPrefix "# flake.nix\n" block) {
      name = "${platform}: ${title}";
      value = evaluators.${platform} (
        [ (asModule block) ] ++ lib.optional (!standsAlone block) agent
      );
    };

  pages = lib.filter (lib.hasSuffix ".md") (lib.attrNames (builtins.readDir ../docs));
in
lib.listToAttrs (lib.flatten (map (page: lib.imap1 (evaluate page) (blocksOf page)) pages))
