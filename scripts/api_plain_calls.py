"""What the checks say of plain calls. Each line that it prints needs a cause in the engine.

    python -m scripts.api_plain_calls ENGINE CALLS FORMAT...

The calls are to the shipped tool sets, with plain prose, and each goes through every API in both modes.
"""

import sys
from collections import Counter
from contextlib import suppress
from random import Random

from fuzzcall.families.syntax import syntax_of
from fuzzcall.strategies.generate import draw_case
from fuzzcall.strategies.rewrite import with_request
from fuzzcall.strategies.toolbox import shipped_toolboxes
from fuzzcall.trials.target import Targets
from fuzzcall.trials.trial import run_trial
from fuzzcall.values.errors import DiscardError
from fuzzcall.values.finding import Aim
from fuzzcall.values.verdict import APART

_TWISTS = {
    **dict.fromkeys(("parallel_calls", "content", "reasoning", "thinking"), 2.0),
    **dict.fromkeys(("system_message", "after_results", "follow_up", "strict"), 1.0),
}


def main(engine: str, calls: str, *formats: str) -> None:
    rng, counts, examples, judged = Random(0), Counter[tuple[str, ...]](), {}, 0
    with Targets() as targets:
        for number in range(int(calls)):
            target = targets.open(Aim(engine=engine, format=formats[number % len(formats)]))
            with suppress(DiscardError):
                case = draw_case(
                    rng, syntax_of(target.format), target.shapes, rng.choice(shipped_toolboxes()), _TWISTS
                )
                trials = {api: run_trial(target, with_request(case, api=api)) for api in target.apis}
                judged += not trials["chat"].unjudged
                in_chat = trials["chat"].failures
                for api, trial in trials.items():
                    shown = {
                        (api, each.symptom, target.format.slug): each.detail or trial.output.text
                        for each in trial.failures
                        if (api == "chat" or each.symptom not in (other.symptom for other in in_chat))
                        if each.area in APART or not any(other.area not in APART for other in in_chat)
                    }
                    counts.update(shown.keys())
                    examples |= shown
    print(f"{engine}: {judged} of {calls} calls judged")
    for key, count in sorted(counts.items()):
        print(" ", *key, count, repr(examples[key][:300]))


if __name__ == "__main__":
    main(*sys.argv[1:])
