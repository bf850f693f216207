"""Each kind of exercise: right work passes everywhere, and each bug loses just its rule."""

from textwrap import dedent

import pytest

from course_kit import check_in_memory, grade_all, lost, make_course, release
from grader_kit import edited, grade_one
from guesskit.reports.plain_text import exercise_text

pytestmark = pytest.mark.slow

REFERENCE = dedent("""
    import random
    from collections import Counter, namedtuple
    from dataclasses import dataclass
    from datetime import date
    from fractions import Fraction

    class Empty(IndexError):
        def __init__(self, size):
            super().__init__(f"only {size} items")
            self.size = size

    class Shape:
        pass

    @dataclass
    class Vector(Shape):
        x: float
        y: float
        def __add__(self, other): return Vector(self.x + other.x, self.y + other.y)
        def __mul__(self, factor): return Vector(self.x * factor, self.y * factor)
        def __abs__(self): return (self.x**2 + self.y**2) ** 0.5
        def __lt__(self, other): return abs(self) < abs(other)

    class Stack:
        made = 0
        def __init__(self):
            self.items = []
            Stack.made += 1
        def push(self, item): self.items.append(item)
        def pop(self):
            if not self.items: raise Empty(0)
            return self.items.pop()
        def __len__(self): return len(self.items)
        def __iter__(self): return reversed(self.items)
        def __contains__(self, item): return item in self.items

    def join(words, sep=" ", *, end=""): return sep.join(words) + end
    def best(items, key): return max(items, key=key)
    def adder(n): return lambda x: x + n
    def naturals():
        n = 0
        while True:
            yield n
            n += 1
    def evens(limit): yield from range(0, limit, 2)
    def double(items): items[:] = [2 * item for item in items]
    def greet(name): print(f"Hello, {name}!")
    def ask(): return int(input("Age? "))
    def unit(): return Vector(1, 0)
    def roll(seed):
        random.seed(seed)
        return random.randint(1, 10**6)
    def data():
        first = [Counter("aab"), namedtuple("P", "x")(1), range(2), Fraction(1, 3)]
        return first + [{1}, b"a", date(2020, 1, 2)]
    visits = []
    def visit(place): visits.append(place)
    def helper(): return 1
    def twice(): return helper() + helper()
    def total(source, target):
        with open(source) as file, open(target, "w") as out:
            out.write(str(sum(map(int, file))))
    def first_word():
        return open("words.txt").read().split()[0]
    def maybe(path):
        try: return open(path).read()
        except FileNotFoundError: return None
    def ordered(items): return sorted(items)
    def take(items, count): return [next(items) for _ in range(count)]
    def read(path): return open(path).read().split()
    def longest(): return max(read("words.txt"), key=len)
    limit = 6 * 7
    half = limit / 2
""")
CHECKS = """
    import io, itertools, json, random
    from datetime import date
    from fractions import Fraction

    @exercise("join")
    def test_keywords(student):
        "keywords"
        assert student.join(["a", "b"]) == "a b"
        student.join.agrees([call(["a", "b"], sep="-"), call(["a"], end="!")])

    @exercise("best")
    def test_callback(student):
        "callback"
        assert student.best(["bb", "a", "ccc"], key=lambda word: -len(word)) == "a"
        assert student.best(["bb", "a"], len) == "bb"
        vectors = [student.Vector(1, 9), student.Vector(2, 0)]
        assert student.best(vectors, lambda vector: vector.x) is vectors[1]
        with pytest.raises(json.JSONDecodeError):
            student.best(["{"], json.loads)

    @exercise("adder")
    def test_closure(student):
        "closure"
        assert student.adder(2)(3) == 5

    @exercise("naturals")
    def test_endless(student):
        "endless"
        assert list(itertools.islice(student.naturals(), 3)) == [0, 1, 2]

    @exercise("evens")
    def test_generator(student):
        "generator"
        assert student.evens(5) == [0, 2, 4] == list(student.evens(5))
        assert next(student.evens(5)) == 0
        student.evens.agrees([(0,), (7,)])

    NUMBERS = [1, 2]

    @exercise("double")
    def test_in_place(student):
        "in place"
        assert student.double(NUMBERS) is None
        assert NUMBERS == [2, 4]

    @exercise("greet")
    def test_capsys(student, capsys):
        "capsys"
        student.greet("Ann")
        assert capsys.readouterr().out.lower() == "hello, ann!\\n"

    @exercise("greet")
    def test_printed(student):
        "printed"
        student.greet.agrees([("Bo",)], printed=True)

    @exercise("ask")
    def test_input(student, monkeypatch):
        "input"
        monkeypatch.setattr("sys.stdin", io.StringIO("8\\n"))
        assert student.ask() == 8
        monkeypatch.setattr("builtins.input", lambda prompt: "7")
        assert student.ask() == 7

    @exercise("unit")
    def test_objects(student):
        "objects"
        student.unit.agrees([()])
        assert student.unit() == student.Vector(1, 0)

    @exercise("roll")
    def test_seed(student):
        "seed"
        assert student.roll(5) == student.roll(5) == random.Random(5).randint(1, 10**6)

    @exercise("data")
    def test_data(student):
        "data"
        counts, pair, numbers, third, *rest = student.data()
        assert (counts.most_common(1), pair.x, numbers) == ([("a", 2)], 1, range(2))
        assert third == Fraction(1, 3) and rest == [{1}, b"a", date(2020, 1, 2)]

    @exercise("visit")
    @pytest.mark.parametrize("place", ["Rome", "Oslo"])
    def test_globals(student, place):
        "globals"
        student.visit(place)
        student.visit("home")
        assert student.visits == [place, "home"]

    @exercise("twice")
    def test_patched(student, monkeypatch):
        "patched"
        real = student.helper
        monkeypatch.setattr(student, "helper", lambda: 5 * real())
        assert student.twice() == 10 and "helper" in student and "other" not in student

    @exercise("twice")
    def test_put_back(student):
        "put back"
        assert student.twice() == 2

    @exercise("total")
    def test_files(student, tmp_path):
        "files"
        (tmp_path / "in.txt").write_text("1\\n2\\n")
        student.total(tmp_path / "in.txt", "out.txt")
        assert (tmp_path / "out.txt").read_text() == "3"

    @exercise("first_word")
    def test_given(student):
        "given"
        assert student.first_word() == open("words.txt").read().split()[0]
        student.first_word.agrees([()])

    @exercise("maybe")
    def test_no_file(student):
        "no file"
        assert student.maybe("nowhere.txt") is None

    @exercise("ordered")
    def test_ordered(student):
        "ordered"
        student.ordered.agrees([([2, 1],), call([4, 3])])

    @exercise("take")
    def test_lazy(student):
        "lazy"
        assert student.take(itertools.count(), 2) == [0, 1]

    @exercise("read")
    def test_private(student):
        "private"
        student.read.agrees([(__file__.replace("checks.py", "files/words.txt"),)])

    @exercise("longest")
    def test_other_words(student, tmp_path):
        "other words"
        (tmp_path / "words.txt").write_text("a banana")
        assert student.longest() == "banana"

    @exercise("longest")
    def test_words_again(student):
        "words again"
        assert student.longest() == "apple"

    @exercise("limit")
    def test_limit(student, reference):
        "limit"
        assert student.limit == reference.limit

    @exercise("half")
    def test_half(student):
        "half"
        assert student.half == 21

    @exercise("Vector")
    class TestVector:
        def test_operators(self, student):
            "operators"
            v = student.Vector(3, 4)
            assert v + v == v * 2 != v
            assert abs(v) == 5 and v < v * 2 and v != (3, 4)
            assert repr(v) == "Vector(x=3, y=4)"

        def test_inheritance(self, student):
            "inheritance"
            assert isinstance(student.Vector(0, 0), student.Shape)
            assert issubclass(student.Vector, student.Shape)
            assert not isinstance(student.Stack(), student.Shape)

    @pytest.fixture(scope="module")
    def stack(student):
        made = student.Stack()
        made.push(1)
        made.push(2)
        return made

    @exercise("Stack")
    def test_container(stack):
        "container"
        assert len(stack) == 2 and list(stack) == [2, 1] and 1 in stack and 3 not in stack

    @exercise("Stack")
    def test_counts(student):
        "class attribute"
        before = student.Stack.made
        student.Stack()
        assert student.Stack.made == before + 1

    @exercise("Stack")
    def test_error(student):
        "own error"
        with pytest.raises(student.Empty, match="only 0") as caught:
            student.Stack().pop()
        assert isinstance(caught.value, IndexError) and caught.value.size == 0
"""
NAMES = "join best adder naturals evens double greet ask unit roll data visit twice total"
EXERCISES = dict.fromkeys([*NAMES.split(), "first_word", "maybe", "limit", "Vector", "Stack"], 2)
EXERCISES |= dict.fromkeys(["ordered", "take", "read"], 2)
EXERCISES |= {"half": {"points": 2, "uses": ["limit"]}, "longest": {"points": 2, "uses": ["read"]}}
OTHERWISE = edited(
    REFERENCE,
    ("return sorted(items)", "items.sort(); return items"),
    (
        'def longest(): return max(read("words.txt")',
        'WORDS = read("words.txt")\ndef longest(): return max(WORDS',
    ),
)

# What is changed, the rules that it loses, and words of the message.
BUGS = [
    ('sep=" ", *, end=""', 'sep=" ", *, ending="", end_=""', "keywords", ""),
    ("max(items, key=key)", "max(items)", "callback", 'expected  "a"'),
    ("lambda x: x + n", "n", "closure", "not of the kind"),
    ("n += 1", "n += 2", "endless", "At index 1 it has 2, not 1."),
    ("yield from range(0, limit, 2)", "return list(range(0, limit, 2))", "generator", "iterator"),
    ("items[:] = [", "items = [", "in place", "NUMBERS"),
    ('"Hello, {name}!"', '"hello, {name}!"', "printed", "capital letters"),
    ('int(input("Age? "))', 'input("Age? ")', "input", "text in quotes"),
    ("return Vector(1, 0)", "return Vector(0, 1)", "objects", "`answer.x` is 0, and should be 1"),
    ("random.seed(seed)", "pass", "seed", ""),
    ("visits.append(place)", "visits.insert(0, place)", "globals", "visits\n      is  "),
    ("helper() + helper()", "2", "patched", ""),
    ('open(target, "w")', 'open("other.txt", "w")', "files", "should write the file `out.txt`"),
    ("except FileNotFoundError", "except KeyError", "no file", "FileNotFoundError"),
    ("limit = 6 * 7", "limit = 6 * 8", "limit", "expected  42"),
    ("half = limit / 2", "half = ...", "half", "not written yet"),
    ("self.y + other.y", "self.y - other.y", "operators", "vector = Vector(3, 4)"),
    ("Vector(Shape)", "Vector", "inheritance", "should be true"),
    ("raise Empty(0)", "raise IndexError('only 0')", "own error", "IndexError: only 0"),
    ("raise Empty(0)", "return None", "own error", "It should raise `Empty` here"),
    ("reversed(self.items)", "iter(self.items)", "container", "list(stack)"),
    ("Stack.made += 1", "self.made += 1", "class attribute", ""),
]
# Each hand-in has several of them, in exercises that have nothing to do with each other.
ROUNDS = [BUGS[start::4] for start in range(4)]
GIVEN = {"files/words.txt": "apple pear"}


@pytest.fixture(scope="module")
def kinds(tmp_path_factory):
    return make_course(tmp_path_factory.mktemp("kinds"), EXERCISES, REFERENCE, CHECKS, GIVEN)


@pytest.fixture(scope="module")
def graded(kinds):
    hand_ins = {n: edited(REFERENCE, *(bug[:2] for bug in bugs)) for n, bugs in enumerate(ROUNDS)}
    hand_ins["changed the given file"] = OTHERWISE, {"words.txt": b"mine"}
    hand_ins["helpers"] = edited(OTHERWISE, ("6 * 7", "None"), (".read().split()\n", ".read()\n"))
    stale = edited(
        REFERENCE, ("out.write(str(sum(map(int, file))))", "pass"), ('target, "w"', "source")
    )
    hand_ins["stale file"] = stale, {"out.txt": b"3"}
    return grade_all(kinds, {"right": REFERENCE, **hand_ins})


@pytest.mark.parametrize("name", ["right", "changed the given file"])
def test_right_work_passes(graded, name):
    assert {result.status for result in graded[name].values()} == {"passed"}


@pytest.mark.parametrize(("old", "new", "rule", "words"), BUGS, ids=[bug[2] for bug in BUGS])
def test_a_bug_loses_its_rule_for_good(graded, old, new, rule, words):
    [(number, bugs)] = [(n, r) for n, r in enumerate(ROUNDS) if (old, new, rule, words) in r]
    assert lost(graded[number]) == {bug[2] for bug in bugs}
    [failed] = [r for name, r in graded[number].items() if rule in lost({name: r})]
    assert words in exercise_text(failed)
    assert not failed.needs_review


def test_a_right_variable_is_lent_and_a_lent_function_reads_the_checks_file(graded):
    assert lost(graded["helpers"]) == {"limit", "private"}


def test_a_file_that_was_handed_in_is_not_one_that_the_code_wrote(graded):
    assert lost(graded["stale file"]) == {"files"}


def test_check_agrees_and_touches_no_file_of_the_students(kinds, tmp_path, monkeypatch):
    pack = release(kinds, tmp_path)
    monkeypatch.chdir(tmp_path)
    assert lost(check_in_memory(pack, OTHERWISE)) == set()
    own = {"words.txt": "mine", "in.txt": "50", "out.txt": "keep"}
    for name, text in own.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    chosen = [bug for bug in BUGS if bug[2] in ("callback", "files", "objects", "printed")]
    wrong = edited(REFERENCE, *(bug[:2] for bug in chosen))
    assert lost(check_in_memory(pack, wrong)) == {bug[2] for bug in chosen}
    assert {name: (tmp_path / name).read_text(encoding="utf-8") for name in own} == own
    assert not (tmp_path / "other.txt").exists()


def test_without_fork_it_passes_too(kinds):
    results = grade_one(kinds, "best", REFERENCE, fork=False)
    assert results.status == "passed"


def test_recursion_goes_as_deep_as_in_a_kernel(tmp_path):
    checks = '@exercise("f")\ndef test_f(student):\n  "Deep."\n  assert student.f(2900) == 2900'
    course = make_course(tmp_path, {"f": 1}, "def f(n):\n    return n", checks)
    ends, endless = "def f(n): return n and 1 + f(n - 1)", "def f(n): return 1 + f(n - 1)"
    graded = grade_all(course, {"ends": ends, "endless": endless})
    assert graded["ends"]["f"].score == 1
    assert "never stops" in exercise_text(graded["endless"]["f"])
