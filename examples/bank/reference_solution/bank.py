"""Bank accounts."""


class InsufficientFunds(Exception):
    pass


class Account:
    """It has an `owner`, a `balance`, and a `history`: a list of each change to the balance."""

    def __init__(self, owner, balance=0):
        self.owner = owner
        self.balance = balance
        self.history = []

    def deposit(self, amount):
        """Add money. Raise ValueError if the amount is not above 0."""
        if amount <= 0:
            raise ValueError("an amount must be above 0")
        self.balance += amount
        self.history.append(amount)

    def withdraw(self, amount):
        """Take money out. If there is too little, raise InsufficientFunds and change nothing."""
        if amount > self.balance:
            raise InsufficientFunds(f"the balance is only {self.balance}")
        self.balance -= amount
        self.history.append(-amount)

    def __str__(self):
        return f"{self.owner}: {self.balance}"


def transfer(giver, taker, amount):
    """Move money from one account to another. If there is too little, neither changes."""
    giver.withdraw(amount)
    taker.deposit(amount)
