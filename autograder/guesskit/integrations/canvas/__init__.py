"""Canvas: its submissions download and its gradebook export."""
