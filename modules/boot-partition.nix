# Where a NixOS system's boot loader keeps its copies of kernels, given the values of its `boot` options.
boot:
let
  inherit (boot.loader) systemd-boot grub efi;
  usesEsp =
    boot.lanzaboote.enable or false
    || (boot.loader.limine.enable or false && boot.loader.limine.efiSupport);
in
if boot.loader.systemd-boot.enable or false then
  {
    path =
      if systemd-boot.xbootldrMountPoint or null != null then
        systemd-boot.xbootldrMountPoint
      else
        efi.efiSysMountPoint;
    # To its installer, 0 is no limit.
    limit = if systemd-boot.configurationLimit == 0 then null else systemd-boot.configurationLimit;
  }
else if usesEsp then
  { path = efi.efiSysMountPoint; }
else if boot.loader.grub.enable or false && grub.mirroredBoots != [ ] then
  { inherit (builtins.head grub.mirroredBoots) path; }
else
  { path = "/boot"; }
