# A stand-in for a NixOS system: the same layout and the same contract, on top of Debian.
# The units of the agent and the dashboard are the ones that the modules ship.
{
  scenario,
  machine,
  system,
}:
let
  lib = import ./lib.nix;
  inherit (lib)
    link
    optionalAttrs
    program
    script
    text
    tree
    under
    ;
  common = import ../common.nix;
  services = import ../../modules/services.nix;
  packages = import ./packages.nix;
  settings = import ./settings.nix { inherit scenario machine; };

  hasHome = scenario.hosts.${machine}.platform or null == "home-manager";
  hasAgent = scenario.hosts ? ${machine} && !hasHome && system.agent != null;
  isServer = machine == "server";

  # Nix and git are off systemd's default PATH, as on NixOS.
  path = "PATH=/opt/tools/bin:/usr/bin:/usr/sbin";
  asRoot = lib.merge {
    Service.Environment = [
      path
      "HOME=/root"
    ];
  };

  scriptUnit =
    name: service:
    let
      scripts = tree "${name}-scripts" {
        start = script "set -e\n${service.script}";
        stop = script "set -e\n${service.stop or ""}";
      };
    in
    asRoot {
      Service = {
        ExecStart = "${scripts}/start";
      }
      // optionalAttrs (service.oneshot or false) {
        Type = "oneshot";
        RemainAfterExit = true;
        ExecStop = "${scripts}/stop";
      };
      Install.WantedBy = [ "multi-user.target" ];
    };

  scriptServices =
    system.services
    // optionalAttrs isServer common.serverServices
    // optionalAttrs hasHome { nix-daemon.script = "exec nix-daemon"; };

  agent = packages.agents.${system.agent};
  agentFiles = {
    "nixfleet/expected-agent.json" = text (services.expectedAgent agent);
    "nixfleet/agent.toml" = text (
      settings.agent {
        platform = "nixos";
        state_dir = "/var/lib/nixfleet-agent";
      }
    );
  };
  agentUnit = services.agent.systemd {
    package = agent;
    configFile = "/etc/nixfleet/agent.toml";
  };

  dashboardFiles."nixfleet/dashboard.toml" = text settings.dashboard;
  dashboardUnit =
    lib.merge
      (services.dashboard.systemd {
        package = packages.dashboard;
        configFile = "/etc/nixfleet/dashboard.toml";
      })
      {
        Service.X-StopIfChanged = false;
        Service.Environment = [
          path
          "REVISION=${system.dashboardRevision}"
        ];
      };

  units =
    builtins.mapAttrs scriptUnit scriptServices
    // optionalAttrs hasAgent { nixfleet-agent = asRoot agentUnit; }
    // optionalAttrs isServer { nixfleet-dashboard = dashboardUnit; };

  bootFile = name: link "${tree name { file = text name; }}/file";

  toplevel =
    name: children:
    let
      etc = tree "etc" (
        {
          "fleet-test/system" = text name;
          "fleet-test/token" = text common.token;
          "nix/nix.conf" = text "build-users-group =\nsandbox = false\n${common.nixConf}";
        }
        // optionalAttrs hasAgent agentFiles
        // optionalAttrs isServer dashboardFiles
        // under "systemd/system" (lib.unitFiles units)
      );
    in
    tree "nixos-system-${machine}-${name}" (
      {
        "bin/switch-to-configuration" = program ./switch-to-configuration.sh;
        activate = program ./activate.sh;
        init = program ./init.sh;
        "hooks/activation" = script "set -e\n${common.probe name}\n${system.activation}";
        "hooks/pre-switch-check" = script system.preSwitchCheck;
        "hooks/install-boot-loader" = script system.installBootLoader;
        etc = link etc;
        kernel = bootFile "linux-1";
        kernel-modules = bootFile "linux-modules-1";
        initrd = bootFile (if system.newInitrd then "initrd-2" else "initrd-1");
        init-interface-version = text (if system.newInitInterface then "systemd 99" else "systemd 2");
        switch-inhibitors = text (builtins.toJSON system.inhibitors);
        nixos-version = text "stand-in";
      }
      // under "specialisation" (builtins.mapAttrs (_: link) children)
    );
in
toplevel system.name (
  builtins.listToAttrs (
    map (child: {
      name = child;
      value = toplevel "${system.name}-${child}" { };
    }) system.specialisations
  )
)
