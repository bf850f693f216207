import random as r

name = input("Hi! What's your name? ")
print("OK " + name + ", lets play")
again = "y"
while again == "y":
    Number = r.randint(1, 100)
    Prev = 0
    Turns = 0
    while True:
        Guess = input("Guess (1-100): ").strip()
        if Guess.isnumeric() == False:
            print("Error: not a number")
            continue
        Guess = int(Guess)
        if Guess < 1 or Guess > 100:
            print("Error: out of range")
            continue
        Turns += 1
        if Guess == Number:
            print("Congrats " + name + " it took you " + str(Turns) + " turns")
            break
        if Prev != 0:
            if abs(Guess - Number) < abs(Prev - Number):
                print("Getting warmer!")
            elif abs(Guess - Number) > abs(Prev - Number):
                print("Getting colder!")
            else:
                print("Same distance as before")
        Prev = Guess
        if Turns == 7:
            print("You lost. I was thinking of " + str(Number))
            break
    again = input("Play again? (y/n) ").lower()
print("Bye")
