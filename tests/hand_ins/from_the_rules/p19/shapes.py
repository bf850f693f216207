import random

shapes = ["c", "t", "s", "r", "p"]
order = shapes[:]
random.shuffle(order)

name = input("What is your name? ")
print("Hello", name + "! Put circle, triangle, square, rectangle, pentagon in order.")
guesses = 5
warnings = 3

while guesses > 0:
    print("Guesses:", guesses, " Warnings:", warnings)
    g = input("Order: ").lower().replace(",", "").replace(" ", "")
    problem = ""
    for letter in g:
        if letter not in shapes:
            problem = "I don't know that shape"
    if problem == "" and len(g) != 5:
        problem = "You need five shapes"
    if problem == "" and len(set(g)) != 5:
        problem = "Use each shape once"
    if problem != "":
        print(problem)
        if warnings > 0:
            warnings -= 1
        else:
            guesses -= 1
        continue
    guesses -= 1
    out = ""
    for i in range(5):
        d = abs(order.index(g[i]) - i)
        if d == 0:
            out += "correct "
        elif d == 1:
            out += "adjacent "
        else:
            out += "wrong "
    print(out)
    if list(g) == order:
        print("You win", name, "- the order was", " ".join(order))
        print("Attempts:", 5 - guesses)
        exit()

print("Sorry", name, "- the order was", " ".join(order))
