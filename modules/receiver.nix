# One of `services.nixfleet-dashboard.notify`.
{ secretFileType }:
{ lib, ... }:
let
  inherit (lib) mkOption types;

  optional =
    type: example: description:
    mkOption {
      type = types.nullOr type;
      default = null;
      inherit example description;
    };

  event = types.enum [
    "failure"
    "rollback"
    "stale_agent"
    "reboot_needed"
    "rollout_halted"
    "rollout_completed"
    "approval_wanted"
    "host_offline"
    "unhealthy"
    "recovered"
  ];
in
{
  options = {
    kind = mkOption {
      type = types.enum [
        "webhook"
        "ntfy"
        "slack"
      ];
      description = "The format. A webhook gets every event, and the others a summary of each burst.";
    };

    url = optional types.nonEmptyStr "https://ntfy.example.org/fleet" ''
      Where to post. Every user of this host can read it.
    '';

    urlFile = optional secretFileType "/run/secrets/slack-hook" ''
      A file that holds the URL instead, where that is a secret.
    '';

    tokenFile = optional secretFileType "/run/secrets/ntfy" ''
      A file that holds a bearer token.
    '';

    caFile = optional types.path "/etc/ssl/our-ca.pem" ''
      Certificates to trust in place of the system's roots.
    '';

    events = optional (types.nonEmptyListOf event) [ "unhealthy" "approval_wanted" ] ''
      The events that it gets. Without this, it gets them all.
    '';
  };
}
