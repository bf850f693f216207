import random
import sys
from dataclasses import dataclass, field


@dataclass
class Hunt:
    spot: int = field(default_factory=lambda: random.randint(1, 100))
    holes: list = field(default_factory=list)

    def dig(self, where):
        if where < 1 or where > 100:
            raise ValueError("That be off the island!")
        if where in self.holes:
            raise ValueError("Ye dug there already!")
        self.holes.append(where)

    def feeling(self):
        new = abs(self.holes[-1] - self.spot)
        old = abs(self.holes[-2] - self.spot)
        return {-1: "Warmer", 0: "Same Distance", 1: "Colder"}[(new > old) - (new < old)]


def main():
    ready = input("Ready to hunt for treasure? (y/n) ")
    if ready.lower().startswith("n"):
        return 0
    hunt = Hunt()
    while len(hunt.holes) < 7:
        try:
            hunt.dig(int(input("Dig at which pace, 1 to 100? ")))
        except ValueError as problem:
            print("Arr!", problem)
            continue
        if hunt.holes[-1] == hunt.spot:
            print(f"💰 Gold! It took ye {len(hunt.holes)} digs.")
            return 0
        if len(hunt.holes) > 1:
            print(f"🦜 The parrot says: {hunt.feeling()}")
    print(f"☠ The tide is in. The chest lay at {hunt.spot}.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
