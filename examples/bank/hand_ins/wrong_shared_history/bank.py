"""Bank accounts."""


class InsufficientFunds(Exception):
    pass


class Account:
    history = []

    def __init__(self, owner, balance=0):
        self.owner = owner
        self.balance = balance

    def deposit(self, amount):
        if amount <= 0:
            raise ValueError("amount must be above 0")
        self.balance += amount
        self.history.append(amount)

    def withdraw(self, amount):
        if amount > self.balance:
            raise InsufficientFunds()
        self.balance -= amount
        self.history.append(-amount)

    def __str__(self):
        return f"{self.owner}: {self.balance}"


def transfer(giver, taker, amount):
    giver.withdraw(amount)
    taker.deposit(amount)
