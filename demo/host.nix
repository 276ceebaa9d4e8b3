# A system for the `profile` platform: bin/activate, the agent, and the name of that agent.
machine: name: services:
let
  run =
    name: environment: script:
    derivation (
      environment
      // {
        inherit name;
        inherit (machine) system;
        PATH = machine.path;
        builder = "/bin/sh";
        args = [
          "-ec"
          script
        ];
      }
    );

  # It takes its time, so that there is progress to watch.
  package =
    service:
    run "${service}-${builtins.replaceStrings [ "\n" ] [ "" ] (builtins.readFile ./version)}" { } ''
      for step in configuring compiling installing; do
        echo "$step ${service} for ${name}"
        sleep 0.4
      done
      mkdir "$out"
    '';

  activate = ''
    #!/bin/sh
    set -e
    for service in ${toString services}; do
      ${builtins.readFile ./start.sh}
    done
  '';
in
run "system-${name}"
  {
    inherit activate;
    packages = map package services;
    agent = machine.agent.store_path;
    expectedAgent = builtins.toJSON machine.agent;
  }
  ''
    mkdir -p "$out/bin" "$out/etc/nixfleet" "$out/packages"
    ln -s $packages "$out/packages/"
    ln -s "$agent/bin/nixfleet-agent" "$out/bin/"
    printf %s "$expectedAgent" >"$out/etc/nixfleet/expected-agent.json"
    printf %s "$activate" >"$out/bin/activate"
    chmod +x "$out/bin/activate"
  ''
