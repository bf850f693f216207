"""The solver lesson's worked examples, answers and pictures, for any code length."""

import random

from guesskit.arena.games import game_name
from guesskit.arena.rules import CodeGame, distinct_score, format_score
from guesskit.drawing import canvas, caption
from guesskit.given.solver import CODE_LENGTH

CODES = CodeGame(length=CODE_LENGTH).codes()
HAS_BEST = game_name(CodeGame(CODE_LENGTH)) is not None
OPENING = "1234"[:CODE_LENGTH]
ZERO_OPENING = "1023"[:CODE_LENGTH]
SECRET = "4271"[:CODE_LENGTH]


def signs(score):
    return format_score(*score)


def in_words(score):
    """A score for running text, where an empty string would not show."""
    return f"`{signs(score)}`" if any(score) else "no match"


def piles(guess, candidates):
    """The candidates that give each score, biggest pile first."""
    by_score = {}
    for code in candidates:
        by_score.setdefault(distinct_score(guess, code), []).append(code)
    return dict(sorted(by_score.items(), key=lambda pile: -len(pile[1])))


def sizes(guess, candidates):
    return [len(pile) for pile in piles(guess, candidates).values()]


def six_codes():
    """Codes that OPENING sorts into piles of three, two and one."""
    after = piles(OPENING, CODES)
    wanted = {(0, 1): 3, (1, 0): 2, (1, 1): 1}
    return sorted(
        after[score][len(after[score]) * (n + 1) // (size + 1)]
        for score, size in wanted.items()
        for n in range(size)
    )


def guess_with_sizes(wanted, candidates):
    return next(code for code in CODES if sizes(code, candidates) == wanted)


def share_with(digit):
    """The percentage of codes that hold the digit."""
    return round(100 * sum(digit in code for code in CODES) / len(CODES))


def worst_start():
    """The first guess and score that leave the most codes, and how many."""
    starts = [
        (guess, score, len(pile))
        for guess in (ZERO_OPENING, OPENING)
        for score, pile in piles(guess, CODES).items()
    ]
    return max(starts, key=lambda start: start[2])


def short_game():
    """A seed with which random guessing finds SECRET in five turns, and those turns."""
    for seed in range(len(CODES)):
        chance, candidates, turns = random.Random(seed), CODES, []
        while not turns or turns[-1][0] != SECRET:
            guess = chance.choice(candidates)
            score = distinct_score(guess, SECRET)
            turns.append((guess, score))
            candidates = piles(guess, candidates)[score]
        if len(turns) == 5 and all(any(score) for _, score in turns):
            return seed, turns
    raise ValueError("no seed gives a short sample game")


def counts_left(turns):
    """How many candidates there are before each turn."""
    candidates, counts = CODES, []
    for guess, score in turns:
        counts.append(len(candidates))
        candidates = piles(guess, candidates)[score]
    return counts


def funnel_picture(turns):
    """A bar for the candidates at the start, and after each score but the winning one."""
    labels = ["at the start"] + [f"after {guess} {signs(score)}" for guess, score in turns[:-1]]
    parts = []
    for row, (label, count) in enumerate(zip(labels, counts_left(turns), strict=True)):
        y, length = 18 + 36 * row, max(340 * count // len(CODES), 1)
        parts.append(caption(18, y + 18, label, anchor="start", family="monospace"))
        parts.append(f'<rect x="170" y="{y}" width="{length}" height="26" fill="#2f6fb3"/>')
        parts.append(caption(178 + length, y + 18, f"{count:,}", anchor="start"))
    return canvas(26 + 36 * len(labels), parts, width=580)


def piles_picture(guess, candidates):
    """The guess, with a line to each pile that it sorts the candidates into."""
    sorted_out = piles(guess, candidates)
    width = max(150 * len(sorted_out) + 20, 470)
    height = 160 + 32 * max(map(len, sorted_out.values()))
    middle = width // 2
    parts = [caption(middle, 32, f"guess {guess}", size=18, weight="bold")]
    for number, (score, pile) in enumerate(sorted_out.items()):
        x = middle + 150 * number - 75 * (len(sorted_out) - 1)
        parts.append(f'<path d="M{middle} 44L{x} 80" stroke="#52606d" stroke-width="1.5"/>')
        label = signs(score).replace("-", "−") or "no match"
        parts.append(caption(x, 100, f"{label}  {score}", size=16))
        for row, code in enumerate(pile):
            y = 112 + 32 * row
            parts.append(
                f'<rect x="{x - 42}" y="{y}" width="84" height="27" rx="5" '
                'fill="#dcebfb" stroke="#52606d"/>'
            )
            parts.append(caption(x, y + 19, code, size=17, family="monospace"))
        parts.append(caption(x, height - 20, f"pile of {len(pile)}"))
    return canvas(height, parts, width)


def piles_description(guess, candidates):
    described = [
        f"{' and '.join(pile)} for the score {score}"
        for score, pile in piles(guess, candidates).items()
    ]
    return f"The guess {guess} sorts the codes into piles: {'; '.join(described)}."
