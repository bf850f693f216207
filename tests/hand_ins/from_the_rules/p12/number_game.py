import random


def number_guessing_game():
    secret = int(random.random() * 100) + 1
    log = {}    # guess -> how far away it was
    previous = None
    for attempt in range(7):
        ok = False
        while not ok:
            try:
                guess = int(input("[" + str(7 - attempt) + " left] guess: "))
                assert 1 <= guess <= 100
                assert guess not in log
                ok = True
            except (ValueError, AssertionError):
                print("need a new whole number between 1 and 100")
        log[guess] = abs(guess - secret)
        if log[guess] == 0:
            print("you found it, attempts used:", attempt + 1)
            break
        if previous is not None:
            if log[guess] < log[previous]:
                print("Hint: Warmer")
            elif log[guess] > log[previous]:
                print("Hint: Colder")
            else:
                print("Hint: Same Distance")
        previous = guess
    else:
        print("out of attempts, secret was", secret)


number_guessing_game()
while input("another round? yes/no ").strip().lower() in ("y", "yes"):
    number_guessing_game()
