import sys
cents = -1
if len(sys.argv) == 2:
    try:
        cents = int(sys.argv[1])
    except:
        pass
    if cents < 0:
        print("Usage - give a whole number")
        quit(1)
while cents < 0:
    try:
        cents = int(input("How many cents are owed? "))
    except:
        print("That is not a whole number, try again")
q, cents = divmod(cents, 25)
d, cents = divmod(cents, 10)
n, p = divmod(cents, 5)
print("Coins: " + str(q + d + n + p))
