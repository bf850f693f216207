import sys

if len(sys.argv) > 1:
    if not sys.argv[1].isdigit():
        print("Usage: python coins.py [cents]")
        sys.exit()
    cents = int(sys.argv[1])
else:
    text = input("Cents: ")
    while not text.isdigit():
        text = input("Cents: ")
    cents = int(text)

count = 0
for coin in [25, 10, 5, 1]:
    while cents >= coin:
        cents -= coin
        count += 1
print("Coins:", count)
