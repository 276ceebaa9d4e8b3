{
  description = "Sources that only the checks need. Their releases must match that of nixpkgs.";

  inputs = {
    home-manager = {
      url = "github:nix-community/home-manager/release-26.05";
      flake = false;
    };
    nix-darwin = {
      url = "github:nix-darwin/nix-darwin/nix-darwin-26.05";
      flake = false;
    };
  };

  # ../default.nix reads the lock file, and fetches a source only when a check uses it.
  outputs = _: { };
}
