"""Chatty: a legend, colours, traces, pauses, a cleared screen and a history board."""

import os
import random
from time import sleep

from guesskit.given.shapes import MAX_GUESSES, MAX_WARNINGS, SHAPE_NAMES, SHAPES

COLOURS = {"correct": 32, "adjacent": 33, "wrong": 31}


def random_arrangement():
    row = SHAPES[:]
    for i in range(len(row) - 1, 0, -1):
        j = random.randint(0, i)
        row[i], row[j] = row[j], row[i]
    print("Shuffling...")
    return row


def find_position(shape, arrangement):
    position = 0
    while arrangement[position] != shape:
        position += 1
    return position


def parse_guess(text):
    cleaned = text.lower().replace(" ", "").replace(",", "")
    print("DEBUG cleaned text:", repr(cleaned))
    if len(cleaned) != len(SHAPES):
        print("Wrong length!")
        return None
    for shape in SHAPES:
        if cleaned.count(shape) != 1:
            print("Every shape must be there once!")
            return None
    return [*cleaned]


def check_guess(player_guess, secret_arrangement):
    marks = ["wrong"] * len(player_guess)
    for i, shape in enumerate(player_guess):
        if shape in secret_arrangement[max(i - 1, 0) : i + 2]:
            marks[i] = "adjacent"
        if shape == secret_arrangement[i]:
            marks[i] = "correct"
    return marks


def check_guess_examples():
    examples = []
    secret = SHAPES[2:] + SHAPES[:2]
    guess = list(secret)
    for step in range(20):
        marks = []
        for shape in guess:
            away = abs(guess.index(shape) - secret.index(shape))
            marks.append("wrong" if away >= 2 else "adjacent" if away else "correct")
        examples.append([list(guess), list(secret), marks])
        print("Example", step, examples[-1])
        if step % 7 == 6:
            guess[0], guess[2] = guess[2], guess[0]
        else:
            guess.append(guess.pop(0))
    return examples


def apply_penalty(warnings_remaining, guesses_remaining):
    if warnings_remaining == 0:
        print("⚠️  No warnings left, so that costs a guess.")
        guesses_remaining -= 1
    else:
        print("⚠️  That costs a warning.")
        warnings_remaining -= 1
    return warnings_remaining, guesses_remaining


def paint(mark):
    return f"\033[{COLOURS[mark]}m{mark}\033[0m"


def shape_game():
    os.system("cls" if os.name == "nt" else "clear")
    print("╔═══════════════════╗\n║  SHAPES IN A ROW  ║\n╚═══════════════════╝")
    name = input("First things first: what's your name? ")
    print(f"Lovely to meet you, \033[1m{name}\033[0m!")
    for letter, word in zip(SHAPES, SHAPE_NAMES):
        print(f"  {letter} = {word}")
    print("For example, type", " ".join(SHAPES))
    input("Press Enter to continue...")
    secret = random_arrangement()
    warnings, guesses, board = MAX_WARNINGS, MAX_GUESSES, []
    while guesses > 0:
        print("Key: correct = in its place, adjacent = one off, wrong = further off")
        for number, (old, old_marks) in enumerate(board, 1):
            print(f"  #{number}  {' '.join(old)}  ->  {' '.join(old_marks)}")
        guess = parse_guess(input(f"[guesses {guesses} | warnings {warnings}] ➜ "))
        sleep(0.5)
        if guess is None:
            warnings, guesses = apply_penalty(warnings, guesses)
            continue
        guesses -= 1
        marks = check_guess(guess, secret)
        board.append((guess, marks))
        print("Marks:", ", ".join(paint(mark) for mark in marks))
        if marks.count("correct") == len(SHAPES):
            print(f"🎉 {name}, you did it in {MAX_GUESSES - guesses} attempts!")
            break
    else:
        print(f"😢 Better luck next time, {name}.")
    print("The arrangement was", end=" ")
    for letter in secret:
        sleep(0.3)
        print(letter, end=" ", flush=True)
    print()


def possible_arrangements(candidates, guess, marks):
    kept = []
    for candidate in candidates:
        if check_guess(guess, candidate) != list(marks):
            continue
        print("Still possible:", candidate)
        kept.append(candidate[:])
    return kept
