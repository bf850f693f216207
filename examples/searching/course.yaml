format: 1
title: Two ways to search

stages:
  - name: searching
    title: Two ways to search
    notebook: searching.ipynb
    exercises:
      - {name: needs, points: 1, choices: [a, b, c]}
      - {name: most_looks, points: 1, kind: number}
      - {name: when_linear, points: 3, kind: written}
