# Evaluates systems in turn, and tells of each as soon as it is done. So when Nix gives up, the
# fault is with the first that it has not told of. `tryEval` would catch only `throw` and `assert`,
# and lose their messages.
mark: paths: output:
let
  tell =
    done: path:
    let
      system = builtins.foldl' (set: name: set.${name}) output path;
      answer = builtins.toJSON {
        drv = system.drvPath;
        out = system.outPath;
        output = system.outputName or "out";
        platform = system.system or null;
      };
      # This evaluator may be ended right after the answer, so the derivation must be on disk by then.
      written = builtins.pathExists (builtins.unsafeDiscardOutputDependency system.drvPath);
    in
    builtins.seq written (builtins.trace (mark + answer) done);
in
builtins.foldl' tell null paths
