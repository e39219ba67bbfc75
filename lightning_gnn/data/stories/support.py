"""Whether a story bears out an answer. A model gives one even to a question that has none."""

from collections.abc import Sequence
from itertools import pairwise

from lightning_gnn.data.stories.puzzles import DIRECTIONS, Question, normal_fact


def supports(question: Question, answer: Sequence[str]) -> bool:
    """This only raises a warning. It never changes an answer or a score."""
    facts, (start, *others) = set(question.facts), question.arguments
    if not answer:
        return False

    def step(names: set[str], relation: str) -> set[str]:
        ends = (pair for a, _, b in facts for pair in ((a, b), (b, a)))
        return {b for a, b in ends if a in names and normal_fact(a, relation, b) in facts}

    def is_walk(names: Sequence[str]) -> bool:
        return all({(a, "connected", b), (b, "connected", a)} & facts for a, b in pairwise(names))

    match question.type:
        case "fears":
            return answer[0] in step(step({start}, "is"), "fears")
        case "color":
            kinds = step({start}, "is")
            return answer[0] in step({a for a, relation, b in facts if relation == "is" and b in kinds}, "color")
        case "smaller":
            large, small = (others[0], start) if answer[0] == "yes" else (start, others[0])
            below = {large}
            while further := step(below, "bigger") - below:
                below |= further
            return small in below
        case "circuit":
            return list(answer[:2]) == [start, *others] and is_walk([*answer, start])
        case "path" if any(relation == "connected" for _, relation, _ in facts):
            return [answer[0], answer[-1]] == [start, *others] and is_walk(answer)
        case "path":
            places = {start}
            for letter in answer:
                places = step(places, DIRECTIONS[letter])
            return others[0] in places
    return answer[0] in step({start}, question.type)
