{
  description = "Three hosts for the NixFleet demo, built with no nixpkgs and no network";

  outputs =
    _:
    let
      # scripts/demo writes this file: the platform, a PATH, and the agent that it built.
      machine = builtins.fromJSON (builtins.readFile ./machine.json);
      host = import ./host.nix machine;
    in
    {
      hosts = {
        web1 = host "web1" [
          "nginx"
          "app"
        ];
        web2 = host "web2" [
          "nginx"
          "app"
        ];
        db = host "db" [
          "postgres"
          "backup"
        ];
      };
    };
}
