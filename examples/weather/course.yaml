format: 1
title: Weather with NumPy
packages: [numpy, matplotlib]

stages:
  - name: weather
    title: Weather with NumPy
    notebook: weather.ipynb
    exercises:
      - {name: load_table, points: 2}
      - {name: anomalies, points: 3}
      - {name: plot_highs, points: 2}
