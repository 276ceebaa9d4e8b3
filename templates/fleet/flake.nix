{
  description = "Machines that NixFleet keeps up to date";

  inputs = {
    nixpkgs.url = "github:NixOS/nixpkgs/nixos-26.05";
    nix-darwin = {
      url = "github:nix-darwin/nix-darwin/nix-darwin-26.05";
      inputs.nixpkgs.follows = "nixpkgs";
    };
    nixfleet = {
      # Where your hosts can fetch NixFleet's source.
      url = "github:OWNER/nixfleet";
      inputs.nixpkgs.follows = "nixpkgs";
    };
  };

  outputs =
    {
      nixpkgs,
      nix-darwin,
      nixfleet,
      ...
    }:
    {
      nixosConfigurations.server = nixpkgs.lib.nixosSystem {
        modules = [
          nixfleet.nixosModules.default
          ./agent.nix
          ./dashboard.nix
          ./hosts/server.nix
        ];
      };

      darwinConfigurations.mac = nix-darwin.lib.darwinSystem {
        modules = [
          nixfleet.darwinModules.default
          ./agent.nix
          ./hosts/mac.nix
        ];
      };
    };
}
