# One of `services.nixfleet-dashboard.follow`.
{ lib, ... }:
let
  inherit (lib) mkOption types;

  timeOfDay = types.strMatching "([01]?[0-9]|2[0-3]):[0-5][0-9]" // {
    description = "time of day, as HH:MM";
  };

  window.options = {
    days = mkOption {
      type = types.listOf (
        types.enum [
          "mon"
          "tue"
          "wed"
          "thu"
          "fri"
          "sat"
          "sun"
        ]
      );
      default = [ ];
      description = "The days on which the window opens. With none, it opens every day.";
    };

    from = mkOption {
      type = timeOfDay;
      example = "22:00";
      description = "When it opens.";
    };

    to = mkOption {
      type = timeOfDay;
      example = "02:00";
      description = "When it closes. A time that is not later than `from` falls on the next day.";
    };

    timeZone = mkOption {
      type = types.nonEmptyStr;
      example = "Europe/Vienna";
      description = "The zone whose wall clock those times follow.";
    };
  };
in
{
  options = {
    after = mkOption {
      type = types.nullOr types.nonEmptyStr;
      default = null;
      example = "staging";
      description = "Another followed tag, which must have passed a commit before this one takes it.";
    };

    approval = mkOption {
      type = types.bool;
      default = false;
      description = "Whether each commit waits for `nixfleet approve`.";
    };

    window = mkOption {
      type = types.nullOr (types.submodule window);
      default = null;
      description = "The maintenance window, outside of which no host is started.";
    };

    plan = {
      canaries = mkOption {
        type = types.ints.unsigned;
        default = 1;
        description = "How many hosts go first.";
      };

      canaryHosts = mkOption {
        type = types.listOf types.nonEmptyStr;
        default = [ ];
        example = [ "web1" ];
        description = "Names or globs to prefer as canaries.";
      };

      waveSize = mkOption {
        type = types.nullOr types.ints.positive;
        default = null;
        description = "The hosts in each later wave. Without it, a wave has four times as many as the one before.";
      };

      maxParallel = mkOption {
        type = types.ints.positive;
        default = 10;
        description = "How many hosts of a wave switch at once.";
      };

      soak = mkOption {
        type = types.nullOr types.nonEmptyStr;
        default = null;
        example = "15m";
        description = "How long a wave is watched before the rollout goes on.";
      };

      test = mkOption {
        type = types.bool;
        default = false;
        description = "Whether each host's tests run after its switch.";
      };

      maxFailures = mkOption {
        type = types.ints.positive;
        default = 1;
        description = "The rollout halts when this many hosts have failed.";
      };

      reboot = mkOption {
        type = types.enum [
          "never"
          "if-needed"
        ];
        default = "never";
        description = "With `if-needed`, a host that needs a reboot gets one, if it has `allow_reboot`.";
      };

      onFailure = mkOption {
        type = types.enum [
          "halt"
          "rollback"
        ];
        default = "halt";
        description = "With `rollback`, a halt rolls the rollout back by itself.";
      };
    };
  };
}
