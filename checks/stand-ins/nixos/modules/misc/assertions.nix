# home-manager imports a file of this name from nixpkgs.
{ lib, ... }:
{
  options = lib.genAttrs [ "assertions" "warnings" ] (
    _:
    lib.mkOption {
      type = lib.types.listOf lib.types.anything;
      default = [ ];
    }
  );
}
