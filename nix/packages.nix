{ pkgs, sourceCommit }:
let
  crate = directory: pkgs.callPackage ./crate.nix { inherit directory; };
in
{
  nixfleet-agent = pkgs.callPackage ./agent.nix {
    inherit sourceCommit;
    compiled = (crate "agent").overrideAttrs (_: {
      pname = "nixfleet-agent-compiled";
    });
  };

  nixfleet-dashboard = (crate "dashboard").overrideAttrs (old: {
    nativeBuildInputs = old.nativeBuildInputs ++ [ pkgs.buildPackages.makeBinaryWrapper ];
    postInstall = ''
      wrapProgram $out/bin/nixfleet-dashboard --suffix PATH : ${
        pkgs.lib.makeBinPath [
          pkgs.gitMinimal
          pkgs.openssh
        ]
      }
    '';
  });

  nixfleet = (crate "cli").overrideAttrs (old: {
    nativeBuildInputs = old.nativeBuildInputs ++ [ pkgs.buildPackages.installShellFiles ];
    postInstall = pkgs.lib.optionalString (with pkgs.stdenv; buildPlatform.canExecute hostPlatform) ''
      installShellCompletion --cmd nixfleet \
        --bash <($out/bin/nixfleet completions bash) \
        --fish <($out/bin/nixfleet completions fish) \
        --zsh <($out/bin/nixfleet completions zsh)
      mkdir -p $out/share/man/man1
      $out/bin/nixfleet man $out/share/man/man1
    '';
  });
}
