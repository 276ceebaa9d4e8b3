# The little of nixpkgs that the stand-ins need. Builders use the Debian root's own tools.
let
  inherit (builtins)
    attrNames
    concatMap
    concatStringsSep
    isAttrs
    isList
    isString
    readFile
    replaceStrings
    toJSON
    ;
in
rec {
  mapAttrsToList = f: attrs: map (name: f name attrs.${name}) (attrNames attrs);
  concatMapAttrs = f: attrs: builtins.foldl' (a: b: a // b) { } (mapAttrsToList f attrs);
  optionalAttrs = condition: attrs: if condition then attrs else { };
  under = directory: concatMapAttrs (path: entry: { "${directory}/${path}" = entry; });

  merge =
    left: right:
    left
    // builtins.mapAttrs (
      name: value: if isAttrs value && left ? ${name} then merge left.${name} value else value
    ) right;

  quote = text: "'${replaceStrings [ "'" ] [ "'\\''" ] text}'";

  # The entries of a `tree`. Each gives the shell code that makes it at a path.
  text = content: path: "printf %s ${quote content} >${path}";
  script = code: path: "${text "#!/bin/bash\n${code}" path}; chmod +x ${path}";
  program = file: script (replaceStrings [ "@out@" ] [ (placeholder "out") ] (readFile file));
  link = target: path: "ln -s ${target} ${path}";
  copy = source: path: "cp ${source} ${path}";

  # A store directory that holds the given entries, by relative path.
  tree =
    name: entries:
    derivation {
      inherit name;
      inherit (import ./binaries.nix) system;
      builder = "/bin/bash";
      args = [
        "-ec"
        "source $commandsPath"
      ];
      PATH = "/usr/bin";
      passAsFile = [ "commands" ];
      commands = concatStringsSep "\n" (
        mapAttrsToList (path: entry: "mkdir -p $out/${dirOf path}; ${entry "$out/${path}"}") entries
      );
      # As on NixOS, whose top level is not taken from a cache unless the host says so.
      allowSubstitutes = builtins.match "nixos-system-.*" name == null;
    };

  toUnit =
    let
      lines =
        key: value:
        if isList value then
          concatMap (lines key) value
        else
          [ "${key}=${if isString value then value else toJSON value}\n" ];
      section = name: keys: [ "[${name}]\n" ] ++ concatMap (key: lines key keys.${key}) (attrNames keys);
    in
    unit: concatStringsSep "" (concatMap (name: section name unit.${name}) (attrNames unit));

  # Unit files with their `.wants` and `.requires` links, as entries of a `tree`.
  textUnitFiles = concatMapAttrs (
    name: unit:
    let
      links =
        kind:
        map (target: {
          name = "${target}.${kind}/${name}";
          value = link "../${name}";
        });
    in
    builtins.listToAttrs (
      links "wants" unit.wantedBy or [ ] ++ links "requires" unit.requiredBy or [ ]
    )
    // {
      ${name} = text unit.text;
    }
  );

  # The same for services, each given by its sections.
  unitFiles =
    services:
    textUnitFiles (
      concatMapAttrs (name: unit: {
        "${name}.service" = {
          text = toUnit unit;
          wantedBy = unit.Install.WantedBy;
          requiredBy = unit.Install.RequiredBy or [ ];
        };
      }) services
    );

  toToml =
    let
      pairs = mapAttrsToList (key: value: "${toJSON key} = ${inline value}");
      inline =
        value:
        if isAttrs value then
          "{ ${concatStringsSep ", " (pairs value)} }"
        else if isList value then
          "[${concatStringsSep "," (map inline value)}]"
        else
          toJSON value;
    in
    settings: concatStringsSep "\n" (pairs settings) + "\n";
}
