from pathlib import Path

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightning_gnn import BabiDataModule, InputError, predict
from lightning_gnn.data.stories.english import read_english
from lightning_gnn.data.stories.generator import generate
from lightning_gnn.data.stories.puzzles import PUZZLES
from lightning_gnn.data.stories.support import supports


def solutions(task, question):
    """Every answer that follows from the facts, found by search."""
    graph = nx.MultiDiGraph()
    back = {"north": "south", "east": "west", "connected": "connected"}
    for a, relation, b in question.facts:
        graph.add_edge(a, b, relation)
        graph.add_edge(b, a, back.get(relation, f"{relation} of"))

    def follow(node, *relations):
        nodes = {node}
        for relation in relations:
            nodes = {b for _, b, key in graph.out_edges(nodes, keys=True) if key == relation}
        return {(node,) for node in nodes}

    first, last = question.arguments[0], question.arguments[-1]
    if task in ("4", "15", "16"):
        return follow(first, *{"4": [question.type], "15": ["is", "fears"], "16": ["is", "is of", "color"]}[task])
    if task == "18":
        sizes = nx.DiGraph((a, b) for a, _, b in question.facts)
        return {(word,) for word, ends in (("yes", (last, first)), ("no", (first, last))) if nx.has_path(sizes, *ends)}
    if task == "eulerian":
        ring = nx.Graph(graph)
        ring.remove_edge(first, last)
        return {(first, *path[:-1]) for path in nx.all_simple_paths(ring, last, first)}
    paths = list(nx.all_shortest_paths(graph, first, last))
    if task == "19":
        return {tuple(next(iter(graph[a][b]))[0] for a, b in nx.utils.pairwise(path)) for path in paths}
    return set(map(tuple, paths))


@pytest.mark.parametrize("task", PUZZLES)
@given(seed=st.integers(), scale=st.integers(1, 3))
def test_a_generated_answer_is_the_one_that_a_solver_finds(task, seed, scale):
    questions = generate(PUZZLES[task], 3, scale * PUZZLES[task].usual_nodes, str(seed))
    assert questions == generate(PUZZLES[task], 3, scale * PUZZLES[task].usual_nodes, str(seed))
    assert all(solutions(task, question) == {question.answer} for question in questions)


@pytest.mark.parametrize("task", PUZZLES)
def test_graph_form_folds_are_read_by_name(public_data, task):
    for fold in (1, 2, 7):
        data = BabiDataModule(task=task, fold=fold, test_stories=100)
        assert f"graph-form files, fold {fold}" in data.summary()[0]
        assert all(question.answer in solutions(task, question) for question in data.records.questions)


@pytest.mark.parametrize("task", ["4", "15", "16", "18", "19"])
def test_every_english_answer_follows_from_the_facts_as_read(public_data, task):
    data = BabiDataModule(task=task, source="english")
    assert len(data.parts.test) == 1000
    for question in data.records.questions:
        found = {tuple(map(str.casefold, answer)) for answer in solutions(task, question)}
        assert tuple(map(str.casefold, question.answer)) in found


def test_without_files_the_generator_is_used_and_named():
    assert "from the generator, fold 1" in BabiDataModule(task=16).summary()[0]


def read(text):
    return read_english(text.splitlines(), "story.txt")


@pytest.mark.parametrize(
    "text",
    [
        "1 Mice are afraid of wolves.\n2 Zoë is a mouse.\n3 What is Zoë afraid of?\twolf\t2 1",
        "Mice are afraid of wolves.\r\n\r\nZoë is a mouse.\r\nWhat is zoë afraid of? wolves",
        "mice are afraid of wolves.  Zoë is a mouse. What is Zoë afraid of? wolf",
    ],
)
def test_a_story_reads_the_same_however_it_is_typed(text):
    puzzle, [question] = read(text)
    assert puzzle.name == "15"
    assert question.facts == (("mouse", "fears", "wolf"), ("Zoë", "is", "mouse"))
    assert (question.arguments, question.answer) == (("Zoë",), ("wolf",))


def test_a_name_that_links_to_nothing_is_reported():
    [question] = read("Mice are afraid of cats. Tom is a moose. What is Tom afraid of?")[1]
    assert "'moose' links to nothing" in question.error


@pytest.mark.parametrize("sentence", ["Mary went to the hall.", "The hall is not north of the den."])
def test_an_unknown_sentence_is_named_with_its_line_and_the_forms(sentence):
    Path("a.txt").write_text(f"The den is north of the hall.\n{sentence}\nWhat is north of the hall? den\n")
    with pytest.raises(InputError, match=r"a.txt, line 2: cannot understand .* 'A is DIRECTION of B.'"):
        BabiDataModule(path="a.txt").read()


@pytest.mark.parametrize("name", PUZZLES)
def test_a_story_bears_out_its_answer_and_no_other(name):
    puzzle = PUZZLES[name]
    for question in generate(puzzle, 30, puzzle.usual_nodes, "seed"):
        words = puzzle.classes or {word for a, _, b in question.facts for word in (a, b)}
        borne_out = [word for word in words if supports(question, [*question.answer[:-1], word])]
        assert borne_out == [question.answer[-1]]


def test_an_answer_that_the_story_does_not_give_has_a_warning():
    table = predict("ggnn-babi4", "The hall is north of the den. What is east of the den? What is north of the den?")
    assert table["warning"].tolist() == ["the story does not bear this answer out", ""]
