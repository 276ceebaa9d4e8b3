# Takes named cases of the form { actual; expected; }. Returns their names, or throws if any
# differs. It uses builtins alone, so that it runs without nixpkgs.
cases:
let
  names = builtins.attrNames cases;
  failed = builtins.filter (name: cases.${name}.actual != cases.${name}.expected) names;
  describe = name: ''
    ${name}
      expected: ${builtins.toJSON cases.${name}.expected}
      actual:   ${builtins.toJSON cases.${name}.actual}
  '';
in
if failed == [ ] then names else throw "\n${builtins.concatStringsSep "" (map describe failed)}"
