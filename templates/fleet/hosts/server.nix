# Replace this with the machine's own configuration.nix and hardware-configuration.nix before you
# switch. As it stands it has no user to log in as, and only guesses at the disks.
{
  networking.hostName = "server";
  nixpkgs.hostPlatform = "x86_64-linux";

  boot.loader.systemd-boot.enable = true;
  fileSystems."/" = {
    label = "nixos";
    fsType = "ext4";
  };

  system.stateVersion = "26.05";
}
