# Ways to write a case for expect.nix.
let
  hasInfix = part: text: builtins.replaceStrings [ part ] [ "" ] text != text;
in
rec {
  # `actual` has these attributes with these values, and may have others.
  has = actual: expected: {
    actual = builtins.intersectAttrs expected actual;
    inherit expected;
  };

  contains = text: parts: {
    actual = builtins.filter (part: hasInfix part text) parts;
    expected = parts;
  };

  accepted = config: {
    actual = map (check: check.message) (builtins.filter (check: !check.assertion) config.assertions);
    expected = [ ];
  };

  # Exactly one assertion fails, and its message contains `reason`.
  refused = config: reason: {
    actual =
      map (message: if hasInfix reason message then reason else message)
        (accepted config).actual;
    expected = [ reason ];
  };
}
