# shellcheck shell=bash disable=SC2154,SC2016 # `run` sets the variables, and Nix expands its own.

echo "Captured from $(nix --version) and nixpkgs $(<"$2/lib/.version")."
# shellcheck source=/dev/null
source "$here/flake.sh"
mkdir nixpkgs && mount --rbind -o ro "$2" nixpkgs
nixpkgs='inputs.nixpkgs.url = "path:/srv/nixpkgs";'
write_flake lock self "$nixpkgs" && nix flake lock ./flake 2>/dev/null

# nixos CAUSE TITLE SETTINGS [PART]. Asking for only a part of the system saves time.
nixos() {
  echo "{ config, lib, pkgs, ... }: { $3 }" >flake/web.nix
  evaluates "$1" "$2" "(inputs.nixpkgs.lib.nixosSystem { modules = [ ./base.nix ./web.nix ]; }).config.${4:-system.build.toplevel}" "$nixpkgs"
}
package() { nixos "$1" "$2" "environment.systemPackages = [ ($3) ];" system.path; }
site=environment.etc.site.source

cat >flake/base.nix <<'NIX'
{
  nixpkgs.hostPlatform = "x86_64-linux";
  boot.loader.grub.enable = false;
  fileSystems."/" = { device = "none"; fsType = "tmpfs"; };
  documentation.enable = false;
  networking.hostName = "web";
  system.stateVersion = "25.05";
}
NIX

nixos unknown_option 'unknown option' 'services.ngnix.enable = true;'
nixos invalid_option 'option of the wrong type' 'services.openssh.enable = "yes";'
nixos invalid_option 'option without a value' \
  'options.site = lib.mkOption { }; config.environment.etc.site.text = config.site;' $site
nixos invalid_option 'setting beside config' 'config = { }; time.timeZone = "UTC";'
nixos conflicting_definitions 'conflicting definitions' 'networking.hostName = "mail";'
nixos conflicting_definitions 'unique option defined twice' \
  'options.site = lib.mkOption { type = lib.types.uniq lib.types.str; };
  imports = [ { site = "a"; } { site = "b"; environment.etc.site.text = config.site; } ];' $site
nixos conflicting_definitions 'module imported twice' \
  'imports = let it = { options.site = lib.mkOption { default = 1; }; }; in [ it it ]; environment.etc.site.text = toString config.site;' $site
nixos failed_assertion 'failed assertion' 'users.users.me = { };'
nixos failed_assertion 'removed option' 'sound.enable = true;'
nixos infinite_recursion 'imports that depend on config' 'imports = lib.optional config.documentation.enable { };'
nixos evaluation_error 'argument that is not passed' 'imports = [ ({ inputs, ... }: { time.timeZone = inputs.zone; }) ];'
nixos missing_file 'module not committed' 'imports = [ ./hardware-configuration.nix ];'
nixos impure_evaluation 'module from the search path' 'imports = [ <nixpkgs/nixos/modules/profiles/minimal.nix> ];'
package evaluation_error 'misspelt package' pkgs.helo
package removed_package 'removed package' pkgs.neofetch
package removed_package 'renamed package' pkgs.noto-fonts-emoji
package unfree_package 'unfree package' pkgs.unrar
marked() { echo "pkgs.hello.overrideAttrs (it: { meta = it.meta // { $1 }; })"; }
package insecure_package 'insecure package' "$(marked 'knownVulnerabilities = [ "It has reached its end of life." ];')"
package broken_package 'broken package' "$(marked 'broken = true;')"
package unsupported_package 'package for another platform' "$(marked 'platforms = lib.platforms.darwin;')"

PATH=/usr/bin:$PATH evaluates nix_too_old 'Nix 2.8' 'import inputs.nixpkgs { system = "x86_64-linux"; }' "$nixpkgs"

# With no cache there is no stdenv, so this machine's Perl runs the builder of `buildEnv`.
rm flake/flake.lock
sed 's|@storeDir@|/nix/store|' nixpkgs/pkgs/build-support/buildenv/builder.pl >flake/builder.pl
builds file_collision 'two packages with one file' 'let
    tool = name: run name "mkdir -p $out/bin; echo ${name} >$out/bin/vi" { };
  in run "system-path" "" {
    __structuredAttrs = true;
    args = [ "-c" "PATH=/usr/bin exec perl ${./builder.pl}" ];
    pathsToLink = [ "/" ];
    extraPrefix = "";
    ignoreCollisions = false;
    checkCollisionContents = true;
    chosenOutputs = map (name: { paths = [ (tool name) ]; priority = 5; }) [ "vim" "nvi" ];
  }'
