import sys

if len(sys.argv) > 1:
    text = sys.argv[1]
    if not text.isdigit():
        sys.exit("Usage: python coins.py [CENTS]")
else:
    text = ""
    while not text.isdigit():
        text = input("Cents: ")

cents, count = int(text), 0
for coin in (25, 10, 5, 1):
    count += cents // coin
    cents %= coin
print(f"Coins: {count}")
