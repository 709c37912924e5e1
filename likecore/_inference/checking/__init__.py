"""What shows whether a model suits its data: residuals, and estimates that assume no model."""
