# One of `services.nixfleet-agent.checks`.
{ lib, ... }:
let
  inherit (lib) mkOption types;

  subject =
    type: example: description:
    mkOption {
      type = types.nullOr type;
      default = null;
      inherit example description;
    };
in
{
  options = {
    http = subject types.nonEmptyStr "http://127.0.0.1/healthz" ''
      A URL that must answer a GET with a status from 200 to 399.
    '';

    tcp = subject types.nonEmptyStr "127.0.0.1:5432" ''
      A host and a port that must accept a connection.
    '';

    unit = subject types.nonEmptyStr "nginx.service" ''
      A systemd unit that must be active. Under home-manager it is one of the user's. A Mac has none.
    '';

    command =
      subject (types.listOf (types.coercedTo types.path (path: "${path}") types.str))
        (lib.literalExpression ''[ "''${pkgs.postgresql}/bin/pg_isready" "--quiet" ]'')
        ''
          A program and its arguments, which must exit with 0. It runs as the agent's user, with no shell.
        '';

    interval = mkOption {
      type = types.nonEmptyStr;
      default = "30s";
      description = "The time from one run to the next.";
    };

    failures = mkOption {
      type = types.ints.positive;
      default = 3;
      description = "How many runs in a row must fail before the host is unhealthy.";
    };

    timeLimit = mkOption {
      type = types.nonEmptyStr;
      default = "10s";
      description = "A run that takes longer is ended, and has failed.";
    };
  };
}
