"""What an instructor does with a class: grade it, adjust scores, write reports and export them."""
