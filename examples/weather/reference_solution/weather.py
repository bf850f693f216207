import matplotlib.pyplot as plt
import numpy as np


def load_table(path):
    """Return the file's numbers as a NumPy array, with a row for each day."""
    return np.loadtxt(path, delimiter=",", skiprows=1)


def anomalies(values):
    """Return a new array: each column of `values` less that column's mean."""
    return values - values.mean(axis=0)


def plot_highs(table):
    """Draw the highs over the days as a line. Label the axes "Day" and "High"."""
    plt.plot(table[:, 0], table[:, 2])
    plt.xlabel("Day")
    plt.ylabel("High")
