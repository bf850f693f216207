format: 1
title: A bank account

stages:
  - name: bank
    title: A bank account
    file: bank.py
    exercises:
      - {name: Account, points: 6}
      - {name: transfer, points: 2, uses: [Account]}
