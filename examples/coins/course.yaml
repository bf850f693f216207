format: 1
title: Counting coins

stages:
  - name: coins
    title: Counting coins
    file: coins.py
    exercises:
      - {name: coins, points: 6}
