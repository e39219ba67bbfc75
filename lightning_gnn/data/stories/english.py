"""Stories in English, in the form of bAbI v1.2. Line numbers and answers are optional."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from lightning_gnn.data.stories.puzzles import DIRECTIONS, OPPOSITE, PUZZLES, Fact, Puzzle, Question, normal_fact
from lightning_gnn.errors import InputError, listing, require

_DIRECTION = r"(?:to the )?(?P<d>north|south|east|west)"
# A name may have several words, but none that would make the sentence say something else.
_NAME = r"(?:the )?(?P<{}>(?:(?!\b(?:is|are|not|and|or|than|afraid)\b)[^.?,;!])+?)"

# The sentences understood, each with what it means. A and B are names, and DIRECTION a compass point.
_STATEMENTS: dict[str, Callable[[str, str, str], Fact]] = {
    "A is DIRECTION of B": lambda a, b, d: normal_fact(b, d, a),
    "A is a B": lambda a, b, d: (a, "is", b),
    "A are afraid of B": lambda a, b, d: (a, "fears", b),
    "A is bigger than B": lambda a, b, d: (a, "bigger", b),
    "A is smaller than B": lambda a, b, d: (b, "bigger", a),
    "A fits inside B": lambda a, b, d: (b, "bigger", a),
    "A is connected to B": lambda a, b, d: (a, "connected", b),
    "A is COLOR": lambda a, b, d: (a, "color", b),
}
_QUESTIONS: dict[str, tuple[str, Callable[[str, str, str], tuple[str, ...]]]] = {
    "What is DIRECTION of A": ("4", lambda a, b, d: (d, a)),
    "What is A DIRECTION of": ("4", lambda a, b, d: (OPPOSITE[d], a)),
    "What is A afraid of": ("15", lambda a, b, d: ("fears", a)),
    "What color is A": ("16", lambda a, b, d: ("color", a)),
    "Does A fit inside B": ("18", lambda a, b, d: ("smaller", a, b)),
    "Is A bigger than B": ("18", lambda a, b, d: ("smaller", b, a)),
    "Is A smaller than B": ("18", lambda a, b, d: ("smaller", a, b)),
    "How do you go from A to B": ("19", lambda a, b, d: ("path", a, b)),
    "What is the shortest path from A to B": ("shortest-path", lambda a, b, d: ("path", a, b)),
    "What is the circuit from A through B": ("eulerian", lambda a, b, d: ("circuit", a, b)),
}
_WORDS = {
    "A": _NAME.format("a"),
    "B": _NAME.format("b"),
    "DIRECTION": _DIRECTION,
    "COLOR": r"(?P<b>(?:light |dark )?[\w-]+)",
    "a": "an?",
    "inside": "in(?:side)?",
    "color": "colou?r",
}


class _Sentence(NamedTuple):
    line: int
    number: int | None
    text: str
    answer: str
    asks: bool


def read_english(lines: Iterable[str], source: str, puzzle: Puzzle | None = None) -> tuple[Puzzle, list[Question]]:
    """A story ends where line numbers start again or, without numbers, where a fact follows a question."""
    sentences = list(_sentences(lines))
    puzzle = _recognise(sentences, source, puzzle)
    questions: list[Question] = []
    facts: list[Fact] = []
    spellings: dict[str, str] = {}
    story = 1
    for previous, sentence in zip([None, *sentences], sentences, strict=False):
        if previous and _starts_story(previous, sentence):
            story, facts, spellings = story + 1, [], {}
        form, *names, direction = _match(sentence, source, puzzle)
        a, b = (spellings.setdefault(name.casefold(), name) for name in names)
        if not sentence.asks:
            facts.append(_STATEMENTS[form](a, b, direction))
            continue
        kind, *arguments = _QUESTIONS[form][1](a, b, direction)
        question = Question(
            story=story,
            line=sentence.line,
            facts=tuple(facts),
            type=kind,
            arguments=tuple(arguments),
            answer=_answer_words(sentence.answer, puzzle),
            text=f"{sentence.text}?",
            written_answer=sentence.answer,
        )
        questions.append(_link_plurals(question) if puzzle.name == "15" else question)
    return puzzle, questions


def _sentences(lines: Iterable[str]) -> Iterator[_Sentence]:
    for line, content in enumerate(lines, start=1):
        numbered = re.match(r"\s*(\d+)[.):]?\s+(?!(?:is|are|fits)\b)", content)
        number, content = (int(numbered[1]), content[numbered.end() :]) if numbered else (None, content)
        for text, mark, rest in _split_line(content):
            asks = mark == "?" or bool(re.match(r"(what|how|does|is) ", text, re.IGNORECASE))
            # After the answer, bAbI lists the lines that support it.
            answer = rest.strip().split("\t")[0]
            if numbered and "\t" not in rest.strip():
                answer = re.sub(r"(\s+\d+)+$", "", answer)
            yield _Sentence(line, number, text, answer.strip(), asks)


def _split_line(content: str) -> Iterator[tuple[str, str, str]]:
    """Each sentence of a line, its closing mark, and after a last question what follows it."""
    while content.strip():
        text, mark, content = (*re.split(r"([.!?])", content, maxsplit=1), "", "")[:3]
        answered = mark == "?" and not re.search(r"\?| (is|are|fits) ", content)
        if text.strip():
            yield " ".join(text.split()), mark, content.rstrip().removesuffix(".") if answered else ""
        if answered:
            return


def _starts_story(previous: _Sentence, sentence: _Sentence) -> bool:
    if sentence.number is None or previous.number is None:
        return previous.asks and not sentence.asks
    return sentence.line != previous.line and sentence.number <= previous.number


def _recognise(sentences: list[_Sentence], source: str, expected: Puzzle | None) -> Puzzle:
    asked = [sentence for sentence in sentences if sentence.asks]
    if not asked:
        for sentence in sentences:
            _match(sentence, source, expected)
        raise InputError(f"{source} holds no question. The forms understood are: {_forms(expected)}")
    found = PUZZLES[_QUESTIONS[_match(asked[0], source, None)[0]][0]]
    require(
        expected in (None, found),
        f"{source}, line {asked[0].line}: this is a question of task {found.name}, "
        f"not of task {expected and expected.name}, whose forms are: {_forms(expected)}",
    )
    return found


def _match(sentence: _Sentence, source: str, puzzle: Puzzle | None) -> tuple[str, str, str, str]:
    for form in _known_forms(puzzle, asks=sentence.asks):
        if match := _pattern(form).fullmatch(sentence.text):
            parts = match.groupdict()
            return form, parts["a"], parts.get("b", ""), parts.get("d", "").casefold()
    raise InputError(
        f"{source}, line {sentence.line}: cannot understand {sentence.text[:100]!r}. "
        f"The forms understood are: {_forms(puzzle)}"
    )


@cache
def _known_forms(puzzle: Puzzle | None, *, asks: bool) -> list[str]:
    if asks:
        return [form for form, (task, _) in _QUESTIONS.items() if puzzle is None or task == puzzle.name]
    return [
        form for form, fact in _STATEMENTS.items() if puzzle is None or fact("", "", "north")[1] in puzzle.relations
    ]


def _forms(puzzle: Puzzle | None) -> str:
    return " ".join(
        f"'{form}{'?' if asks else '.'}'" for asks in (False, True) for form in _known_forms(puzzle, asks=asks)
    )


@cache
def _pattern(form: str) -> re.Pattern[str]:
    return re.compile(" ".join(_WORDS.get(word, word) for word in form.split()), re.IGNORECASE)


def _answer_words(answer: str, puzzle: Puzzle) -> tuple[str, ...]:
    words = [
        re.sub(r"^(the|an?) ", "", word.strip(), flags=re.IGNORECASE) for word in answer.split(",") if word.strip()
    ]
    if puzzle.name == "19":
        return tuple(word[0].casefold() if word.casefold() in DIRECTIONS.values() else word for word in words)
    return tuple(words)


def _link_plurals(question: Question) -> Question:
    """Fears are told in the plural (mice) and kinds in the singular (a mouse). Both are one node."""
    kinds = {kind.casefold(): kind for _, relation, kind in question.facts if relation == "is"}
    by_plural = {_plural(key): kind for key, kind in kinds.items()}

    def singular(plural: str) -> str:
        key = plural.casefold()
        return by_plural.get(key) or kinds.get(_singular(key), _singular(key))

    facts = [(singular(a), r, singular(b)) if r == "fears" else (a, r, b) for a, r, b in question.facts]
    afraid = {a for a, relation, _ in facts if relation == "fears"}
    unlinked = [kind for kind in kinds.values() if kind not in afraid]
    asked = [kind for kind in unlinked if (question.arguments[0], "is", kind) in facts]
    report = "{} links to nothing: no sentence says what {} are afraid of"
    error, warning = (
        report.format(listing(map(repr, names)), listing(_plural(name.casefold()) for name in names)) if names else ""
        for names in (asked, unlinked)
    )
    names = {name.casefold() for fact in facts for name in fact}
    answer = tuple(word if word.casefold() in names else singular(word) for word in question.answer)
    return replace(question, facts=tuple(facts), answer=answer, warning=warning, error=error)


@cache
def _plural(noun: str) -> str:
    import inflect

    return str(inflect.engine().plural_noun(noun))


@cache
def _singular(noun: str) -> str:
    import inflect

    return str(inflect.engine().singular_noun(noun) or noun)
