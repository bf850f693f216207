import random
import re


def generate() -> str:
    while True:
        candidate = "".join(random.choices("0123456789", k=4))
        if check(candidate):
            return candidate


def check(value: str) -> bool:
    return bool(re.fullmatch(r"[1-9][0-9]{3}", value)) and len(set(value)) == 4


def rate(value: str, solution: str) -> str:
    same = sum(x == y for x, y in zip(value, solution))
    return ("+" * same).ljust(sum(x in solution for x in value), "-")


def game_loop() -> None:
    solution = generate()
    board = {}
    print("=" * 10, "Guess It", "=" * 10)
    while len(board) < 10:
        value = input(f"({len(board) + 1}/10) ").strip()
        if not check(value):
            print("Rejected.")
            continue
        board[value] = rate(value, solution)
        print("Score:", board[value])
        if value == solution:
            print(f"Solved with {len(board)} guesses.")
            return
    print(f"Unsolved. The solution was {solution}.")


if __name__ == "__main__":
    try:
        game_loop()
    except KeyboardInterrupt:
        print("\nBye")
