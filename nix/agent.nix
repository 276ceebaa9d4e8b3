# The compiled agent, with the commit that it reports. Compiling that commit in would make every
# host build the agent again for every commit of NixFleet.
{
  runCommand,
  compiled,
  sourceCommit,
}:
runCommand "nixfleet-agent-${compiled.version}"
  {
    pname = "nixfleet-agent";
    inherit (compiled) version meta;
    NIXFLEET_SOURCE_COMMIT = sourceCommit;
    passthru = { inherit compiled sourceCommit; };
  }
  ''
    mkdir -p $out/bin $out/nix-support $out/share/nixfleet-agent
    # Neither a link nor a wrapper: the agent identifies itself by the store path of its executable.
    cp ${compiled}/bin/nixfleet-agent $out/bin/
    echo "$NIXFLEET_SOURCE_COMMIT" >$out/share/nixfleet-agent/source-commit
    # This reference keeps it from the garbage collector, for the next commit.
    echo ${compiled} >$out/nix-support/compiled
  ''
