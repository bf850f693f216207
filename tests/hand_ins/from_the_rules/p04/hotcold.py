import os
import random
import sys
import time

RED = "\033[91m"
BLUE = "\033[94m"
YELLOW = "\033[93m"
END = "\033[0m"


def clear():
    os.system("cls" if os.name == "nt" else "clear")


def rules():
    print("Find my number (1-100) in 7 goes.")
    print("WARMER means closer than last time, COLDER means further away.")


def one_round():
    clear()
    print("Thinking", end="")
    for _ in range(3):
        time.sleep(0.4)
        print(".", end="", flush=True)
    print()
    target = random.randrange(1, 101)
    seen = set()
    gap = None
    while True:
        try:
            n = int(input("> "))
        except ValueError:
            print(YELLOW + "Numbers only!" + END)
            continue
        if n not in range(1, 101) or n in seen:
            print(YELLOW + "Can't use that one." + END)
            continue
        seen.add(n)
        if n == target:
            print(f"*** YOU WIN *** Goes used: {len(seen)}")
            break
        d = abs(n - target)
        if gap is None:
            print("Not that one.")
        elif d < gap:
            print(RED + "WARMER" + END)
        elif d > gap:
            print(BLUE + "COLDER" + END)
        else:
            print("SAME DISTANCE")
        gap = d
        if len(seen) == 7:
            time.sleep(1)
            print(f"Bad luck. My number was {target}")
            break


while True:
    print("\n1) Play\n2) Rules\n3) Quit")
    choice = input("Choose: ")
    if choice == "1":
        one_round()
    elif choice == "2":
        rules()
    elif choice == "3":
        sys.exit()
    else:
        print("Pick 1, 2 or 3")
