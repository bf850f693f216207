def closer(new, old, number):
    if (new - number) ** 2 < (old - number) ** 2:
        return "warmer"
    if (new - number) ** 2 > (old - number) ** 2:
        return "colder"
    return "same distance"


def ask_number(not_these):
    t = input("Guess: ").strip()
    if t.isdigit() and 1 <= int(t) <= 100 and int(t) not in not_these:
        return int(t)
    print("Try something else")
    return ask_number(not_these)
