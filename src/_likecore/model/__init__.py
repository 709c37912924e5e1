"""What a family is: its specification, its mathematics and its hints."""
