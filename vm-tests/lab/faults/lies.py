"""Ways to falsify the evidence of a real success. They show that the judge can fail."""

from collections.abc import Iterator
from dataclasses import replace

from lab.faults.judge import Evidence, Miss, judge
from lab.faults.plan import Change


def unnoticed_lies(honest: Evidence) -> list[str]:
    return [name for name, miss, lie in _lies(honest) if miss not in judge(lie)]


def _lies(it: Evidence) -> Iterator[tuple[str, Miss, Evidence]]:
    old = it.before
    for torn in (
        replace(it.after, running=old.running),
        replace(it.after, etc=old.etc),
        replace(it.after, service=old.service),
        replace(it.after, profile=old.profile),
        replace(it.after, boot_loader=old.boot_loader),
        replace(it.after, has_its_agent=False),
    ):
        yield str(torn), Miss.TORN_HOST, replace(it, after=torn, later=torn)
    yield "a late change", Miss.TORN_HOST, replace(it, later=old)

    unmoved = replace(it, after=old, later=old, shown=old.path)
    bad = replace(it.plan, change=Change.BROKEN_ACTIVATION)
    yield "no switch", Miss.WRONG_VERDICT, unmoved
    yield "no activation", Miss.WRONG_VERDICT, replace(it, record=[])
    yield "another system shown", Miss.WRONG_VERDICT, replace(it, shown=old.path)
    yield "a bad commit that is green", Miss.WRONG_VERDICT, replace(it, plan=bad)
    yield "a bad commit that stays", Miss.TORN_HOST, replace(it, plan=bad)
    undone = it.view | {"state": "rolled_back", "code": "activation_failed"}
    yield "no way back", Miss.WRONG_VERDICT, replace(it, plan=bad, view=undone)

    cut = it.output.replace(f"{it.system} says 20", "")
    yield "two activations", Miss.TWO_ACTIVATIONS, replace(it, record=it.record * 2)
    yield "repeated output", Miss.WRONG_OUTPUT, replace(it, output=it.output * 2)
    yield "lost output", Miss.WRONG_OUTPUT, replace(it, output=cut)
    yield "no end", Miss.NO_VERDICT, replace(it, view=it.view | {"final": False})
    yield "no agent", Miss.AGENT_GONE, replace(it, came_back=False)
