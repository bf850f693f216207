"""nbgrader: an exported course, its graded cells, and its gradebook."""
