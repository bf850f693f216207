recipe = {"flour": 250, "butter": 120, "sugar": 90}
factor = 10 / 4
scaled = {name: grams * factor for name, grams in recipe.items()}
heaviest = max(recipe, key=recipe.get)
shopping_list = [f"{scaled[name]:.0f} g {name}" for name in sorted(scaled)]
