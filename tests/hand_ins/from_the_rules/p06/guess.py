import random


class GuessingGame:
    def __init__(self, low=1, high=100, lives=7):
        self.low = low
        self.high = high
        self.lives = lives
        self.secret = random.randint(low, high)
        self.guesses = []

    def ask(self):
        while True:
            try:
                n = int(input("Pick a number: "))
            except ValueError:
                print("That is not an integer.")
            else:
                if n < self.low or n > self.high:
                    print("Outside the range.")
                elif n in self.guesses:
                    print("You picked that before.")
                else:
                    return n

    def temperature(self):
        before, now = [abs(g - self.secret) for g in self.guesses[-2:]]
        if now > before:
            return "Warmer"
        if now < before:
            return "Colder"
        return "Same Distance"

    def run(self):
        for turn in range(1, self.lives + 1):
            self.guesses.append(self.ask())
            if self.guesses[-1] == self.secret:
                print("Found it on attempt %d." % turn)
                return True
            if turn > 1:
                print("Hint: %s" % self.temperature())
        print("You ran out. It was %d." % self.secret)
        return False


game = GuessingGame()
game.run()
