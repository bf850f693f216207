import random

secret = random.randint(1, 100)
tries = 0
used = []
won = False

print("I am thinking of a number from 1 to 100. You get 7 tries.")
while tries < 7:
    g = input("Your guess: ")
    try:
        g = int(g)
    except:
        print("thats not a whole number")
        continue
    if g < 1 or g > 100:
        print("it has to be from 1 to 100")
        continue
    if g in used:
        print("you already said that")
        continue
    tries = tries + 1
    if g == secret:
        won = True
        break
    if len(used) > 0:
        if abs(g - secret) < abs(used[-1] - secret):
            print("Warmer")
        elif abs(g - secret) > abs(used[-1] - secret):
            print("Colder")
        else:
            print("Same Distance")
    else:
        print("Nope")
    used.append(g)

if won:
    print("You got it in", tries, "tries!")
else:
    print("Game over, it was", secret)
