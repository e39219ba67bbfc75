"""Seeded stories for all seven tasks, of any size. Each answer is known from how its story was built."""

from collections.abc import Callable
from itertools import pairwise
from random import Random

from lightning_gnn.data.stories.puzzles import OPPOSITE, Fact, Puzzle, Question, normal_fact
from lightning_gnn.errors import require

Asked = tuple[str, tuple[str, ...], tuple[str, ...]]
"""A question's type, arguments and answer."""
Story = tuple[list[Fact], list[Asked]]

_STEP = {"north": 1j, "south": -1j, "east": 1, "west": -1}


def generate(puzzle: Puzzle, stories: int, nodes: int, seed: str) -> list[Question]:
    build, fewest = _BUILDERS[puzzle.name]
    require(nodes >= fewest, f"Stories of task {puzzle.name} need {fewest} nodes or more.")
    rng, questions = Random(seed), list[Question]()
    for story in range(1, stories + 1):
        facts, asked = build(rng, rng.sample([f"n{i}" for i in range(1, nodes + 1)], nodes))
        rng.shuffle(facts)
        for kind, arguments, answer in asked:
            line = len(questions) + 1
            questions.append(
                Question(story=story, line=line, facts=tuple(facts), type=kind, arguments=arguments, answer=answer)
            )
    return questions


def _floor_plan(rng: Random, names: list[str]) -> list[Fact]:
    """Rooms on a grid, each entered from one earlier room."""
    rooms, doors = {0j: names[0]}, []
    while len(rooms) < len(names):
        place, direction = rng.choice(list(rooms)), rng.choice(list(_STEP))
        if place + _STEP[direction] not in rooms:
            rooms[place + _STEP[direction]] = new = names[len(rooms)]
            doors.append((rooms[place], direction, new))
    return doors


def _both_ways(doors: list[Fact]) -> list[Fact]:
    return doors + [(b, OPPOSITE[direction], a) for a, direction, b in doors]


def _two_argument_relations(rng: Random, names: list[str]) -> Story:
    doors = _floor_plan(rng, names)
    start, direction, end = rng.choice(_both_ways(doors))
    return [normal_fact(*door) for door in doors], [(direction, (start,), (end,))]


def _path_finding(rng: Random, names: list[str]) -> Story:
    doors = _floor_plan(rng, names)
    moves = _both_ways(doors)
    walks = [(a, c, d[0], e[0]) for a, d, b in moves for via, e, c in moves if via == b and c != a]
    start, end, *steps = rng.choice(walks)
    return [normal_fact(*door) for door in doors], [("path", (start, end), tuple(steps))]


def _deduction(rng: Random, names: list[str]) -> Story:
    kinds, animals = names[: len(names) // 2], names[len(names) // 2 :]
    fear = {kind: rng.choice([other for other in kinds if other != kind]) for kind in kinds}
    kind_of = {animal: rng.choice(kinds) for animal in animals}
    facts = [(a, "fears", b) for a, b in fear.items()] + [(a, "is", b) for a, b in kind_of.items()]
    return facts, [("fears", (animal,), (fear[kind_of[animal]],)) for animal in animals[:4]]


def _induction(rng: Random, names: list[str]) -> Story:
    count = (len(names) - 1) // 3
    kinds, colors, (asked, *animals) = names[:count], names[count : 2 * count], names[2 * count :]
    color_of = {kind: rng.choice(colors) for kind in kinds}
    kind_of = {animal: rng.choice(kinds) for animal in animals}
    kind = kind_of[rng.choice(animals)]
    facts = [fact for a, k in kind_of.items() for fact in ((a, "is", k), (a, "color", color_of[k]))]
    return [*facts, (asked, "is", kind)], [("color", (asked,), (color_of[kind],))]


def _size_reasoning(rng: Random, names: list[str]) -> Story:
    """Names are in falling size. Questions are about the ends of chains of two or three facts."""
    pairs = {*pairwise(range(3))} | {(rng.randrange(i), i) for i in range(1, len(names))}
    pairs |= {(min(pair), max(pair)) for pair in (rng.sample(range(len(names)), 2) for _ in range(len(names) // 2))}
    two = {(a, c) for a, b in pairs for via, c in pairs if via == b}
    chains = sorted(two | {(a, c) for a, b in two for via, c in pairs if via == b})
    asked: list[Asked] = []
    for big, small in rng.sample(chains, min(3, len(chains))):
        turned = rng.random() < 0.5
        arguments = (names[big], names[small]) if turned else (names[small], names[big])
        asked.append(("smaller", arguments, ("no" if turned else "yes",)))
    return [(names[a], "bigger", names[b]) for a, b in sorted(pairs)], asked


def _shortest_path(rng: Random, names: list[str]) -> Story:
    """A path of 3 or 4 nodes, with more nodes around it, and a separate part to distract."""
    main, apart = names[: (len(names) + 1) // 2], names[(len(names) + 1) // 2 :]
    path = main[: rng.choice([3, 4])]
    pairs = list(pairwise(path))
    for i in range(len(path), len(main)):
        # Joined to one node, or to both ends of an edge, a new node opens no way that is as short.
        pairs += [(main[i], end) for end in rng.choice([(rng.choice(main[:i]),), rng.choice(pairs)])]
    pairs += [
        (apart[i], end) for i in range(1, len(apart)) for end in rng.sample(apart[:i], min(i, rng.choice([1, 2])))
    ]
    return [(a, "connected", b) for a, b in pairs], [("path", (path[0], path[-1]), tuple(path))]


def _eulerian_circuit(rng: Random, names: list[str]) -> Story:
    """A ring to go round, and a second ring to distract."""
    ring, apart = names[: (len(names) + 1) // 2], names[(len(names) + 1) // 2 :]
    facts = [(a, "connected", b) for part in (ring, apart) for a, b in pairwise([*part, part[0]])]
    return facts, [("circuit", (ring[0], ring[1]), tuple(ring))]


_BUILDERS: dict[str, tuple[Callable[[Random, list[str]], Story], int]] = {
    "4": (_two_argument_relations, 2),
    "15": (_deduction, 4),
    "16": (_induction, 4),
    "18": (_size_reasoning, 3),
    "19": (_path_finding, 3),
    "shortest-path": (_shortest_path, 7),
    "eulerian": (_eulerian_circuit, 6),
}
