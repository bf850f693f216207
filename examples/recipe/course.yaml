format: 1
title: Variables

stages:
  - name: recipe
    title: Scaling a recipe
    notebook: recipe.ipynb
    exercises:
      - {name: factor, points: 1}
      - {name: scaled, points: 2, uses: [factor]}
      - {name: heaviest, points: 0}
      - {name: shopping_list, points: 1, uses: [scaled], extra: true}
