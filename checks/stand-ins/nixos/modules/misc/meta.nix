# home-manager imports a file of this name from nixpkgs.
{ lib, ... }:
{
  options.meta = lib.mkOption { type = lib.types.raw; };
}
