"""What scenarios expect of a verdict, beyond its state and code."""

from harness.api import Json


def failed_units(verdict: Json) -> list[str]:
    return [unit["name"] for unit in verdict["failed_units"]]


def blames(verdict: Json, unit: str, last_words: str) -> None:
    assert failed_units(verdict) == [unit], verdict["failed_units"]
    assert last_words in "\n".join(verdict["failed_units"][0]["log"]), verdict["failed_units"]
    assert unit in verdict["message"], verdict["message"]


def is_still_sick(verdict: Json, unit: str) -> None:
    """The unit is an earlier switch's fault, and the only one that counts."""
    assert failed_units(verdict) == [], verdict["failed_units"]
    assert verdict["message"].endswith(f"but {unit} has failed"), verdict["message"]


def explains(verdict: Json, cause: str, words: str) -> None:
    """`words` may be in the message, or in the lines that it quotes."""
    assert verdict["cause"] == cause and verdict["hint"], verdict
    assert words in "\n".join([verdict["message"], *verdict["error_lines"]]), verdict
