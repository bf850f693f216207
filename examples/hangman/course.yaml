format: 1
title: Hangman

stages:
  - name: hangman
    title: Hangman
    notebook: hangman.ipynb
    exercises:
      - {name: load_words, points: 2}
      - {name: masked, points: 2}
      - {name: hangman, points: 4, uses: [load_words, masked]}
