format: 1
title: Recursion

stages:
  - name: recursion
    title: Recursion
    notebook: recursion.ipynb
    exercises:
      - {name: digit_sum, points: 4}
      - {name: merge, points: 4}
