import random


def make_code():
    digits = random.sample("0123456789", 4)
    while digits[0] == "0":
        digits = random.sample("0123456789", 4)
    return "".join(digits)


def ok(text):
    return text.isdigit() and len(text) == 4 and len(set(text)) == 4 and not text.startswith("0")


def compare(text, code):
    pluses = ""
    minuses = ""
    for i in range(4):
        if text[i] == code[i]:
            pluses += "+"
        if text[i] in code:
            minuses += "-"
    return pluses + minuses


def main():
    code = make_code()
    for go in range(1, 11):
        text = input("Guess " + str(go) + ": ")
        while not ok(text):
            print("Four different digits please, and not starting with zero")
            text = input("Guess " + str(go) + ": ")
        if text == code:
            print("Score: ++++")
            print("You broke the code with", go, "guesses")
            return
        print("Score:", compare(text, code))
    print("The code was", code)


main()
