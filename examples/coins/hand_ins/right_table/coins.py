import sys

if len(sys.argv) > 1:
    if not sys.argv[1].isdigit():
        print("Usage: python coins.py [cents]")
        sys.exit(1)
    cents = int(sys.argv[1])
else:
    text = input("Cents: ")
    while not text.isdigit():
        text = input("Cents: ")
    cents = int(text)

best = [0]
for i in range(1, cents + 1):
    best.append(1 + min(best[i - c] for c in (1, 5, 10, 25) if c <= i))
print("Coins:", best[cents])
