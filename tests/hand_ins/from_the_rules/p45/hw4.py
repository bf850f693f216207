import random
import time

possible = []
for n in range(1023, 9877):
    s = str(n)
    if len(set(s)) == 4:
        possible.append(s)

input("Think of a code and press Enter when ready ")
count = 0
while len(possible) > 0:
    g = random.choice(possible)
    count += 1
    print("Hmm...")
    time.sleep(0.5)
    print("I guess", g)
    ans = input("How did I do? (+ and - signs) ")
    plus = ans.count("+")
    minus = ans.count("-")
    if plus == 4:
        print("I win! Guesses:", count)
        break
    keep = []
    for c in possible:
        p = 0
        m = 0
        for i in range(4):
            if g[i] == c[i]:
                p += 1
            elif g[i] in c:
                m += 1
        if p == plus and m == minus:
            keep.append(c)
    possible = keep
print("Thanks for playing")
