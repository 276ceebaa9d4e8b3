# A stand-in for NixOS. It declares the options that the module reads, and accepts any others.
{
  config,
  lib,
  pkgs,
  ...
}:
let
  inherit (lib) types;
  option = type: default: lib.mkOption { inherit type default; };
  proxy = config.networking.proxy.default;
in
{
  imports = [ ./modules/misc/assertions.nix ];

  freeformType = types.anything;

  options = {
    networking = {
      firewall.allowedTCPPorts = option (types.listOf types.port) [ ];
      hostName = option types.str "nixos";
      proxy.default = option (types.nullOr types.str) null;
      proxy.envVars = option types.attrs (lib.optionalAttrs (proxy != null) { https_proxy = proxy; });
    };
    nix.envVars = option types.attrs { };
    nix.package = option types.package pkgs.nix;
    programs.ssh.package = option types.package pkgs.openssh;
    systemd.package = option types.package pkgs.systemd;
    systemd.services = option types.anything { };
    environment = option types.anything { };
    users = option types.anything { };
    services.nginx = option types.anything { };
  };
}
