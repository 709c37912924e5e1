"""What a sweep is asked to do: its grid, designs, fitted models and scenarios."""
