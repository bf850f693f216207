import random, time

def say(msg):
    for ch in msg:
        print(ch, end="", flush=True)
        time.sleep(0.01)
    print()

def Game():
    pool = list(range(1, 101))
    hidden = random.choice(pool)
    steps = 0
    before = -1
    while (steps < 7):
        say("Give me a number.")
        try:
            now = int(input())
            pool.remove(now)      # fails if its used or not 1-100
        except ValueError:
            say("I can't accept that.")
            continue
        steps = steps + 1
        if (now == hidden):
            say("That's it! Attempts needed: " + str(steps))
            return
        if (before > 0):
            if (abs(now - hidden) == abs(before - hidden)):
                say("You are the same distance away.")
            elif (abs(now - hidden) < abs(before - hidden)):
                say("You are warmer.")
            else:
                say("You are colder.")
        before = now
    say("I win. I had " + str(hidden) + ".")

Game()
input("Press enter to close")
