# The systems that a scenario can push, each as its difference from `base`.
# nixos/ makes a real NixOS system of such a description, and stand-in/ one for the lab.
let
  base = {
    # "current", "next" (another source commit), "crashing", or null for none.
    agent = "current";
    # Each service is a shell `script`. A `oneshot` stays active after it, until its `stop`.
    services.app.script = "exec sleep infinity";
    # A change of this restarts the dashboard, on the machine that has one.
    dashboardRevision = "1";
    # Shell code for the three places where a NixOS switch runs a configuration's own.
    activation = "";
    preSwitchCheck = "";
    installBootLoader = "";
    inhibitors.lab-component = "old";
    newInitrd = false;
    newInitInterface = false;
    specialisations = [ ];
  };

  withServices = services: { services = base.services // services; };

  failing = message: {
    oneshot = true;
    script = "echo '${message}' >&2; exit 1";
  };
  alreadyBroken.legacy = failing "broken since long ago";
in
builtins.mapAttrs (name: changes: base // changes // { inherit name; }) {
  base = { };
  # Every system holds its own name, so these are ordinary changes of configuration.
  second = { };
  third = { };

  new-agent.agent = "next";
  crashing-agent.agent = "crashing";
  no-agent.agent = null;

  new-dashboard = {
    agent = "next";
    dashboardRevision = "2";
  };

  new-services = withServices {
    app.script = "echo 'version 2'; exec sleep infinity";
    worker.script = "exec sleep infinity";
  };

  closed-firewall = withServices {
    lockout = {
      oneshot = true;
      script = ''
        nft add table inet lockout
        nft add chain inet lockout input '{ type filter hook input priority -10; policy drop; }'
      '';
      stop = "nft delete table inet lockout";
    };
  };

  failing-unit = withServices alreadyBroken;
  still-failing-unit = withServices alreadyBroken;
  failing-ignored-unit = withServices (alreadyBroken // { flaky-backup = failing "no tape"; });
  another-failing-unit = withServices (
    alreadyBroken // { shop = failing "cannot bind to port 443"; }
  );

  undecryptable-secret.activation = ''
    echo 'age: error: no identity matched any of the recipients' >&2
    false
  '';
  # switch-to-configuration exits 4 for the unit, which hides its 2 for the script.
  undecryptable-secret-and-unit = withServices { shop = failing "no database password"; } // {
    activation = ''
      echo 'age: error: no identity matched any of the recipients' >&2
      false
    '';
  };

  failing-check.preSwitchCheck = ''
    echo 'the database needs a migration first' >&2
    exit 1
  '';
  failing-boot-loader.installBootLoader = ''
    echo 'cannot write the boot entry: Read-only file system' >&2
    exit 1
  '';

  new-initrd.newInitrd = true;
  new-init.newInitInterface = true;
  inhibited.inhibitors.lab-component = "new";

  specialised.specialisations = [ "docked" ];
  specialised-again.specialisations = [ "docked" ];
}
