from random import choice

nick = input("Nickname: ")
playing = True
while playing:
    key = choice("123456789")
    while len(key) < 4:
        c = choice("0123456789")
        if c not in key:
            key = key + c
    left = 10
    solved = False
    while left > 0 and solved == False:
        t = input(nick + " guess the code: ")
        if len(t) != 4:
            print("Needs to be 4 long")
        elif not t.isdigit():
            print("Only digits")
        elif t[0] == "0":
            print("Can't start with 0")
        elif t[0] == t[1] or t[0] == t[2] or t[0] == t[3] or t[1] == t[2] or t[1] == t[3] or t[2] == t[3]:
            print("Digits must be different")
        else:
            left = left - 1
            result = ""
            for i in [0, 1, 2, 3]:
                if t[i] == key[i]:
                    result = "+" + result
                elif t[i] in key:
                    result = result + "-"
            if result == "":
                print("no match")
            else:
                print(result)
            if t == key:
                solved = True
    if solved:
        print("Good job", nick, "that was", 10 - left, "guesses")
    else:
        print("The code was", key)
    if input("Do you want to play again? ").lower() not in ["yes", "y"]:
        playing = False
