"""nbgrader: an exported course, its graded cells, its submitted folder, and its gradebook."""
