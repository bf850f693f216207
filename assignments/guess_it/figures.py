"""The Guess-It lesson's worked examples and pictures, for any code length."""

import random

from guesskit.arena.rules import CodeGame, distinct_score, format_score
from guesskit.drawing import canvas, caption
from guesskit.given.guess_it import CODE_LENGTH

CODES = CodeGame(length=CODE_LENGTH).codes()
SECRET = "4271"[:CODE_LENGTH]
GUESS = "7294"[:CODE_LENGTH]
OPENING = "1234"[:CODE_LENGTH]

_PEG_COLOURS = {"R": "#f4a6a0", "G": "#9fdcb4", "B": "#a5c8f5", "Y": "#f7e17c"}
_STEP = 120


def signs(guess, secret):
    return format_score(*distinct_score(guess, secret))


def fitting(guess, secret, candidates=CODES):
    """The candidates that answer the guess as the secret does."""
    score = distinct_score(guess, secret)
    return [code for code in candidates if distinct_score(guess, code) == score]


def short_game():
    """A seed, and guesses that win its game: three scores leave one code, and all differ."""
    for seed in range(len(CODES)):
        secret = random.Random(seed).choice(CODES)
        guesses, candidates = [OPENING], CODES
        for _ in range(3):
            candidates = fitting(guesses[-1], secret, candidates)
            guesses.append(candidates[len(candidates) // 2])
        scores = {signs(guess, secret) for guess in guesses}
        if candidates == [secret] and len(scores - {""}) == len(guesses):
            return seed, guesses
    raise ValueError("no seed gives a short sample game")


def score_picture(guess, secret):
    """Each guessed digit, joined to its partner in the secret."""
    partners = {place: secret.index(digit) for place, digit in enumerate(guess) if digit in secret}
    return _pairing(guess, secret, partners, ("+ in its place", "− elsewhere", "nothing"))


def pegs_picture(guess, secret):
    """Each guessed peg, joined to its partner: blacks first, and no peg of the secret twice."""
    partners = {place: place for place, peg in enumerate(guess) if peg == secret[place]}
    for place, peg in enumerate(guess):
        free = [p for p, other in enumerate(secret) if other == peg and p not in partners.values()]
        if free and place not in partners:
            partners[place] = free[0]
    return _pairing(guess, secret, partners, ("black", "white", "nothing"))


def _pairing(guess, secret, partners, labels):
    parts = [caption(52, 53, "secret"), caption(52, 173, "guess")]
    for place in range(len(guess)):
        partner = partners.get(place)
        label = labels[2 if partner is None else 0 if partner == place else 1]
        if partner is not None:
            look = 'stroke="#14733c"' if partner == place else 'stroke="#b35300"'
            dashes = "" if partner == place else ' stroke-dasharray="7 5"'
            parts.append(
                f'<path d="M{_x(place)} 142L{_x(partner)} 74" {look} stroke-width="3"{dashes}/>'
            )
        parts += [_tile(place, 48, secret[place]), _tile(place, 168, guess[place])]
        parts.append(caption(_x(place), 219, label))
    return canvas(240, parts, width=_x(len(guess)) - 50)


def _x(place):
    return 140 + place * _STEP


def _tile(place, y, symbol):
    radius = 26 if symbol in _PEG_COLOURS else 8
    return (
        f'<rect x="{_x(place) - 26}" y="{y - 26}" width="52" height="52" rx="{radius}" '
        f'fill="{_PEG_COLOURS.get(symbol, "#fff")}" stroke="#52606d" stroke-width="1.5"/>'
    ) + caption(_x(place), y + 9, symbol, size=26)
