# What each script in scenarios/ needs. Every scenario also has a machine named `server`, with the
# dashboard, the git repository and a binary cache.
let
  defaults = {
    # Each host's name, and the settings in which its agent differs from common.nix.
    hosts.web = { };
    # The entries of systems.nix that the script pushes. Every machine starts on `base`.
    systems = [ ];
    # The script restarts a host, so its VM needs a real boot loader.
    reboots = false;
    # Those of the systems that a host must not have beforehand.
    onlyInCache = [ ];
    # No VM test is made of it.
    labOnly = false;
  };

  shortGuard.guard.deadline = "20s";
  noGuard.guard.enable = false;

  fiveHosts = builtins.listToAttrs (
    builtins.genList (index: {
      name = "web${toString (index + 1)}";
      value = { };
    }) 5
  );
in
builtins.mapAttrs (_: scenario: defaults // scenario) {
  switch.systems = [
    "second"
    "new-agent"
  ];

  reconnect = {
    hosts = {
      web = { };
      frozen = { };
    };
    systems = [
      "second"
      "new-agent"
    ];
    reboots = true;
  };

  stale-cache = {
    systems = [ "new-agent" ];
    onlyInCache = [ "new-agent" ];
  };

  survival.systems = [
    "second"
    "new-agent"
  ];

  guard = {
    hosts = {
      cutoff = shortGuard;
      crashing = shortGuard;
      abandoned = shortGuard;
      unplugged = { };
    };
    systems = [
      "closed-firewall"
      "crashing-agent"
    ];
    reboots = true;
  };

  own-host = {
    hosts = {
      server = { };
      web = { };
    };
    systems = [
      "second"
      "new-dashboard"
    ];
  };

  rollout = {
    hosts = fiveHosts;
    systems = [
      "undecryptable-secret"
      "second"
    ];
  };

  reboot = {
    hosts = {
      web.allow_reboot = true;
      pinned = { };
    };
    systems = [
      "second"
      "new-initrd"
      "inhibited"
      "new-init"
    ];
    reboots = true;
  };

  preview = {
    hosts.web.guard.deadline = "30s";
    systems = [
      "new-services"
      "new-initrd"
      "failing-check"
      "no-agent"
    ];
  };

  failed-units = {
    hosts = {
      web.ignore_units = [ "flaky-*" ];
      strict.guard.on_failed_units = true;
    };
    systems = [
      "failing-unit"
      "still-failing-unit"
      "failing-ignored-unit"
      "another-failing-unit"
    ];
  };

  failed-activation = {
    hosts = {
      guarded = { };
      unguarded = noGuard;
    };
    systems = [
      "second"
      "undecryptable-secret"
      "undecryptable-secret-and-unit"
      "failing-boot-loader"
    ];
  };

  drift.systems = [
    "second"
    "third"
    "specialised"
    "specialised-again"
  ];

  kill.systems = [
    "second"
    "third"
  ];

  binary-cache = {
    hosts = {
      web = { };
      board = { };
    };
    systems = [
      "new-agent"
      "second"
    ];
    onlyInCache = [ "new-agent" ];
  };

  home-manager = {
    hosts.laptop.platform = "home-manager";
    systems = [
      "second"
      "new-agent"
    ];
    labOnly = true;
  };

  # Not a scenario, but the fleet on which `scripts/lab overhead` measures.
  overhead = {
    hosts = {
      verified = { };
      bare = { };
    };
    systems = [
      "second"
      "third"
    ];
    labOnly = true;
  };
}
