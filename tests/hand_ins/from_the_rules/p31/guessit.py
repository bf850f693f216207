import random

while True:
    secret = str(random.randint(1000, 9999))
    if len(set(secret)) == 4:
        break

print("GUESS-IT: 4 different digits, no zero at the front, 10 guesses")
n = 0
while n < 10:
    guess = input("code: ")
    if len(guess) != 4 or not guess.isdigit() or guess[0] == "0" or len(set(guess)) != 4:
        print("not a valid code")
        continue
    n += 1
    p = 0
    m = 0
    for i in range(4):
        if guess[i] == secret[i]:
            p += 1
        elif guess[i] in secret:
            m += 1
    print("Score: " + "+" * p + "-" * m)
    if p == 4:
        print("You won in", n, "guesses")
        break
if guess != secret:
    print("You lost. The code was", secret)
