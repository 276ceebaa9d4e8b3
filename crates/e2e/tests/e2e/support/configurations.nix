# Systems that are named and laid out as NixOS's are, one for each host in hosts.nix.
{
  outputs =
    { self }:
    let
      machine = builtins.fromJSON (builtins.readFile ./machine.json);
      shared = builtins.trace "evaluating what all hosts share" "/bin/sh";

      run =
        system: name: script:
        derivation {
          inherit name system;
          builder = shared;
          args = [
            "-ec"
            script
          ];
          PATH = machine.path;
        };
      package = name: run machine.system name "echo $name >$out";
      failing = run machine.system "compiler-1.0" ''
        echo compiler >>${machine.log}
        echo 'the compiler gave up'
        exit 1
      '';

      configuration =
        name:
        {
          release ? "25.05",
          kernel ? "6.1",
          packages ? [ ],
          system ? machine.system,
          note ? "",
        }:
        {
          config.system.build.toplevel = run system "nixos-system-${name}-${release}" ''
            echo ${name} >>${machine.log}
            mkdir $out
            ln -s ${package "linux-${kernel}"} $out/kernel
            echo ${toString (map package packages)} '${note}' >$out/sw
          '';
        };
    in
    {
      nixosConfigurations = builtins.mapAttrs configuration (
        import ./hosts.nix { inherit self failing; }
      );
    };
}
