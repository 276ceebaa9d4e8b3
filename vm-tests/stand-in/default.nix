# The flake outputs of one scenario's fleet, with every machine on the named system.
{ scenario, system }:
let
  described = (import ../scenarios.nix).${scenario};
  # The VM tests build only the systems that a scenario lists, so the lab insists on the list too.
  listed = builtins.elem system ([ "base" ] ++ described.systems);

  forMachines =
    make:
    builtins.mapAttrs (
      machine: _:
      make {
        inherit machine;
        scenario = described;
        system =
          if listed then
            (import ../systems.nix).${system}
          else
            throw "add ${system} to the systems of ${scenario} in scenarios.nix";
      }
    ) (described.hosts // { server = { }; });
in
{
  nixosConfigurations = forMachines (args: {
    config.system.build.toplevel = import ./system.nix args;
  });
  homeConfigurations = forMachines (args: {
    activationPackage = import ./home.nix args;
  });
}
