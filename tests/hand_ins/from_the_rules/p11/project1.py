import random
import time

mystery = 0
lives = 7
guesses = []


def setup():
    global mystery, lives, guesses
    mystery = random.randint(1, 100)
    lives = 7
    guesses = []


def getGuess():
    s = input("What is your guess? ").strip()
    while not s.isdigit() or int(s) < 1 or int(s) > 100 or int(s) in guesses:
        s = input("Not allowed. What is your guess? ").strip()
    guesses.append(int(s))


def giveClue():
    if len(guesses) == 1:
        print("No clue yet")
    elif abs(guesses[-1] - mystery) < abs(guesses[-2] - mystery):
        print("Warmer!")
    elif abs(guesses[-1] - mystery) > abs(guesses[-2] - mystery):
        print("Colder!")
    else:
        print("Same Distance!")


def main():
    global lives
    input("Press Enter when you are ready...")
    setup()
    while lives:
        getGuess()
        lives -= 1
        time.sleep(0.3)
        if guesses[-1] == mystery:
            print("WINNER! Number of attempts:", len(guesses))
            quit()
        giveClue()
    print("GAME OVER. Better luck next time")


main()
