# Builds one program of the workspace, and only the crates that it depends on.
{
  lib,
  rustPlatform,
  # The crate's directory under crates/.
  directory,
}:
let
  inherit (lib.importTOML ../Cargo.toml) workspace;
  inherit (lib.importTOML ../crates/${directory}/Cargo.toml) package;
in
rustPlatform.buildRustPackage {
  pname = package.name;
  inherit (workspace.package) version;

  src = import ./source.nix directory;
  cargoLock.lockFile = ../Cargo.lock;
  cargoBuildFlags = [ "--package=${package.name}" ];

  # Hosts build their own agent, and should not compile it twice. The flake's `unit-tests` check
  # runs the tests.
  doCheck = false;

  meta = {
    inherit (package) description;
    license = lib.licenses.mit;
    mainProgram = package.name;
    platforms = lib.platforms.linux ++ lib.platforms.darwin;
  };
}
