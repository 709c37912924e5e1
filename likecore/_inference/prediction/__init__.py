"""What a fit says of rows, fitted or new: their means, distributions and intervals."""
