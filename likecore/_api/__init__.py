"""`fit`, `fit_many`, their results and how those are shown."""
