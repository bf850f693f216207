from sys import argv, exit


def ask():
    try:
        n = int(input("Cents: "))
    except ValueError:
        return ask()
    return n if n >= 0 else ask()


def main():
    if len(argv) == 1:
        n = ask()
    elif argv[1].isdecimal():
        n = int(argv[1])
    else:
        exit("Usage: coins.py CENTS")
    print(f"Coins: {n // 25 + n % 25 // 10 + n % 25 % 10 // 5 + n % 5}")


if __name__ == "__main__":
    main()
