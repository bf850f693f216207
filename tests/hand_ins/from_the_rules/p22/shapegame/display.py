COLOURS = {"correct": "\033[32m", "adjacent": "\033[33m", "wrong": "\033[31m"}


def welcome(name):
    print(f"Hi {name}, order the shapes C T S R P")


def marks(items):
    print("Marks:", " ".join(COLOURS[m] + m + "\033[0m" for m in items))
