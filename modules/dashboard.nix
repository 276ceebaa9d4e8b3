# The dashboard's options that NixOS and nix-darwin share.
{
  config,
  lib,
  pkgs,
  nixfleetPackages,
  ...
}:
let
  inherit (lib)
    mkDefault
    mkIf
    mkOption
    types
    ;
  cfg = config.services.nixfleet-dashboard;
  agent = config.services.nixfleet-agent;
  settings = import ./settings.nix { inherit lib pkgs; };
in
{
  options.services.nixfleet-dashboard = {
    enable = lib.mkEnableOption "the NixFleet dashboard, and the `nixfleet-admin` command that manages it";

    package = mkOption {
      type = types.package;
      default = nixfleetPackages.nixfleet-dashboard;
      defaultText = lib.literalMD "this flake's dashboard, built with the host's nixpkgs";
      description = "The dashboard to run.";
    };

    enrolmentTokenFile = mkOption {
      type = types.nullOr settings.secretFileType;
      default = null;
      example = "/run/secrets/nixfleet";
      description = ''
        A file that holds the token with which new hosts enrol. Without it the dashboard makes one,
        in the file `enrolment-token` of its data directory.
      '';
    };

    repoUrl = mkOption {
      type = types.nullOr types.str;
      default = null;
      example = "https://example.org/me/fleet.git";
      description = "The git repository whose newest commit is the fleet's target.";
    };

    branch = mkOption {
      type = types.str;
      default = "main";
      description = "The branch of `repoUrl` to watch.";
    };

    settings = mkOption {
      type = types.submodule {
        freeformType = settings.type;
        options = {
          listen = mkOption {
            type = types.strMatching ".+:[0-9]+" // {
              description = "address and port";
            };
            default = "127.0.0.1:8080";
            description = "Where the dashboard listens.";
          };
          data_dir = mkOption {
            type = types.str;
            default = "/var/lib/nixfleet-dashboard";
            description = ''
              Where the database is kept. On NixOS, any other directory must already exist and
              belong to the user `nixfleet-dashboard`.
            '';
          };
        };
      };
      default = { };
      example = lib.literalExpression ''{ retention.history = "90d"; }'';
      description = ''
        Any key of the dashboard's config file. These take precedence over the options that set the
        same key. The dashboard checks them when the system is built. On NixOS, the files that they
        name are read at start as systemd credentials, so they can belong to root. On nix-darwin
        the user `_nixfleet` must be able to read them.
      '';
    };
  };

  config = mkIf cfg.enable {
    assertions =
      settings.secretAssertions "nixfleet-dashboard" cfg.settings
      ++ map (receiver: {
        assertion = !(receiver.kind or null == "slack" && receiver ? url);
        message = "services.nixfleet-dashboard: a Slack hook's url is a secret, which every user could read in the Nix store. Use url_file.";
      }) (lib.toList (cfg.settings.notify or [ ]));

    services.nixfleet-dashboard.settings = {
      enrolment_token_file = mkIf (cfg.enrolmentTokenFile != null) (mkDefault cfg.enrolmentTokenFile);
      # Rollouts then leave this host until last.
      own_host = mkIf agent.enable (mkDefault agent.settings.name);
      repo = mkIf (cfg.repoUrl != null) {
        url = mkDefault cfg.repoUrl;
        branch = mkDefault cfg.branch;
      };
    };
  };
}
