# The files that one program is compiled from: its crate and the workspace's crates that it uses,
# without their tests/. It takes builtins alone, so that scripts/check-nix can do without nixpkgs.
directory:
let
  readToml = file: fromTOML (builtins.readFile file);
  inherit (readToml ../Cargo.toml) workspace;

  # The lock file lists dependencies of every kind and for every platform, all of which Cargo reads.
  lockOf =
    name: builtins.head (builtins.filter (it: it.name == name) (readToml ../Cargo.lock).package);
  isOurs = name: (workspace.dependencies.${name} or { }) ? path;
  crates = builtins.genericClosure {
    startSet = [ { key = "crates/${directory}"; } ];
    operator =
      crate:
      map (name: { key = workspace.dependencies.${name}.path; }) (
        builtins.filter isOurs (lockOf (readToml ../${crate.key}/Cargo.toml).package.name).dependencies
      );
  };

  inRoot = name: "${toString ../.}/${name}";
  directories = map (crate: inRoot crate.key) crates;
  kept = directories ++ [
    (inRoot "Cargo.lock")
    (inRoot "Cargo.toml")
    (inRoot "crates")
  ];
  forTests = builtins.concatMap (it: [
    "${it}/fixtures"
    "${it}/tests"
  ]) directories;
in
builtins.path {
  name = "source";
  path = ../.;
  filter =
    path: _type:
    if dirOf path == toString ../. || dirOf path == inRoot "crates" then
      builtins.elem path kept
    else
      !builtins.elem path forTests;
}
