# The NixOS modules of twenty hosts, by name, for scripts/bench-publish.
let
  common = name: {
    networking.hostName = name;
    nixpkgs.hostPlatform = "x86_64-linux";
    boot.loader.systemd-boot.enable = true;
    fileSystems."/" = {
      label = "nixos";
      fsType = "ext4";
    };
    services.openssh.enable = true;
    users.users.admin = {
      isNormalUser = true;
      extraGroups = [ "wheel" ];
    };
    documentation.enable = false;
    system.stateVersion = "26.05";
  };

  roles = {
    cache.services.redis.servers.app.enable = true;
    db.services.postgresql.enable = true;
    dns.services.unbound.enable = true;
    web.services.nginx = {
      enable = true;
      virtualHosts."example.org".locations."/".proxyPass = "http://127.0.0.1:3000";
    };
  };

  hostsOf =
    role:
    builtins.genList (index: rec {
      name = "${role}${toString (index + 1)}";
      value.imports = [
        (common name)
        roles.${role}
      ];
    }) 5;
in
builtins.listToAttrs (builtins.concatMap hostsOf (builtins.attrNames roles))
