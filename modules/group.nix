# One of `services.nixfleet-dashboard.groups`.
{ lib, ... }:
let
  inherit (lib) mkOption types;
in
{
  options = {
    maxUnavailable = mkOption {
      type = types.nullOr types.ints.positive;
      default = null;
      example = 1;
      description = ''
        No rollout takes another of the tag's hosts out while this many are switching, rebooting,
        offline or unhealthy.
      '';
    };

    after = mkOption {
      type = types.listOf types.nonEmptyStr;
      default = [ ];
      example = [ "storage" ];
      description = "Tags whose hosts go first within a rollout.";
    };
  };
}
