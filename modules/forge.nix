# `services.nixfleet-dashboard.forge`.
{ secretFileType }:
{ lib, ... }:
let
  inherit (lib) mkOption types;
in
{
  options = {
    kind = mkOption {
      type = types.enum [
        "github"
        "gitea"
        "forgejo"
        "gitlab"
      ];
      description = "Whose API it has.";
    };

    repository = mkOption {
      type = types.nonEmptyStr;
      example = "me/fleet";
      description = "The fleet's repository, without the forge's address.";
    };

    apiUrl = mkOption {
      type = types.nullOr types.nonEmptyStr;
      default = null;
      example = "https://git.example.org/api/v1";
      description = "The address of its API. github.com and gitlab.com need none.";
    };

    tokenFile = mkOption {
      type = secretFileType;
      example = "/run/secrets/forge";
      description = "A file that holds a token which may write the repository's commit statuses.";
    };

    caFile = mkOption {
      type = types.nullOr types.path;
      default = null;
      example = "/etc/ssl/our-ca.pem";
      description = "Certificates to trust in place of the system's roots.";
    };

    context = mkOption {
      type = types.nonEmptyStr;
      default = "nixfleet";
      description = "A status is named by this, a slash and the tag. Two dashboards need two.";
    };
  };
}
