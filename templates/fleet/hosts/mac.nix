{
  networking.hostName = "mac";
  nixpkgs.hostPlatform = "aarch64-darwin";

  system.stateVersion = 6;
}
